/* Holds the process at its exit, until the collectors have caught up or their time is over. */
#include <unistd.h>

#include "agent/channel_state.h"
#include "agent/libc_support.h"

#define EXIT_TIMEOUT_NS NS_PER_S
#define STANDALONE_EXIT_TIMEOUT_NS (20 * NS_PER_S)

static bool allows_exit(struct channel *channel, uint64_t now_ns)
{
    struct agent_channel *shared = channel->memory.shared;
    /* A program's first request has waited for this collector already. */
    if (!shared->connected && channel->role != CHANNEL_FOR_JVM)
        return true;
    if (!channel->exit_deadline_ns)
        channel->exit_deadline_ns =
            now_ns +
            (channel->role == CHANNEL_STANDALONE ? STANDALONE_EXIT_TIMEOUT_NS : EXIT_TIMEOUT_NS);
    shared->exiting = 1;
    return shared->may_exit || now_ns >= channel->exit_deadline_ns;
}

static bool ask_to_exit(void)
{
    uint64_t now_ns = monotonic_ns();
    /* With a limit, since a signal handler may call exit() on a thread that holds the lock. */
    struct timespec limit = timespec_from_ns(clock_ns(CLOCK_REALTIME) + EXIT_TIMEOUT_NS);
    if (pthread_mutex_timedlock(&channels_lock, &limit) != 0)
        return true;
    for_each_open_channel(channel)
        channel_release_if_abandoned(channel, now_ns);
    bool all_agree = true;
    for_each_open_channel(channel)
        all_agree &= allows_exit(channel, now_ns);
    pthread_mutex_unlock(&channels_lock);
    return all_agree;
}

void channels_wait_before_exit(void)
{
    while (channels_owner_pid == getpid() && !ask_to_exit())
        sleep_ns(POLL_NS);
}
