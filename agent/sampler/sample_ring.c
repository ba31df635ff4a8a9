#include "agent/sampler/sample_ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "agent/sealed_memory.h"
#include "common/clock.h"

#define IS_OPEN (1U << 31)
#define CHECK_PERIOD_NS (250 * NS_PER_MS)

enum {
    /* Checks happen only while we run, so Ctrl-Z on both processes does not use them up. */
    MAX_SILENT_CHECKS = 240,
    /* What samples must leave free for the records about threads and mappings. */
    RESERVE_SIZE = 1 << 20,
};

struct sample_ring signal_ring = {.prefix = SAMPLE_MEMORY_PREFIX};

int sample_ring_open(struct sample_ring *ring, const struct channel_address *collector,
                     bool is_forked)
{
    int fd;
    struct sample_memory *memory =
        ring->shared ? NULL
                     : sealed_memory_create(ring->prefix, collector->token, sizeof(*memory), &fd);
    if (!memory)
        return -1;
    madvise(memory, sizeof(*memory), MADV_DONTDUMP);
    memory->pid = getpid();
    memory->parent_pid = getppid();
    memory->is_forked = is_forked;
    memory->start_ns = monotonic_ns();
    prctl(PR_GET_NAME, memory->name);
    memory->cursor = SAMPLE_ROUND;
    memory->version = SAMPLE_WIRE_VERSION;
    ring->collector_pid = collector->collector_pid;
    ring->silent_checks = 0;
    ring->shared = memory;
    ring->users = IS_OPEN;
    return fd;
}

static void unmap(struct sample_ring *ring)
{
    struct sample_memory *memory = atomic_exchange(&ring->shared, NULL);
    if (memory)
        munmap(memory, sizeof(*memory));
}

void sample_ring_close(struct sample_ring *ring)
{
    struct sample_memory *memory = sample_ring_enter(ring);
    if (!memory)
        return;
    memory->has_stopped = 1;
    ring->users &= ~IS_OPEN;
    sample_ring_leave(ring);
}

void sample_ring_forget(struct sample_ring *ring)
{
    ring->users = 0;
    unmap(ring);
}

struct sample_memory *sample_ring_enter(struct sample_ring *ring)
{
    for (unsigned seen = ring->users; seen & IS_OPEN;)
        if (atomic_compare_exchange_weak(&ring->users, &seen, seen + 1))
            return ring->shared;
    return NULL;
}

void sample_ring_leave(struct sample_ring *ring)
{
    if (--ring->users == 0)
        unmap(ring);
}

bool sample_ring_is_abandoned(struct sample_ring *ring, struct sample_memory *memory,
                              uint64_t now_ns)
{
    uint64_t due_ns = ring->next_check_ns;
    if (memory->is_closed)
        return true;
    if (now_ns < due_ns ||
        !atomic_compare_exchange_strong(&ring->next_check_ns, &due_ns, now_ns + CHECK_PERIOD_NS))
        return false;
    uint64_t unwound_ns = memory->unwound_ns;
    if (atomic_exchange(&ring->last_unwound_ns, unwound_ns) != unwound_ns) {
        ring->silent_checks = 0;
        return false;
    }
    return ++ring->silent_checks > MAX_SILENT_CHECKS ||
           (ring->collector_pid > 0 && kill(ring->collector_pid, 0) < 0 && errno == ESRCH);
}

bool sample_ring_reserve(struct sample_memory *memory, enum sample_record_type type, pid_t tid,
                         const char *name, size_t data_size, struct sample_draft *draft)
{
    size_t name_size = name ? strlen(name) : 0;
    size_t size = sizeof(*draft->record) + sample_padded(name_size) + sample_padded(data_size);
    size_t room = SAMPLE_HALF_SIZE - (type < SAMPLE_THREAD_BEGIN ? RESERVE_SIZE : 0);
    uint64_t cursor = memory->cursor;
    do {
        if (cursor % SAMPLE_ROUND + size > room)
            return false;
    } while (!atomic_compare_exchange_weak(&memory->cursor, &cursor, cursor + size));

    uint8_t *start = memory->halves[cursor / SAMPLE_ROUND % 2] + cursor % SAMPLE_ROUND;
    struct sample_record *record = (struct sample_record *)start;
    *record = (struct sample_record){.size = size,
                                     .type = type,
                                     .tid = tid,
                                     .time_ns = monotonic_ns(),
                                     .name_size = name_size,
                                     .data_size = data_size};
    if (name)
        memcpy(record + 1, name, name_size);
    *draft =
        (struct sample_draft){record, (uint8_t *)(record + 1) + sample_padded(name_size), cursor};
    return true;
}

void sample_ring_send(struct sample_ring *ring, enum sample_record_type type, pid_t tid,
                      const char *name)
{
    struct sample_memory *memory = sample_ring_enter(ring);
    if (!memory)
        return;
    struct sample_draft draft;
    if (sample_ring_reserve(memory, type, tid, name, 0, &draft))
        sample_ring_commit(&draft);
    sample_ring_leave(ring);
}
