#include "collector/software/sample_link.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "collector/agent_memory.h"
#include "common/alloc.h"
#include "common/clock.h"

/* Pages beyond this are given back after a burst, since they count against the target. */
enum {
    KEPT_SIZE = 2 << 20
};

struct sample_link *sample_link_create(int fd)
{
    struct sample_memory *shared = agent_memory_map(fd, sizeof(*shared));
    struct stat status;
    if (!shared)
        return NULL;
    if (shared->version != SAMPLE_WIRE_VERSION || fstat(fd, &status) < 0) {
        munmap(shared, sizeof(*shared));
        return NULL;
    }
    struct sample_link *link = NEW(struct sample_link);
    *link = (struct sample_link){.shared = shared,
                                 .inode = status.st_ino,
                                 .inner_pid = shared->pid,
                                 .inner_parent_pid = shared->parent_pid,
                                 .is_forked = shared->is_forked,
                                 .start_ns = MIN(shared->start_ns, monotonic_ns()),
                                 .round = SAMPLE_ROUND};
    memcpy(link->name, shared->name, sizeof(link->name) - 1);
    shared->unwound_ns = 1;
    return link;
}

static void free_pages(uint8_t *start, const uint8_t *end)
{
    enum {
        PAGE_BYTES = 4096
    };
    start += -(uintptr_t)start % PAGE_BYTES;
    end -= (uintptr_t)end % PAGE_BYTES;
    if (start < end)
        madvise(start, end - start, MADV_REMOVE);
}

void sample_link_destroy(struct sample_link *link)
{
    link->shared->is_closed = 1;
    /* A program that sleeps takes no sample, and so would not notice for a long time. */
    free_pages(link->shared->halves[0], (uint8_t *)(link->shared + 1));
    munmap(link->shared, sizeof(*link->shared));
    free(link);
}

bool sample_link_has_records(const struct sample_link *link)
{
    return link->next != link->end || link->shared->cursor != link->round;
}

/* False if a thread is still writing the next record. */
static bool read_half(struct sample_link *link, sample_record_handler *handle, void *context)
{
    uint8_t *half = link->shared->halves[link->next / SAMPLE_ROUND % 2];
    bool had_burst = link->end - link->next > 0 && link->end % SAMPLE_ROUND > KEPT_SIZE;
    while (link->end - link->next >= sizeof(struct sample_record)) {
        const struct sample_record *shared = (void *)(half + link->next % SAMPLE_ROUND);
        if (shared->stamp != link->next)
            return false;
        struct sample_record record;
        memcpy(&record, shared, sizeof(record));
        atomic_signal_fence(memory_order_seq_cst);
        size_t data_offset = sizeof(record) + sample_padded(record.name_size);
        if (record.size % 8 || record.size > link->end - link->next ||
            data_offset + record.data_size > record.size)
            break;
        char name[SAMPLE_MAX_NAME_SIZE];
        size_t name_size = MIN(record.name_size, sizeof(name) - 1);
        memcpy(name, shared + 1, name_size);
        name[name_size] = '\0';
        record.time_ns = MIN(record.time_ns, monotonic_ns());
        handle(context, &record, name, (const uint8_t *)shared + data_offset);
        link->next += record.size;
    }
    link->next = link->end;
    if (had_burst)
        free_pages(half + KEPT_SIZE, half + SAMPLE_HALF_SIZE);
    return true;
}

uint64_t sample_link_drain(struct sample_link *link, sample_record_handler *handle, void *context)
{
    struct sample_memory *shared = link->shared;
    if (read_half(link, handle, context) && shared->cursor != link->round) {
        link->next = link->round;
        link->round += SAMPLE_ROUND;
        uint64_t filled = atomic_exchange(&shared->cursor, link->round) % SAMPLE_ROUND;
        link->end = link->next + MIN(filled, (uint64_t)SAMPLE_HALF_SIZE);
        read_half(link, handle, context);
    }
    uint64_t dropped = shared->dropped, lost = dropped - MIN(link->dropped, dropped);
    link->dropped = dropped;
    return lost;
}
