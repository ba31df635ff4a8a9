/* Which channels take a record, and how much room it must find there. */
#include "agent/channel_state.h"
#include "agent/libc_support.h"

#define BURST_PATIENCE_NS NS_PER_S

static pthread_t bursting_thread;

void channels_begin_burst(void)
{
    pthread_mutex_lock(&channels_lock);
    bursting_thread = pthread_self();
    channels_burst_patience_ns = BURST_PATIENCE_NS;
    pthread_mutex_unlock(&channels_lock);
}

void channels_end_burst(void)
{
    pthread_mutex_lock(&channels_lock);
    channels_burst_patience_ns = 0;
    pthread_mutex_unlock(&channels_lock);
}

/* Lets go of the lock meanwhile, so that no other thread waits with it. */
static void wait_for_room_in_burst(const struct channel *channel, size_t size)
{
    while (channels_burst_patience_ns > 0 && pthread_equal(bursting_thread, pthread_self()) &&
           channel->memory.shared && !channel_memory_has_room(&channel->memory, size)) {
        uint64_t start_ns = monotonic_ns();
        pthread_mutex_unlock(&channels_lock);
        sleep_ns(POLL_NS);
        pthread_mutex_lock(&channels_lock);
        uint64_t waited_ns = monotonic_ns() - start_ns;
        channels_burst_patience_ns -=
            waited_ns < channels_burst_patience_ns ? waited_ns : channels_burst_patience_ns;
    }
}

/* What a record must leave free, so that a flood of new tasks crowds out nothing that lasts. */
static size_t reserve_after(enum agent_record_type type)
{
    switch (type) {
    case AGENT_PAUSE:
    case AGENT_RESUME:
    case AGENT_DETACH:
    case AGENT_TASK_END:
        return 0;
    case AGENT_MARK:
    case AGENT_TASK_BEGIN:
        return AGENT_RING_SIZE / 4;
    default:
        return AGENT_RING_SIZE / 64;
    }
}

bool channels_send(enum agent_record_type type, const struct record *body)
{
    struct agent_record_header header = {type, body->size, monotonic_ns()};
    size_t needed = sizeof(header) + body->size + reserve_after(type);
    bool is_request = type >= AGENT_PAUSE, was_taken = false;
    pthread_mutex_lock(&channels_lock);
    for_each_open_channel(channel) {
        if (channel->role == CHANNEL_FOR_REQUESTS && !is_request)
            continue;
        channel_release_if_abandoned(channel, header.time_ns);
        wait_for_room_in_burst(channel, needed);
        if (!channel->memory.shared)
            continue;
        if (body->overflowed || !channel_memory_has_room(&channel->memory, needed)) {
            channel->memory.shared->dropped++;
            continue;
        }
        channel_memory_write(&channel->memory, &header, body->bytes);
        was_taken = true;
    }
    pthread_mutex_unlock(&channels_lock);
    return was_taken;
}
