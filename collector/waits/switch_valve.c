#include "collector/waits/switch_valve.h"

#include "collector/perf/sampler.h"
#include "common/clock.h"

/* Closing must be quick. Opening has every waiting thread looked at again, so it can wait. */
#define OPEN_PERIOD_NS (25 * NS_PER_MS)
#define CLOSED_PERIOD_NS NS_PER_S
/* Whole CPUs are sampled for good, and that touches bystanders, so a short flurry is no reason. */
#define WIDENING_PERIOD_NS (100 * NS_PER_MS)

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

static bool is_in_burst(const struct switch_valve *valve)
{
    return valve->burst_began_ns > valve->burst_ended_ns;
}

/* A burst lasts from one drain to the next. */
static void pulse(struct switch_valve *valve, uint64_t now_ns)
{
    if (!is_in_burst(valve)) {
        if (now_ns < valve->next_burst_ns || !perf_sampler_sees_kernel(valve->sampler))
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

static bool exceeds(const struct switch_valve *valve, struct switch_load load, uint64_t rate,
                    uint64_t now_ns)
{
    return load.switches > MAX(load.running_ns, now_ns - valve->judged_ns) / (NS_PER_S / rate);
}

static bool is_too_busy(const struct switch_valve *valve, struct switch_load load, uint64_t now_ns)
{
    uint64_t rate = valve->is_open ? CLOSING_RATE : OPENING_RATE;
    /* The records of a whole CPU cost its other processes as much. */
    struct switch_load of_cpu = {.switches = perf_sampler_take_cpu_wide_switches(valve->sampler) *
                                             valve->burst_ratio};
    return exceeds(valve, load, rate, now_ns) || exceeds(valve, of_cpu, rate, now_ns);
}

bool switch_valve_adjust(struct switch_valve *valve, struct switch_load *load, uint64_t now_ns)
{
    if (!valve->sampler)
        return false;
    if (now_ns >= valve->judged_ns + (valve->is_open ? OPEN_PERIOD_NS : CLOSED_PERIOD_NS)) {
        bool should_be_open = !is_too_busy(valve, *load, now_ns);
        *load = (struct switch_load){0};
        valve->judged_ns = now_ns;
        if (should_be_open != valve->is_open &&
            perf_sampler_report_switches(valve->sampler, should_be_open)) {
            *valve = (struct switch_valve){valve->sampler, should_be_open, now_ns,
                                           .burst_ratio = should_be_open ? 1 : BURST_RATIO};
            return should_be_open;
        }
    }
    if (valve->is_open)
        return true;
    pulse(valve, now_ns);
    if (!is_in_burst(valve) && now_ns >= valve->judged_ns + WIDENING_PERIOD_NS &&
        exceeds(valve, *load, CLOSING_RATE, now_ns))
        perf_sampler_widen(valve->sampler);
    return false;
}
