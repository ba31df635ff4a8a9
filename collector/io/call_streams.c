#include "collector/io/call_streams.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>

#include "collector/io/system_calls.h"
#include "collector/perf/records.h"
#include "collector/perf/registers_x86_64.h"
#include "collector/perf/tracefs.h"
#include "common/cleanup.h"

enum {
    MIN_RING_SIZE = 256 << 10,
    /* With more CPUs than this, each has smaller rings. */
    FULL_SIZE_CPUS = 4,
    TRACE_HEADER_SIZE = 8, /* the common_ fields of every tracepoint */
    /* Apart from those of the sampler's events. */
    FIRST_SOURCE_KIND = 1 << 16,
};

static const size_t ring_sizes[STREAM_KIND_COUNT] = {
    [STREAM_CLOSES] = 2 << 20,       [STREAM_CALLS] = 16 << 20,
    [STREAM_SMALL_STACKS] = 8 << 20, [STREAM_MEDIUM_STACKS] = 8 << 20,
    [STREAM_LARGE_STACKS] = 8 << 20, [STREAM_PERIODIC_STACKS] = 8 << 20,
};

static bool configure(struct call_streams *streams, struct error *error)
{
    uint64_t enter_id, exit_id;
    if (!tracefs_event_id("raw_syscalls:sys_exit", &exit_id, error) ||
        !tracefs_event_id("raw_syscalls:sys_enter", &enter_id, error))
        return false;
    enum perf_scope scope = streams->options.scope;
    struct perf_event_attr sampler = {0};
    perf_records_configure(&sampler, streams->options.whole_stacks);
    for (int kind = 0; kind < STREAM_KIND_COUNT; kind++) {
        bool has_stack = kind >= STREAM_SMALL_STACKS, is_close = kind == STREAM_CLOSES;
        streams->attributes[kind] = (struct perf_event_attr){
            .size = PERF_ATTR_SIZE_VER5,
            .type = PERF_TYPE_TRACEPOINT,
            .config = is_close ? enter_id : exit_id,
            .sample_period = kind == STREAM_PERIODIC_STACKS ? STACK_PERIOD : 1,
            .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_RAW |
                           (is_close ? 0 : PERF_SAMPLE_REGS_USER) |
                           (has_stack ? PERF_SAMPLE_STACK_USER : 0),
            .sample_regs_user = is_close ? 0 : system_call_register_mask(has_stack),
            .sample_stack_user = has_stack ? sampler.sample_stack_user : 0,
            .disabled = 1, /* until it has its filter */
            .inherit = scope == PERF_AT_EXEC || scope == PERF_RUNNING,
            .enable_on_exec = scope == PERF_AT_EXEC,
            .task = scope == PERF_RUNNING && kind == STREAM_CALLS,
            .sample_id_all = 1,
            .use_clockid = 1,
            .clockid = sampler.clockid,
        };
    }
    streams->filters[STREAM_CLOSES] = system_call_close_filter();
    streams->filters[STREAM_CALLS] = system_call_transfer_or_open_filter();
    streams->filters[STREAM_SMALL_STACKS] = system_call_transfer_filter("ret > 0 && ret < 256");
    streams->filters[STREAM_MEDIUM_STACKS] =
        system_call_transfer_filter("ret >= 256 && ret < 16384");
    streams->filters[STREAM_LARGE_STACKS] = system_call_transfer_filter("ret >= 16384");
    streams->filters[STREAM_PERIODIC_STACKS] = system_call_transfer_filter("ret > 0");
    return true;
}

static bool map_ring(struct call_stream *stream, int fd)
{
    size_t size = ring_sizes[stream->kind];
    for (int cpus = get_nprocs(); cpus > FULL_SIZE_CPUS && size > MIN_RING_SIZE; cpus /= 2)
        size /= 2;
    for (; size >= MIN_RING_SIZE; size /= 2)
        if (perf_ring_init(&stream->ring, fd, size))
            return true;
    return false;
}

static bool add_event(struct call_streams *streams, struct call_stream *stream, pid_t tid,
                      struct error *error)
{
    const struct perf_event_attr *attributes = &streams->attributes[stream->kind];
    bool is_cgroup = streams->options.scope == PERF_CGROUP;
    int fd = (int)syscall(SYS_perf_event_open, attributes,
                          is_cgroup ? streams->options.cgroup_fd : tid, stream->cpu, -1,
                          PERF_FLAG_FD_CLOEXEC | (is_cgroup ? PERF_FLAG_PID_CGROUP : 0));
    if (fd < 0) /* a CPU that is offline has no device */
        return errno == ENODEV || error_system(error, "open the tracepoints of system calls");
    array_push(&stream->fds, fd);
    int ring_fd = stream->fds.items[0];
    if (fd == ring_fd && !map_ring(stream, fd))
        return error_system(error, "lock memory for the records of system calls");
    return ((fd == ring_fd || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd) == 0) &&
            ioctl(fd, PERF_EVENT_IOC_SET_FILTER, streams->filters[stream->kind]) == 0 &&
            (attributes->enable_on_exec || ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) == 0)) ||
           error_system(error, "set up the tracepoints of system calls");
}

static bool add_thread(void *context, pid_t tid, struct error *error)
{
    struct call_streams *streams = context;
    array_for_each(stream, &streams->all)
        if (!add_event(streams, stream, tid, error))
            return false;
    return true;
}

bool call_streams_add_process(struct call_streams *streams, pid_t pid, struct error *error)
{
    return stragglers_add_process(&streams->stragglers, pid,
                                  &(struct thread_adder){add_thread, .context = streams}, error);
}

void call_streams_add_stragglers(struct call_streams *streams, struct tracker *tracker)
{
    stragglers_check(&streams->stragglers, &(struct thread_adder){add_thread, .context = streams},
                     tracker);
}

bool call_streams_init(struct call_streams *streams, const struct perf_options *options,
                       struct error *error)
{
    *streams = (struct call_streams){.options = *options};
    if (!configure(streams, error))
        return false;
    /* Closes come first, so that none is missed once calls are seen. */
    for (int kind = 0, cpus = get_nprocs_conf(); kind < STREAM_KIND_COUNT; kind++)
        for (int cpu = 0; cpu < cpus; cpu++)
            array_push(&streams->all, (struct call_stream){kind, .cpu = cpu});
    if (options->scope == PERF_RUNNING)
        return call_streams_add_process(streams, options->pid, error);
    return add_thread(streams, options->scope == PERF_PER_CPU ? -1 : options->pid, error);
}

void call_streams_deinit(struct call_streams *streams)
{
    array_for_each(stream, &streams->all) {
        perf_ring_deinit(&stream->ring);
        array_for_each(fd, &stream->fds)
            close(*fd);
        array_deinit(&stream->fds);
    }
    array_deinit(&streams->all);
    stragglers_deinit(&streams->stragglers);
    for (int kind = 0; kind < STREAM_KIND_COUNT; kind++)
        free(TAKE(streams->filters[kind]));
}

void call_streams_stop(struct call_streams *streams)
{
    array_for_each(stream, &streams->all)
        if (stream->kind != STREAM_CLOSES)
            array_for_each(fd, &stream->fds)
                ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
}

bool call_record_parse(const struct call_streams *streams, const struct call_stream *stream,
                       const struct perf_event_header *header, struct call_record *record)
{
    if (header->type != PERF_RECORD_SAMPLE)
        return false;
    const struct perf_event_attr *attributes = &streams->attributes[stream->kind];
    struct cursor in = cursor_over(header + 1, header->size - sizeof(*header));
    struct raw_sample *sample = &record->sample;
    *sample =
        (struct raw_sample){.cpu = stream->cpu, .source_kind = FIRST_SOURCE_KIND + stream->kind};
    sample->pid = (pid_t)cursor_u32(&in);
    sample->tid = (pid_t)cursor_u32(&in);
    sample->time_ns = cursor_u64(&in);
    sample->source_id = cursor_u64(&in);

    struct cursor fields = cursor_slice(&in, cursor_u32(&in));
    cursor_bytes(&fields, TRACE_HEADER_SIZE);
    record->number = (long)cursor_u64(&fields);
    record->values[0] = cursor_u64(&fields);
    record->values[1] = cursor_u64(&fields);
    if (!attributes->sample_regs_user)
        return !in.failed;

    /* A 32-bit program numbers its calls differently. */
    if (cursor_u64(&in) != PERF_SAMPLE_REGS_ABI_64)
        return false;
    for (size_t i = 0; i < COUNT_OF(sampled_registers); i++)
        if (attributes->sample_regs_user >> sampled_registers[i].perf_number & 1)
            register_set(&sample->registers, sampled_registers[i].id, cursor_u64(&in));
    sample->registers.interrupted = true;
    if (attributes->sample_stack_user)
        perf_record_read_stack(&in, sample);
    return !in.failed;
}
