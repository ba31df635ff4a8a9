/* The share of the time in which at least one thread was stalled for lack of a resource. */
#include "collector/metrics/pass.h"
#include "common/clock.h"

#define NO_PSI "there is no /proc/pressure; boot with psi=1"

/* What follows the dot is the file's name. */
static const struct system_metric metrics[] = {
    {"pressure.cpu", "Stalled on CPU", SYSTEM_UNIT_PERCENT, .absence = NO_PSI},
    {"pressure.memory", "Stalled on memory", SYSTEM_UNIT_PERCENT, .absence = NO_PSI},
    {"pressure.io", "Stalled on I/O", SYSTEM_UNIT_PERCENT, .absence = NO_PSI},
    {0},
};

static void read_pressure(UNUSED void *state, struct metric_pass *pass)
{
    for (const struct system_metric *metric = metrics; metric->name; metric++) {
        const char *text = pass_file(pass, "/proc/pressure/%s", strchr(metric->name, '.') + 1);
        double stalled_us = pass_rate(pass, metric, "", number_after(text, "total="));
        pass_add(pass, metric, "", percent_of(stalled_us, US_PER_S));
    }
}

const struct metric_source pressure_metrics = {.metrics = metrics, .read = read_pressure};
