#include "agent/sampler/jvm_sampler.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "agent/libc_support.h"
#include "agent/sampler/sampler.h"
#include "agent/sampler/timers.h"
#include "common/clock.h"

#define MIN_LISTING_PERIOD_NS (10 * NS_PER_MS)

/* Looking for new threads may take this part of a CPU. */
enum {
    LISTING_DUTY = 400
};

static void prepare_for_forks(void)
{
    call_in_forked_child(sampler_reset_after_fork);
}

static void obey(struct jvm_sampler *sampler, const struct channel_address *collector,
                 struct agent_channel *channel)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_for_forks);
    struct sample_plan plan = channel->sample_plan;
    int fd = sampler_start(collector, &plan, false);
    if (fd >= 0)
        *sampler = (struct jvm_sampler){true, fd};
    channel->sampling = fd >= 0 ? AGENT_SAMPLING_STARTED : AGENT_SAMPLING_REFUSED;
}

static bool is_still_wanted(struct jvm_sampler *sampler)
{
    struct sample_memory *memory = sample_ring_enter(&signal_ring);
    if (!memory)
        return false;
    if (sampler->fd && memory->unwound_ns) {
        close(sampler->fd);
        sampler->fd = 0;
    }
    bool is_closed = memory->is_closed;
    sample_ring_leave(&signal_ring);
    return !is_closed && sampler_has_signal();
}

uint64_t jvm_sampler_tend(struct jvm_sampler *sampler, const struct channel_address *collector,
                          struct agent_channel *channel)
{
    if (!sampler->is_running && channel->sampling == AGENT_SAMPLING_ORDERED)
        obey(sampler, collector, channel);
    if (sampler->is_running && !is_still_wanted(sampler))
        jvm_sampler_deinit(sampler);
    if (!sampler->is_running)
        return UINT64_MAX;
    uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    timers_follow_threads();
    return MIN_LISTING_PERIOD_NS + (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) * LISTING_DUTY;
}

void jvm_sampler_deinit(struct jvm_sampler *sampler)
{
    if (sampler->is_running)
        sampler_stop();
    if (sampler->fd)
        close(sampler->fd);
    *sampler = (struct jvm_sampler){0};
}

void jvm_sampler_add_own_thread(void)
{
    if (sampler_is_running())
        timers_add_thread((pid_t)syscall(SYS_gettid));
}
