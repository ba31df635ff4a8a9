/*
 * Tracepoints report each I/O call in a small record, which makes the totals exact. Stacks are too
 * costly for that: a quiet target has one for each call, and a busy one has samples.
 */
#include "collector/io/byte_source.h"

#include "collector/container/container_source.h"
#include "collector/io/call_streams.h"
#include "collector/io/ledger.h"
#include "collector/io/rations.h"
#include "collector/io/system_calls.h"
#include "collector/perf/ring_merge.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "result/vocabulary.h"

/* The sooner a descriptor is looked up, the shorter the life of a file that still gets its name. */
#define BUSY_PATIENCE_NS NS_PER_MS
#define BUSY_TIME_NS NS_PER_S
#define SETTLE_PERIOD_NS (50 * NS_PER_MS)
#define SWEEP_PERIOD_NS NS_PER_S

enum {
    MAX_SMALL_RECORD_SIZE = 256,
    /* In a second. The kernel takes about 20 microseconds to hand an event down to a thread. */
    MANY_INHERITED_EVENTS = 5000,
    MANY_BRIEF_THREADS = 50,
};

struct byte_source {
    struct source source;
    const struct target *target;
    struct call_streams streams;
    struct open_files files;
    struct ledger ledger;
    struct frame_list stack;
    struct ring_merge unread;
    uint64_t refreshed_ns; /* the rings have been read up to here */
    uint64_t closes_taken_ns, drained_ns, called_ns, settled_ns, swept_ns;
    size_t brief_threads; /* that have come and gone since the last sweep */
    bool has_warned_of_loss, has_warned_of_threads;
    uint64_t scratch[MAX_RECORD_SIZE / sizeof(uint64_t)];
};

static bool is_full(const struct perf_ring *ring)
{
    return ring->control && ring->head - ring->tail + MAX_SMALL_RECORD_SIZE > ring->size;
}

static void take_closes(void *context)
{
    struct byte_source *bytes = context;
    uint64_t scratch[MAX_SMALL_RECORD_SIZE / sizeof(uint64_t)], start_ns = monotonic_ns();
    for (struct call_stream *stream = bytes->streams.all.items; stream->kind == STREAM_CLOSES;
         stream++) {
        perf_ring_refresh(&stream->ring);
        bool has_lost = is_full(&stream->ring);
        for (; !perf_ring_is_empty(&stream->ring); perf_ring_advance(&stream->ring)) {
            const struct perf_event_header *header = perf_ring_record(&stream->ring, scratch);
            struct call_record call;
            has_lost |= header->type == PERF_RECORD_LOST;
            if (call_record_parse(&bytes->streams, stream, header, &call) && call.sample.pid > 0)
                open_files_on_close(&bytes->files, call.sample.pid,
                                    system_call_closes(call.number, call.values),
                                    call.sample.time_ns);
        }
        if (has_lost)
            open_files_on_lost_closes(&bytes->files, bytes->closes_taken_ns, monotonic_ns());
    }
    bytes->closes_taken_ns = start_ns;
}

static void take_call(struct byte_source *bytes, enum call_stream_kind kind,
                      const struct call_record *call)
{
    const struct collection_options *options = bytes->target->options;
    const struct raw_sample *sample = &call->sample;
    struct tracker *tracker = bytes->target->tracker;
    struct transfer transfer = {.sample = sample, call->number, .bytes = call->values[0]};
    if ((options->has_cpu_mask && !CPU_ISSET(sample->cpu, &options->cpu_mask)) ||
        !(transfer.thread = tracker_admit(tracker, sample, &transfer.process)))
        return;
    bytes->called_ns = sample->time_ns;
    const struct subject *thread = &transfer.thread->subject;
    struct call_effect effect =
        system_call_effect(call->number, (int64_t)call->values[0], &sample->registers);
    /* A file's only write may be long, and its close follow at once. */
    if (effect.opened_fd != NO_DESCRIPTOR)
        open_files_name(&bytes->files, thread, effect.opened_fd, sample->time_ns);

    struct transfer_stack stack = {&bytes->stack,
                                   .period = kind == STREAM_PERIODIC_STACKS ? STACK_PERIOD : 1};
    if (kind != STREAM_CALLS)
        stack.flags =
            tracker_unwind(tracker, transfer.process, transfer.thread, sample, &bytes->stack);
    const int fds[] = {effect.read_fd, effect.written_fd};
    for (size_t i = 0; i < COUNT_OF(fds); i++) {
        if (fds[i] == NO_DESCRIPTOR)
            continue;
        transfer.is_write = i;
        transfer.file = open_files_name(&bytes->files, thread, fds[i], sample->time_ns);
        if (kind == STREAM_CALLS)
            ledger_add(&bytes->ledger, &transfer);
        else
            ledger_add_stack(&bytes->ledger, &transfer, &stack);
    }
}

static void take_record(struct byte_source *bytes, struct call_stream *stream, uint64_t time_ns)
{
    const struct perf_event_header *header = perf_ring_record(&stream->ring, bytes->scratch);
    stragglers_note_record(&bytes->streams.stragglers, header, time_ns);
    struct call_record call;
    if (call_record_parse(&bytes->streams, stream, header, &call)) {
        take_call(bytes, stream->kind, &call);
    } else if (header->type == PERF_RECORD_LOST && stream->kind == STREAM_CALLS) {
        const uint64_t *id_and_count = (const uint64_t *)(header + 1);
        recorder_add_count(tracker_recorder(bytes->target->tracker), COUNT_LOST_IO_CALLS,
                           id_and_count[1], time_ns);
    }
    rations_advance(stream, header);
}

static void warn_once(const struct byte_source *bytes, bool *has_warned, const char *message)
{
    const struct collection_observer *observer = bytes->target->observer;
    if (!*has_warned)
        observer->warning(observer->context, message);
    *has_warned = true;
}

static void refresh(struct byte_source *bytes)
{
    bytes->refreshed_ns = monotonic_ns();
    take_closes(bytes);
    ring_merge_clear(&bytes->unread);
    array_for_each(stream, &bytes->streams.all) {
        if (stream->kind == STREAM_CLOSES)
            continue;
        perf_ring_refresh(&stream->ring);
        ring_merge_add(&bytes->unread, &stream->ring, stream);
        if (stream->kind == STREAM_CALLS && is_full(&stream->ring))
            warn_once(bytes, &bytes->has_warned_of_loss,
                      "I/O calls come faster than prof can take them, so some bytes are "
                      "not counted; give prof a higher priority, with nice -n -10");
    }
}

static void catch_up(void *context, uint64_t until_ns)
{
    struct byte_source *bytes = context;
    if (until_ns > bytes->refreshed_ns)
        refresh(bytes);
    uint64_t time_ns;
    for (struct call_stream *next; (next = ring_merge_next(&bytes->unread, until_ns, &time_ns));)
        take_record(bytes, next, time_ns);
}

static void on_thread_end(void *context, const struct thread *thread, uint64_t time_ns)
{
    struct byte_source *bytes = context;
    ledger_close_thread(&bytes->ledger, thread->subject.tid);
    bytes->brief_threads += time_ns < thread->subject.thread_start_ns + SWEEP_PERIOD_NS;
}

static void mind_brief_threads(struct byte_source *bytes)
{
    if (bytes->streams.attributes[STREAM_CALLS].inherit &&
        bytes->brief_threads >= MANY_BRIEF_THREADS &&
        bytes->brief_threads * bytes->streams.all.count >= MANY_INHERITED_EVENTS)
        warn_once(
            bytes, &bytes->has_warned_of_threads,
            "the target starts many threads or processes, and tracing its I/O slows each start; "
            "-knob per-cpu=true avoids that");
    bytes->brief_threads = 0;
}

static void on_cut(void *context, UNUSED uint64_t time_ns)
{
    ledger_close(&((struct byte_source *)context)->ledger);
}

static void drain(struct source *source, struct tracker *tracker, uint64_t now_ns, bool is_last)
{
    struct byte_source *bytes = (struct byte_source *)source;
    tracker_apply_requests(tracker, now_ns);
    catch_up(bytes, now_ns);
    if (!is_last)
        call_streams_add_stragglers(&bytes->streams, tracker);
    rations_refill(&bytes->streams, now_ns - bytes->drained_ns);
    bytes->drained_ns = now_ns;
    if (now_ns - bytes->settled_ns >= SETTLE_PERIOD_NS) {
        ledger_settle_due(&bytes->ledger, now_ns);
        bytes->settled_ns = now_ns;
    }
    if (now_ns - bytes->swept_ns >= SWEEP_PERIOD_NS) {
        open_files_sweep(&bytes->files, bytes->swept_ns);
        mind_brief_threads(bytes);
        bytes->swept_ns = now_ns;
    }
}

/* The end of the result has closed the ledger. */
static void destroy(struct source *source)
{
    struct byte_source *bytes = (struct byte_source *)source;
    call_streams_deinit(&bytes->streams);
    open_files_deinit(&bytes->files);
    array_deinit(&bytes->stack.frames);
    ring_merge_deinit(&bytes->unread);
    free(bytes);
}

static uint64_t patience_ns(const struct source *source)
{
    const struct byte_source *bytes = (const struct byte_source *)source;
    return monotonic_ns() - bytes->called_ns < BUSY_TIME_NS ? BUSY_PATIENCE_NS : UINT64_MAX;
}

static bool add_process(struct source *source, pid_t pid, struct error *error)
{
    struct call_streams *streams = &((struct byte_source *)source)->streams;
    return streams->options.scope != PERF_RUNNING || call_streams_add_process(streams, pid, error);
}

static void stop(struct source *source)
{
    call_streams_stop(&((struct byte_source *)source)->streams);
}

static bool open_streams(struct call_streams *streams, const struct target *target,
                         struct error *error)
{
    const struct collection_options *options = target->options;
    AUTO_CLOSE int cgroup_fd = container_source_open_cgroup(target);
    struct perf_options perf = {PERF_CGROUP, target->pid, cgroup_fd,
                                .whole_stacks = options->collect_stacks};
    if (cgroup_fd >= 0 && call_streams_init(streams, &perf, &(struct error){0}))
        return true;
    call_streams_deinit(streams);
    perf.scope = perf_scope_of(options);
    return call_streams_init(streams, &perf, error);
}

struct source *byte_source_create(const struct target *target, struct error *error)
{
    static const struct source_type type = {drain, destroy, patience_ns, add_process, .stop = stop};
    struct byte_source *bytes = NEW(struct byte_source);
    bytes->source.type = &type;
    bytes->target = target;
    bytes->files = (struct open_files){take_closes, .context = bytes};
    bytes->ledger.tracker = target->tracker;
    if (!open_streams(&bytes->streams, target, error)) {
        destroy(&bytes->source);
        return NULL;
    }
    tracker_add_follower(target->tracker,
                         &(struct follower){bytes, .before_change = catch_up,
                                            .on_thread_end = on_thread_end, .on_cut = on_cut});
    return &bytes->source;
}
