#include "agent/allocation/malloc_sampler.h"

#include <unistd.h>

#include "agent/allocation/malloc_watch.h"
#include "agent/allocation/sender.h"
#include "agent/libc_support.h"
#include "agent/sampler/exec_environment.h"
#include "agent/sampler/invitation.h"
#include "common/clock.h"

const char preloaded_path_end[] = "/" MALLOC_LIBRARY;
__thread struct countdown countdown;

static struct sender sender = {.ring.prefix = ALLOCATION_MEMORY_PREFIX};
static struct invitation invitation;
static pid_t owner_pid;
static _Atomic enum {
    EARLY, /* the constructors of other libraries come before ours */
    RUNNING,
    STOPPED
} state;

/* libm may not be there. Good to five digits. */
static double logarithm(double x)
{
    int exponent = 0;
    while (x < 0.7) {
        x *= 2;
        exponent--;
    }
    double z = (x - 1) / (x + 1), square = z * z;
    return exponent * 0.6931471805599453 + 2 * z * (1 + square * (1.0 / 3 + square / 5));
}

static int64_t draw_distance(void)
{
    return (int64_t)(-logarithm(random_fraction(&countdown.random)) * (double)sender.interval);
}

/* A child of vfork or of a bare clone has run no fork handler, and has its parent's memory. */
static bool runs_here(void)
{
    return state == RUNNING && owner_pid == getpid();
}

static void sample(struct sample_memory *memory, void *block, size_t size)
{
    struct choice choice;
    if (!sender_choose(&sender, memory, size, &choice) || !runs_here())
        return;
    /* Another allocator's own way to free it may have gone past us. */
    if (watch_may_have(block))
        malloc_sampler_release(block);
    if (choice.is_watched && watch_add(block)) {
        choice.preamble.id = (uintptr_t)block;
        sender.watched++;
    }
    sender_send(memory, size, NULL, &choice.preamble);
}

void malloc_sampler_take(void *block, size_t size)
{
    if (state != RUNNING) {
        countdown = (struct countdown){.bytes_left = state == EARLY ? 0 : INT64_MAX};
        return;
    }
    if (!countdown.random) {
        countdown.random = monotonic_ns() ^ (uintptr_t)&countdown << 16;
        countdown.bytes_left = draw_distance();
        if (size <= (size_t)countdown.bytes_left) {
            countdown.bytes_left -= (int64_t)size;
            return;
        }
    }
    countdown.bytes_left = draw_distance();
    struct sample_memory *memory = block ? sample_ring_enter(&sender.ring) : NULL;
    if (!memory)
        return;
    int saved_errno = errno;
    if (sample_ring_is_abandoned(&sender.ring, memory, monotonic_ns()))
        malloc_sampler_stop();
    else
        sample(memory, block, size);
    sample_ring_leave(&sender.ring);
    errno = saved_errno;
}

void malloc_sampler_release(void *block)
{
    if (!watch_remove(block))
        return;
    int saved_errno = errno;
    sender.watched--;
    if (runs_here())
        sender_tell(&sender, SAMPLE_FREED, (uintptr_t)block);
    errno = saved_errno;
}

void malloc_sampler_stop(void)
{
    if (state == RUNNING && !runs_here())
        return;
    state = STOPPED;
    sample_ring_close(&sender.ring);
}

static void join_collector(bool is_forked)
{
    DISGUISED;
    struct channel_address address;
    int socket_fd = invitation_connect(&invitation, &address);
    if (socket_fd < 0)
        return;
    owner_pid = getpid();
    int fd = sample_ring_open(&sender.ring, &address, is_forked);
    if (fd >= 0) {
        if (invitation_send_memory(&invitation, socket_fd, fd))
            state = RUNNING;
        else
            sample_ring_close(&sender.ring);
        close(fd);
    }
    close(socket_fd);
}

/* The blocks that it inherits are its parent's allocations. */
static void follow_fork(void)
{
    if (state != RUNNING)
        return;
    state = STOPPED;
    sample_ring_forget(&sender.ring);
    if (sender.watched)
        watch_clear();
    sender.watched = 0;
    countdown = (struct countdown){0};
    if (invitation.follows_children)
        join_collector(true);
}

__attribute__((constructor)) static void start(void)
{
    DISGUISED;
    const char *options = getenv(MALLOC_VARIABLE);
    if (state == EARLY && options && invitation_accept(&invitation, options, MALLOC_LIBRARY) &&
        invitation.plan.period_ns) {
        sender.interval = invitation.plan.period_ns;
        call_in_forked_child(follow_fork);
        join_collector(false);
    }
    if (state == EARLY)
        state = STOPPED;
}
