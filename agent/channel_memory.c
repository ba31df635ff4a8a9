#include "agent/channel_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/memfd.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/libc_support.h"

#ifndef F_ADD_SEALS /* before glibc 2.27 */
#define F_ADD_SEALS 1033
#define F_SEAL_SEAL 1
#define F_SEAL_SHRINK 2
#define F_SEAL_GROW 4
#endif

bool channel_memory_init(struct channel_memory *memory, const char *token)
{
    /* Beyond this limit, ftruncate would kill the target with SIGXFSZ. */
    struct rlimit file_size;
    if (getrlimit(RLIMIT_FSIZE, &file_size) == 0 && file_size.rlim_cur < sizeof(*memory->shared)) {
        errno = EFBIG;
        return false;
    }
    char name[sizeof(AGENT_CHANNEL_PREFIX) + AGENT_TOKEN_SIZE];
    snprintf(name, sizeof(name), AGENT_CHANNEL_PREFIX "%s", token);
    int fd = move_above_standard_descriptors(
        (int)syscall(SYS_memfd_create, name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (fd < 0)
        return false;
    /* Sealed, so that neither side can give the other a SIGBUS. */
    void *shared = MAP_FAILED;
    struct stat status;
    if (fstat(fd, &status) == 0 && ftruncate(fd, sizeof(*memory->shared)) == 0 &&
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        shared = mmap(NULL, sizeof(*memory->shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (shared == MAP_FAILED) {
        close(fd);
        return false;
    }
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
