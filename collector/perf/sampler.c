#include "collector/perf/sampler.h"

#include <inttypes.h>
#include <sys/ioctl.h>

#include "collector/perf/ring_merge.h"
#include "collector/perf/streams.h"
#include "collector/procfs.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "result/vocabulary.h"

/* Events can come in bursts, at any rate. */
#define EVENT_PATIENCE_NS NS_PER_MS
#define MAX_SCALING_PERIOD_NS NS_PER_S

struct perf_sampler {
    struct source source;
    struct perf_streams streams;
    struct perf_streams successor; /* has CPUs only while it waits to take over */
    bool is_widened;
    struct ring_merge merge;
    uint64_t start_ns;
    uint64_t next_scaling_ns;
    uint64_t scratch[MAX_RECORD_SIZE / sizeof(uint64_t)];
};

static void destroy(struct source *source)
{
    struct perf_sampler *sampler = (struct perf_sampler *)source;
    perf_streams_deinit(&sampler->streams);
    perf_streams_deinit(&sampler->successor);
    ring_merge_deinit(&sampler->merge);
    free(sampler);
}

static bool add_process(struct source *source, pid_t pid, struct error *error)
{
    struct perf_streams *streams = &((struct perf_sampler *)source)->streams;
    return streams->options.scope != PERF_RUNNING || perf_streams_add_process(streams, pid, error);
}

static void stop(struct source *source)
{
    struct perf_sampler *sampler = (struct perf_sampler *)source;
    array_for_each(stream, &sampler->streams.cpus)
        array_for_each(fd, &stream->fds)
            ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
}

static uint64_t lost_so_far(const struct perf_streams *streams, const struct cpu_stream *stream)
{
    uint64_t lost = stream->lost_by_closed;
    for (uint32_t number = 0; number <= streams->events.count; number++)
        lost += perf_streams_read(streams, stream, number).lost;
    return lost;
}

/* The kernel reports a loss along with the next record, and there may be none. */
static void report_last_losses(struct perf_sampler *sampler, struct tracker *tracker,
                               uint64_t now_ns)
{
    array_for_each(stream, &sampler->streams.cpus) {
        uint64_t lost = lost_so_far(&sampler->streams, stream);
        if (lost > stream->reader.lost)
            tracker_on_loss(tracker, now_ns, COUNT_LOST_RING, lost - stream->reader.lost);
    }
}

static uint64_t running_ns(const struct perf_streams *streams, uint32_t number)
{
    uint64_t sum_ns = 0;
    array_for_each(stream, &streams->cpus)
        sum_ns += perf_streams_read(streams, stream, number).running_ns;
    return sum_ns;
}

/*
 * Events take turns where the PMU has too few counters. The clock needs none, so its time is the
 * whole. The kernel's "time enabled" is not: it goes on while the thread runs on another CPU.
 */
static void update_scales(struct perf_sampler *sampler, struct tracker *tracker)
{
    struct perf_streams *streams = &sampler->streams;
    uint64_t whole_ns = running_ns(streams, 0);
    array_for_each(sampled, &streams->events) {
        if (!perf_event_needs_counter(sampled->event))
            continue;
        uint64_t counted_ns = running_ns(streams, sampled->number);
        sampled->scale = perf_multiplexing_scale(whole_ns, counted_ns);
        AUTO_FREE char *key = string_format(FACT_COUNTED_PREFIX "%s", sampled->event->name);
        AUTO_FREE char *percent = string_format("%.0f", counted_ns ? 100 / sampled->scale : 0);
        if (whole_ns)
            recorder_add_fact(tracker_recorder(tracker), WHOLE_COLLECTION, key, percent);
    }
}

static void describe_scope(const struct perf_sampler *sampler, struct recorder *recorder)
{
    if (sampler->is_widened)
        recorder_add_fact(recorder, WHOLE_COLLECTION, FACT_SAMPLING_SCOPE, "per-cpu");
}

/* Both have the records around `now_ns`, and those before it have been reported. */
static void hand_over(struct perf_sampler *sampler, struct tracker *tracker, uint64_t now_ns)
{
    report_last_losses(sampler, tracker, now_ns);
    perf_streams_deinit(&sampler->streams);
    sampler->streams = sampler->successor;
    sampler->successor = (struct perf_streams){0};
    array_for_each(stream, &sampler->streams.cpus) {
        stream->reader.lost = lost_so_far(&sampler->streams, stream); /* the old rings had those */
        perf_ring_refresh(&stream->ring);
        while (!perf_ring_is_empty(&stream->ring) && perf_record_time_ns(&stream->ring) < now_ns)
            perf_ring_advance(&stream->ring);
    }
    sampler->is_widened = true;
    tracker_expect_whole_cpus(tracker);
    describe_scope(sampler, tracker_recorder(tracker));
}

/*
 * Merges the rings by time. The clock was read before the rings: whatever a record until then
 * depends on, such as the mapping of its code on another CPU, is then sure to be in them too.
 */
static void drain(struct source *source, struct tracker *tracker, uint64_t now_ns, bool is_last)
{
    struct perf_sampler *sampler = (struct perf_sampler *)source;
    if (sampler->streams.options.events.count && (is_last || now_ns >= sampler->next_scaling_ns)) {
        update_scales(sampler, tracker);
        sampler->next_scaling_ns = now_ns + MIN(now_ns - sampler->start_ns, MAX_SCALING_PERIOD_NS);
    }
    ring_merge_clear(&sampler->merge);
    array_for_each(stream, &sampler->streams.cpus) {
        perf_ring_refresh(&stream->ring);
        ring_merge_add(&sampler->merge, &stream->ring, stream);
    }
    uint64_t until_ns = is_last ? UINT64_MAX : now_ns, time_ns;
    for (struct cpu_stream *next; (next = ring_merge_next(&sampler->merge, until_ns, &time_ns));) {
        const struct perf_event_header *record = perf_ring_record(&next->ring, sampler->scratch);
        stragglers_note_record(&sampler->streams.stragglers, record, time_ns);
        perf_record_report(&next->reader, record, time_ns, tracker);
        perf_ring_advance(&next->ring);
    }
    if (is_last || sampler->successor.cpus.count)
        stragglers_give_up(&sampler->streams.stragglers, tracker);
    if (is_last)
        report_last_losses(sampler, tracker, now_ns);
    else if (sampler->successor.cpus.count)
        hand_over(sampler, tracker, now_ns);
    else
        perf_streams_add_stragglers(&sampler->streams, tracker);
}

static uint64_t patience_ns(const struct source *source)
{
    const struct perf_sampler *sampler = (const struct perf_sampler *)source;
    if (sampler->streams.options.events.count)
        return EVENT_PATIENCE_NS;
    return sampler->streams.ring_size * sampler->streams.clock.sample_period /
           perf_streams_record_size(&sampler->streams) / 4;
}

static void describe(const struct source *source, struct recorder *recorder)
{
    const struct perf_sampler *sampler = (const struct perf_sampler *)source;
    describe_scope(sampler, recorder);
    CLEANUP(buffer_deinit) struct buffer events = {0};
    array_for_each(event, &sampler->streams.options.events)
        buffer_printf(&events, "%s%s:sa=%" PRIu64, events.size ? "," : "", event->name,
                      event->period * event->factor);
    if (events.size)
        recorder_add_fact(recorder, WHOLE_COLLECTION, FACT_EVENTS, buffer_text(&events));
    if (perf_sampler_sees_kernel(source))
        return;
    AUTO_FREE char *reason =
        string_format("kernel.perf_event_paranoid is %ld", procfs_perf_paranoia());
    recorder_add_fact(recorder, WHOLE_COLLECTION, FACT_KERNEL_HIDDEN, reason);
}

static const struct source_type perf_sampler_type = {
    .drain = drain,
    .destroy = destroy,
    .patience_ns = patience_ns,
    .add_process = add_process,
    .stop = stop,
    .describe = describe,
};

struct source *perf_sampler_create(const struct perf_options *options, struct error *error)
{
    struct perf_sampler *sampler = NEW(struct perf_sampler);
    sampler->source.type = &perf_sampler_type;
    if (!perf_streams_init(&sampler->streams, options, error)) {
        destroy(&sampler->source);
        return NULL;
    }
    sampler->start_ns = monotonic_ns();
    return &sampler->source;
}

bool perf_sampler_report_switches(struct source *sampler, bool is_on)
{
    return perf_streams_report_switches(&((struct perf_sampler *)sampler)->streams, is_on);
}

bool perf_sampler_sees_kernel(const struct source *sampler)
{
    return !((const struct perf_sampler *)sampler)->streams.clock.exclude_kernel;
}

void perf_sampler_widen(struct source *source)
{
    struct perf_sampler *sampler = (struct perf_sampler *)source;
    struct perf_options options = sampler->streams.options;
    if (!options.may_widen || (options.scope != PERF_AT_EXEC && options.scope != PERF_RUNNING))
        return;
    sampler->streams.options.may_widen = false;
    options.scope = PERF_PER_CPU;
    /* Locked memory may be short while both have their rings. */
    if (perf_streams_init(&sampler->successor, &options, &(struct error){0}) &&
        sampler->successor.ring_size >= sampler->streams.ring_size)
        perf_streams_report_switches(&sampler->successor, false);
    else
        perf_streams_deinit(&sampler->successor);
}

uint64_t perf_sampler_take_cpu_wide_switches(struct source *sampler)
{
    uint64_t count = 0;
    array_for_each(stream, &((struct perf_sampler *)sampler)->streams.cpus) {
        count = MAX(count, stream->reader.cpu_wide_switches);
        stream->reader.cpu_wide_switches = 0;
    }
    return count;
}
