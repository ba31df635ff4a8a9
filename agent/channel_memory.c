#include "agent/channel_memory.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/sealed_memory.h"

bool channel_memory_init(struct channel_memory *memory, const char *token)
{
    int fd;
    void *shared = sealed_memory_create(AGENT_CHANNEL_PREFIX, token, sizeof(*memory->shared), &fd);
    if (!shared)
        return false;
    struct stat status = {0};
    fstat(fd, &status);
    madvise(shared, sizeof(*memory->shared), MADV_DONTFORK);
    *memory = (struct channel_memory){shared, 0, fd, status.st_dev, status.st_ino};
    return true;
}

bool channel_memory_has_descriptor(const struct channel_memory *memory)
{
    struct stat status;
    return fstat(memory->fd, &status) == 0 && status.st_dev == memory->device &&
           status.st_ino == memory->inode;
}

void channel_memory_disown(struct channel_memory *memory)
{
    if (channel_memory_has_descriptor(memory))
        close(memory->fd);
    memory->shared = NULL;
}

void channel_memory_deinit(struct channel_memory *memory)
{
    munmap(memory->shared, sizeof(*memory->shared));
    channel_memory_disown(memory);
}

void channel_memory_ring_doorbell(const struct channel_memory *memory)
{
    /* The kernel tells the collector of executable mappings only. */
    void *mapping = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_SHARED, memory->fd, 0);
    if (mapping != MAP_FAILED)
        munmap(mapping, 1);
}

bool channel_memory_has_room(const struct channel_memory *memory, size_t size)
{
    return memory->written - memory->shared->consumed <= AGENT_RING_SIZE - size;
}

static void write_bytes(struct channel_memory *memory, const void *bytes, size_t size)
{
    size_t offset = memory->written % AGENT_RING_SIZE;
    size_t first = size < AGENT_RING_SIZE - offset ? size : AGENT_RING_SIZE - offset;
    memcpy(memory->shared->ring + offset, bytes, first);
    memcpy(memory->shared->ring, (const uint8_t *)bytes + first, size - first);
    memory->written += size;
}

void channel_memory_write(struct channel_memory *memory, const struct agent_record_header *header,
                          const void *body)
{
    write_bytes(memory, header, sizeof(*header));
    if (header->body_size)
        write_bytes(memory, body, header->body_size);
    memory->shared->written = memory->written;
}
