#include "collector/io/reading_source.h"

#include <math.h>

#include "collector/metrics/metrics.h"
#include "common/clock.h"
#include "common/text.h"

#define READING_PERIOD_NS (100 * NS_PER_MS)
/* The kernel counts CPU time in hundredths of a second, so a rate over less than this is noise. */
#define SHORTEST_PERIOD_NS (20 * NS_PER_MS)

static const struct {
    const char *name;
    bool has_subjects;
} recorded[] = {
    {"cpu.use", false},      {"cpu.iowait", false}, {"memory.used", false}, {"memory.cache", false},
    {"memory.dirty", false}, {"disk.read", true},   {"disk.write", true},   {"disk.busy", true},
    {"net.receive", true},   {"net.send", true},
};

static const struct sample_metric bandwidth_metrics[] = {
    [BANDWIDTH_READ] = {"memory.read", SYSTEM_UNIT_BYTE_RATE},
    [BANDWIDTH_WRITE] = {"memory.write", SYSTEM_UNIT_BYTE_RATE},
};

struct reading_source {
    struct source source;
    struct metrics *metrics;
    struct bandwidth bandwidth;
    uint64_t read_ns;
};

/* A host of containers has a veth for each, whose traffic shows again on the bridge. */
static bool is_recorded(const struct system_reading *reading)
{
    for (size_t i = 0; i < COUNT_OF(recorded); i++)
        if (text_equals(reading->metric->name, recorded[i].name))
            return !*reading->subject ||
                   (recorded[i].has_subjects && !text_starts_with(reading->subject, "veth"));
    return false;
}

static void drain(struct source *source, struct tracker *tracker, uint64_t now_ns, bool is_last)
{
    struct reading_source *reader = (struct reading_source *)source;
    /* The other sources may have taken a while. */
    uint64_t read_ns = monotonic_ns();
    if (read_ns - reader->read_ns < (is_last ? SHORTEST_PERIOD_NS : READING_PERIOD_NS))
        return;
    reader->read_ns = read_ns;
    const struct system_readings *readings = metrics_read(reader->metrics, read_ns);
    double rates[BANDWIDTH_DIRECTIONS];
    bool has_bandwidth = bandwidth_read(&reader->bandwidth, rates);
    if (tracker_is_paused(tracker))
        return;
    struct recorder *recorder = tracker_recorder(tracker);
    uint64_t time_ns = is_last ? now_ns : read_ns;
    array_for_each(reading, readings)
        if (is_recorded(reading))
            recorder_add_reading(
                recorder, (struct sample_metric){reading->metric->name, reading->metric->unit},
                *reading->subject ? reading->subject : NULL, llround(reading->value), time_ns);
    for (size_t i = 0; has_bandwidth && i < BANDWIDTH_DIRECTIONS; i++)
        recorder_add_reading(recorder, bandwidth_metrics[i], NULL, llround(rates[i]), time_ns);
}

static void destroy(struct source *source)
{
    struct reading_source *reader = (struct reading_source *)source;
    metrics_destroy(reader->metrics);
    bandwidth_deinit(&reader->bandwidth);
    free(reader);
}

struct source *reading_source_create(struct bandwidth bandwidth)
{
    static const struct source_type type = {drain, .destroy = destroy};
    struct reading_source *reader = NEW(struct reading_source);
    *reader = (struct reading_source){
        {&type},
        metrics_create(METRICS_CPU | METRICS_MEMORY | METRICS_DISK | METRICS_NETWORK, ""),
        bandwidth,
        monotonic_ns(),
    };
    metrics_read(reader->metrics, reader->read_ns);
    return &reader->source;
}
