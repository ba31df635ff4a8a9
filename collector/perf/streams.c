#include "collector/perf/streams.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>

#include "collector/perf/refusal.h"
#include "collector/procfs.h"
#include "common/cleanup.h"
#include "common/clock.h"

/* A ring should last through a pause of ours this long. */
#define RING_TIME_NS (250 * NS_PER_MS)

enum {
    MIN_RING_SIZE = 128 << 10,
    MAX_RING_SIZE = 16 << 20,
    MAX_EVENT_RING_SIZE = 32 << 20,
    MAX_ALL_RINGS_SIZE = 256 << 20,
    RECORD_OVERHEAD = 512,
    PERIOD_DETUNING = 97,
    SWITCH_PERIOD = 101,
    /* What every PMU can count at once. A group that needs more would never run. */
    MAX_GROUP_SIZE = 4,
    FORMAT_LOST = 1 << 4, /* PERF_FORMAT_LOST, from Linux 6.0 */
};

static bool is_sampled_cpu(const struct perf_streams *streams, int cpu)
{
    const cpu_set_t *cpus = streams->options.cpus;
    return !cpus || (cpu < CPU_SETSIZE && CPU_ISSET(cpu, cpus));
}

static int open_event(const struct perf_streams *streams, struct perf_event_attr attributes,
                      pid_t tid, int cpu, int group_fd)
{
    /* A CPU that is not sampled must still report its forks and mappings. */
    if (!is_sampled_cpu(streams, cpu)) {
        attributes.type = PERF_TYPE_SOFTWARE;
        attributes.config = PERF_COUNT_SW_DUMMY;
    }
    bool is_cgroup = streams->options.scope == PERF_CGROUP;
    return (int)syscall(SYS_perf_event_open, &attributes,
                        is_cgroup ? streams->options.cgroup_fd : tid, cpu, group_fd,
                        PERF_FLAG_FD_CLOEXEC | (is_cgroup ? PERF_FLAG_PID_CGROUP : 0));
}

static bool refuse(const struct perf_streams *streams, int code, struct error *error)
{
    return perf_explain_refusal(code, streams->options.scope == PERF_PER_CPU, error);
}

static void close_cpus(struct perf_streams *streams)
{
    array_for_each(stream, &streams->cpus) {
        perf_ring_deinit(&stream->ring);
        array_for_each(fd, &stream->fds)
            close(*fd);
        array_deinit(&stream->fds);
        map_deinit(&stream->reader.events);
    }
    array_deinit(&streams->cpus);
}

/* Gives up, one by one, what this kernel or this user cannot have. */
static int open_best_clock(struct perf_streams *streams, pid_t tid, int cpu)
{
    struct perf_event_attr *attributes = &streams->clock;
    for (;;) {
        int fd = open_event(streams, *attributes, tid, cpu, -1);
        if (fd >= 0 || streams->cpus.count > 0)
            return fd;
        if (errno == EINVAL && attributes->read_format & FORMAT_LOST)
            attributes->read_format &= ~FORMAT_LOST;
        else if (errno == EACCES && !attributes->exclude_kernel)
            attributes->exclude_kernel = attributes->exclude_callchain_kernel = 1;
        else
            return -1;
    }
}

static bool open_first_clocks(struct perf_streams *streams, pid_t tid, struct error *error)
{
    int code = ENODEV;
    for (int cpu = 0, count = get_nprocs_conf(); cpu < count; cpu++) {
        int fd = open_best_clock(streams, tid, cpu);
        if (fd < 0 && (code = errno) != ENODEV)
            return refuse(streams, code, error);
        if (fd < 0)
            continue; /* the CPU is offline */
        struct cpu_stream stream = {
            .reader = {.cpu = cpu, .period_ns = streams->clock.sample_period}};
        array_push(&stream.fds, fd);
        array_push(&streams->cpus, stream);
    }
    return streams->cpus.count > 0 || refuse(streams, code, error);
}

size_t perf_streams_record_size(const struct perf_streams *streams)
{
    return streams->clock.sample_stack_user + RECORD_OVERHEAD;
}

static bool try_rings(struct perf_streams *streams)
{
    array_for_each(stream, &streams->cpus)
        perf_ring_deinit(&stream->ring);
    array_for_each(stream, &streams->cpus)
        if (!perf_ring_init(&stream->ring, stream->fds.items[0], streams->ring_size))
            return false;
    return true;
}

/* Rings are locked memory, of which an ordinary user may have little. */
static bool map_rings(struct perf_streams *streams, struct error *error)
{
    size_t wanted = RING_TIME_NS / streams->clock.sample_period * perf_streams_record_size(streams);
    size_t limit = streams->options.events.count ? MAX_EVENT_RING_SIZE : MAX_RING_SIZE;
    /* How often switches and other events come is up to the target. */
    if (streams->options.events.count || streams->options.reports_switches)
        wanted = limit;
    limit = MIN(limit, MAX_ALL_RINGS_SIZE / MAX(streams->cpus.count, 1));
    for (streams->ring_size = 512 << 10;
         streams->ring_size < wanted && 2 * streams->ring_size <= limit;)
        streams->ring_size *= 2;
    for (; streams->ring_size >= MIN_RING_SIZE; streams->ring_size /= 2)
        if (try_rings(streams))
            return true;
    struct rlimit locked = {0};
    getrlimit(RLIMIT_MEMLOCK, &locked);
    error_system(error,
                 "no room for the sample buffers within kernel.perf_event_mlock_kb (%ld KB a CPU, "
                 "for all of a user's "
                 "profilers) and the limit on locked memory (%lu KB)",
                 procfs_setting("kernel/perf_event_mlock_kb", 0), locked.rlim_cur >> 10);
    return error_hint(error, "end another profiler, or raise the limit with ulimit -l");
}

static bool join_ring(struct cpu_stream *stream, int fd)
{
    if (fd < 0)
        return false;
    array_push(&stream->fds, fd);
    return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, stream->fds.items[0]) == 0;
}

static struct perf_event_attr event_attributes(const struct perf_streams *streams,
                                               const struct sampled_event *sampled)
{
    const struct perf_event *event = sampled->event;
    struct perf_event_attr attributes = streams->clock;
    attributes.type = event->selector.type;
    attributes.config = event->selector.config;
    attributes.config1 = event->selector.config1;
    attributes.config2 = event->selector.config2;
    attributes.exclude_user = event->selector.exclude_user;
    attributes.exclude_kernel |= event->selector.exclude_kernel;
    attributes.sample_period = event->period;
    attributes.context_switch = sampled->is_for_waits;
    attributes.disabled |= sampled->is_for_waits && streams->switches_are_off;
    /* Many PMUs refuse it, and the rest is the clock's to report. */
    attributes.exclude_idle = 0;
    attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = attributes.task =
        0;
    return attributes;
}

static bool join_event(struct cpu_stream *stream, struct sampled_event *sampled, int fd)
{
    uint64_t id;
    if (!join_ring(stream, fd) || ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0)
        return false;
    map_put(&stream->reader.events, id, sampled);
    if (sampled->is_for_waits)
        stream->switch_event_id = id;
    return true;
}

/* Neighbours form groups, which count at the same moments, so that their ratios hold. */
static bool add_events(struct perf_streams *streams, struct cpu_stream *stream, pid_t tid)
{
    int cpu = (int)stream->reader.cpu, group_fd = -1, group_size = 0;
    bool group_needs_counters = false;
    array_for_each(sampled, &streams->events) {
        const struct perf_event *event = sampled->event;
        struct perf_event_attr attributes = event_attributes(streams, sampled);
        bool may_join = group_size && group_size < MAX_GROUP_SIZE && !event->starts_group &&
                        group_needs_counters == perf_event_needs_counter(event);
        int fd = may_join ? open_event(streams, attributes, tid, cpu, group_fd) : -1;
        if (fd < 0) {
            group_fd = fd = open_event(streams, attributes, tid, cpu, -1);
            group_size = 0;
            group_needs_counters = perf_event_needs_counter(event);
        }
        group_size++;
        if (!join_event(stream, sampled, fd))
            return false;
    }
    return true;
}

/* Keeps whole sets only, when a thread ends while it is being added. */
static void drop_partial_set(const struct perf_streams *streams, struct cpu_stream *stream)
{
    while (stream->fds.count % (streams->events.count + 1))
        close(stream->fds.items[--stream->fds.count]);
}

/*
 * An event of their own reports the switches, so that it can be turned off. Very short waits are
 * over before they can be looked at, so where it may, it has the stacks of a few copied.
 */
static void add_switch_event(struct perf_streams *streams)
{
    static const struct perf_event sampling = {
        .selector = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CONTEXT_SWITCHES},
        .period = SWITCH_PERIOD,
        .factor = 1,
        .starts_group = true,
    };
    static const struct perf_event reporting = {
        .selector = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY},
        .starts_group = true,
    };
    if (streams->options.reports_switches && streams->events.count == streams->options.events.count)
        array_push(&streams->events,
                   (struct sampled_event){streams->clock.exclude_kernel ? &reporting : &sampling,
                                          streams->events.count + 1, 1, true});
}

/*
 * Even when disabled, it costs every switch on the machine a little. Unlike an inherited event, a
 * CPU's can be closed and had again. Its id is kept until then, for the samples still in the ring.
 */
static bool set_switch_event_of_cpu(struct perf_streams *streams, struct cpu_stream *stream)
{
    struct sampled_event *sampled = &streams->events.items[streams->events.count - 1];
    if (stream->fds.count > streams->events.count) {
        stream->lost_by_closed += perf_streams_read(streams, stream, sampled->number).lost;
        close(stream->fds.items[--stream->fds.count]);
    }
    if (streams->switches_are_off)
        return true;
    map_remove(&stream->reader.events, stream->switch_event_id);
    return join_event(
        stream, sampled,
        open_event(streams, event_attributes(streams, sampled), -1, (int)stream->reader.cpu, -1));
}

static bool set_switch_events(struct perf_streams *streams, bool is_on)
{
    size_t set_size = streams->events.count + 1;
    streams->switches_are_off = !is_on;
    array_for_each(stream, &streams->cpus) {
        if (streams->options.scope == PERF_PER_CPU) {
            if (!set_switch_event_of_cpu(streams, stream))
                return false;
            continue;
        }
        for (size_t i = set_size - 1; i < stream->fds.count; i += set_size)
            ioctl(stream->fds.items[i], is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    }
    return true;
}

bool perf_streams_report_switches(struct perf_streams *streams, bool is_on)
{
    if (streams->switches_are_off != is_on || set_switch_events(streams, is_on))
        return true;
    set_switch_events(streams, false);
    return false;
}

static bool add_thread(void *context, pid_t tid, struct error *error)
{
    struct perf_streams *streams = context;
    bool is_first = streams->cpus.count == 0;
    bool is_added =
        !is_first || (open_first_clocks(streams, tid, error) && map_rings(streams, error));
    if (is_first && is_added)
        add_switch_event(streams);
    for (size_t i = 0; is_added && i < streams->cpus.count; i++) {
        struct cpu_stream *stream = &streams->cpus.items[i];
        int cpu = (int)stream->reader.cpu;
        if ((is_first || join_ring(stream, open_event(streams, streams->clock, tid, cpu, -1))) &&
            add_events(streams, stream, tid))
            continue;
        is_added = refuse(streams, errno, error);
        drop_partial_set(streams, stream);
    }
    if (is_first && !is_added)
        close_cpus(streams);
    return is_added;
}

bool perf_streams_add_process(struct perf_streams *streams, pid_t pid, struct error *error)
{
    struct thread_adder adder = {add_thread, .context = streams};
    if (!stragglers_add_process(&streams->stragglers, pid, &adder, error)) {
        if (error->system_code == EMFILE)
            error_hint(error,
                       "%zu threads on %d CPUs need one each; raise the limit with ulimit -n, "
                       "or as root use -knob per-cpu=true",
                       adder.listed, get_nprocs());
        return false;
    }
    return streams->cpus.count > 0 || error_set(error, "process %d has ended", pid);
}

void perf_streams_add_stragglers(struct perf_streams *streams, struct tracker *tracker)
{
    stragglers_check(&streams->stragglers, &(struct thread_adder){add_thread, .context = streams},
                     tracker);
}

bool perf_streams_init(struct perf_streams *streams, const struct perf_options *options,
                       struct error *error)
{
    *streams = (struct perf_streams){.options = *options};
    array_for_each(event, &options->events) {
        struct sampled_event sampled = {event, streams->events.count + 1, .scale = 1};
        array_push(&streams->events, sampled);
    }
    streams->clock = (struct perf_event_attr){
        .size = PERF_ATTR_SIZE_VER5,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        /* A CPU's timer runs in wall time, and in step with the scheduler's tick it would be
           biased. */
        .sample_period =
            options->period_ns +
            (options->scope == PERF_PER_CPU ? options->period_ns / PERIOD_DETUNING : 0),
        .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING | FORMAT_LOST,
        .inherit = options->scope == PERF_AT_EXEC || options->scope == PERF_RUNNING,
        .disabled = options->scope == PERF_AT_EXEC,
        .enable_on_exec = options->scope == PERF_AT_EXEC,
        .exclude_idle = 1,
    };
    perf_records_configure(&streams->clock, options->whole_stacks);
    if (options->scope == PERF_RUNNING)
        return perf_streams_add_process(streams, options->pid, error);
    return add_thread(streams, options->scope == PERF_PER_CPU ? -1 : options->pid, error);
}

void perf_streams_deinit(struct perf_streams *streams)
{
    close_cpus(streams);
    array_deinit(&streams->events);
    stragglers_deinit(&streams->stragglers);
}

struct perf_totals perf_streams_read(const struct perf_streams *streams,
                                     const struct cpu_stream *stream, uint32_t number)
{
    struct perf_totals sum = {0};
    for (size_t i = number; i < stream->fds.count; i += streams->events.count + 1) {
        struct {
            uint64_t count;
            struct perf_totals totals;
        } values = {0};
        if (read(stream->fds.items[i], &values, sizeof(values)) < 0)
            continue;
        sum.running_ns += values.totals.running_ns;
        sum.lost += values.totals.lost;
    }
    return sum;
}
