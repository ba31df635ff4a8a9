#include "collector/waits/switch_valve.h"

#include "collector/perf/sampler.h"
#include "common/clock.h"

/* Closing must be quick. Opening has every waiting thread looked at again, so it can wait. */
#define OPEN_PERIOD_NS (25 * NS_PER_MS)
#define CLOSED_PERIOD_NS NS_PER_S

enum {
    /* Switches a second, for each CPU that the targets keep busy. */
    CLOSING_RATE = 30000,
    OPENING_RATE = 10000,
    BURST_RATIO = 32,
    /* With many threads and CPUs, turning the records on and off is slow. */
    TURNING_DUTY = 100,
};

void switch_valve_init(struct switch_valve *valve, struct source *perf_sampler)
{
    *valve =
        (struct switch_valve){perf_sampler, perf_sampler != NULL, monotonic_ns(), .burst_ratio = 1};
}

/* A burst lasts from one drain to the next. */
static void pulse(struct switch_valve *valve, uint64_t now_ns)
{
    if (valve->burst_began_ns <= valve->burst_ended_ns) {
        if (now_ns < valve->next_burst_ns || !perf_sampler_samples_switches(valve->sampler))
            return;
        perf_sampler_report_switches(valve->sampler, true);
        valve->burst_began_ns = monotonic_ns();
        return;
    }
    uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    perf_sampler_report_switches(valve->sampler, false);
    uint64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    valve->burst_ended_ns = MAX(monotonic_ns(), valve->burst_began_ns + 1);
    uint64_t length_ns = valve->burst_ended_ns - valve->burst_began_ns;
    uint64_t period_ns = MAX(length_ns * BURST_RATIO, cost_ns * TURNING_DUTY);
    valve->next_burst_ns = valve->burst_began_ns + period_ns;
    valve->burst_ratio = period_ns / length_ns;
}

static bool is_too_busy(const struct switch_valve *valve, const struct switch_load *load,
                        uint64_t now_ns)
{
    uint64_t busy_ns = MAX(load->running_ns, now_ns - valve->judged_ns);
    return load->switches > busy_ns / (NS_PER_S / (valve->is_open ? CLOSING_RATE : OPENING_RATE));
}

bool switch_valve_adjust(struct switch_valve *valve, struct switch_load *load, uint64_t now_ns)
{
    if (!valve->sampler)
        return false;
    if (now_ns >= valve->judged_ns + (valve->is_open ? OPEN_PERIOD_NS : CLOSED_PERIOD_NS)) {
        bool should_be_open = !is_too_busy(valve, load, now_ns);
        *load = (struct switch_load){0};
        valve->judged_ns = now_ns;
        if (should_be_open != valve->is_open) {
            perf_sampler_report_switches(valve->sampler, should_be_open);
            *valve = (struct switch_valve){valve->sampler, should_be_open, now_ns,
                                           .burst_ratio = should_be_open ? 1 : BURST_RATIO};
            return should_be_open;
        }
    }
    if (!valve->is_open)
        pulse(valve, now_ns);
    return valve->is_open;
}
