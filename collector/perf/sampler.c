#include "collector/perf/sampler.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>

#include "collector/perf/records.h"
#include "collector/perf/refusal.h"
#include "collector/procfs.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "result/vocabulary.h"

/* A ring should last through a pause of ours this long. */
#define RING_TIME_NS (250 * NS_PER_MS)

enum {
    MIN_RING_SIZE = 128 << 10,
    MAX_RING_SIZE = 8 << 20,
    MAX_ALL_RINGS_SIZE = 256 << 20,
    RECORD_OVERHEAD = 512,
    PERIOD_DETUNING = 97,
    MAX_ATTACH_PASSES = 4,
    FORMAT_LOST = 1 << 4, /* PERF_FORMAT_LOST, from Linux 6.0 */
};

struct cpu_stream {
    int ring_fd; /* the first of `fds` */
    ARRAY(int) fds;
    struct perf_ring ring;
    struct record_reader reader;
};

struct perf_sampler {
    struct source source;
    struct perf_event_attr attributes;
    struct perf_options options;
    ARRAY(struct cpu_stream) streams;
    size_t ring_size;
    uint64_t scratch[MAX_RECORD_SIZE / sizeof(uint64_t)];
};

static int open_event(const struct perf_sampler *sampler, pid_t tid, int cpu)
{
    struct perf_event_attr attributes = sampler->attributes;
    /* A CPU that is not sampled must still report its forks and mappings. */
    if (sampler->options.cpus && (cpu >= CPU_SETSIZE || !CPU_ISSET(cpu, sampler->options.cpus)))
        attributes.config = PERF_COUNT_SW_DUMMY;
    return (int)syscall(SYS_perf_event_open, &attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool refuse(const struct perf_sampler *sampler, int code, struct error *error)
{
    return perf_explain_refusal(code, sampler->options.scope == PERF_PER_CPU, error);
}

static void close_streams(struct perf_sampler *sampler)
{
    array_for_each(stream, &sampler->streams) {
        perf_ring_deinit(&stream->ring);
        array_for_each(fd, &stream->fds)
            close(*fd);
        array_deinit(&stream->fds);
    }
    array_deinit(&sampler->streams);
}

/* Gives up, one by one, what this kernel or this user cannot have. */
static int open_best_event(struct perf_sampler *sampler, pid_t tid, int cpu)
{
    struct perf_event_attr *attributes = &sampler->attributes;
    for (;;) {
        int fd = open_event(sampler, tid, cpu);
        if (fd >= 0 || sampler->streams.count > 0)
            return fd;
        if (errno == EINVAL && attributes->read_format)
            attributes->read_format = 0;
        else if (errno == EACCES && !attributes->exclude_kernel)
            attributes->exclude_kernel = attributes->exclude_callchain_kernel = 1;
        else
            return -1;
    }
}

static bool open_events(struct perf_sampler *sampler, pid_t tid, struct error *error)
{
    int code = ENODEV;
    for (int cpu = 0, count = get_nprocs_conf(); cpu < count; cpu++) {
        int fd = open_best_event(sampler, tid, cpu);
        if (fd < 0 && (code = errno) != ENODEV)
            return refuse(sampler, code, error);
        if (fd < 0)
            continue; /* the CPU is offline */
        struct cpu_stream stream = {
            .ring_fd = fd, .reader = {.cpu = cpu, .period_ns = sampler->attributes.sample_period}};
        array_push(&stream.fds, fd);
        array_push(&sampler->streams, stream);
    }
    return sampler->streams.count > 0 || refuse(sampler, code, error);
}

static size_t record_size(const struct perf_sampler *sampler)
{
    return sampler->attributes.sample_stack_user + RECORD_OVERHEAD;
}

static bool try_rings(struct perf_sampler *sampler)
{
    array_for_each(stream, &sampler->streams)
        perf_ring_deinit(&stream->ring);
    array_for_each(stream, &sampler->streams)
        if (!perf_ring_init(&stream->ring, stream->ring_fd, sampler->ring_size))
            return false;
    return true;
}

/* Rings are locked memory, of which an ordinary user may have little. */
static bool map_rings(struct perf_sampler *sampler, struct error *error)
{
    size_t wanted = RING_TIME_NS / sampler->attributes.sample_period * record_size(sampler);
    size_t limit = MIN((size_t)MAX_RING_SIZE, MAX_ALL_RINGS_SIZE / MAX(sampler->streams.count, 1));
    for (sampler->ring_size = 512 << 10;
         sampler->ring_size < wanted && 2 * sampler->ring_size <= limit;)
        sampler->ring_size *= 2;
    for (; sampler->ring_size >= MIN_RING_SIZE; sampler->ring_size /= 2)
        if (try_rings(sampler))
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

static bool add_thread(struct perf_sampler *sampler, pid_t tid, struct error *error)
{
    if (sampler->streams.count == 0) {
        if (open_events(sampler, tid, error))
            return map_rings(sampler, error);
        close_streams(sampler);
        return false;
    }
    array_for_each(stream, &sampler->streams) {
        int fd = open_event(sampler, tid, (int)stream->reader.cpu);
        if (fd >= 0)
            array_push(&stream->fds, fd);
        if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, stream->ring_fd) < 0)
            return refuse(sampler, errno, error);
    }
    return true;
}

/*
 * A thread that is born meanwhile inherits its events only if its parent had them, so we look
 * again. One that gets them both ways is counted once, by the tracker.
 */
static bool add_running_threads(struct perf_sampler *sampler, pid_t pid, struct error *error)
{
    CLEANUP(map_deinit) struct map seen = {0};
    CLEANUP(pid_list_deinit) struct pid_list tids = {0};
    for (size_t pass = 0, seen_before = SIZE_MAX;
         pass < MAX_ATTACH_PASSES && seen.count != seen_before; pass++) {
        seen_before = seen.count;
        procfs_list_threads(pid, &tids);
        array_for_each(tid, &tids.pids) {
            if (map_put(&seen, *tid, sampler) || add_thread(sampler, *tid, error) ||
                error->system_code == ESRCH)
                continue;
            if (error->system_code == EMFILE)
                error_hint(error,
                           "%zu threads on %d CPUs need one each; raise the limit with ulimit -n, "
                           "or as root use -knob per-cpu=true",
                           tids.pids.count, get_nprocs());
            return false;
        }
    }
    return sampler->streams.count > 0 || error_set(error, "process %d has ended", pid);
}

static void destroy(struct source *source)
{
    struct perf_sampler *sampler = (struct perf_sampler *)source;
    close_streams(sampler);
    free(sampler);
}

static void stop(struct source *source)
{
    struct perf_sampler *sampler = (struct perf_sampler *)source;
    array_for_each(stream, &sampler->streams)
        array_for_each(fd, &stream->fds)
            ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
}

/* The kernel reports a loss along with the next record, and there may be none. */
static void report_last_losses(struct perf_sampler *sampler, struct tracker *tracker,
                               uint64_t now_ns)
{
    array_for_each(stream, &sampler->streams) {
        uint64_t lost = 0, counts[2];
        array_for_each(fd, &stream->fds)
            if (sampler->attributes.read_format &&
                read(*fd, counts, sizeof(counts)) == sizeof(counts))
                lost += counts[1];
        if (lost > stream->reader.lost)
            tracker_on_loss(tracker, now_ns, COUNT_LOST_RING, lost - stream->reader.lost);
    }
}

/*
 * Merges the rings by time. The clock was read before the rings: whatever a record until then
 * depends on, such as the mapping of its code on another CPU, is then sure to be in them too.
 */
static void drain(struct source *source, struct tracker *tracker, uint64_t now_ns, bool is_last)
{
    struct perf_sampler *sampler = (struct perf_sampler *)source;
    array_for_each(stream, &sampler->streams)
        perf_ring_refresh(&stream->ring);
    for (;;) {
        struct cpu_stream *earliest = NULL;
        uint64_t earliest_ns = is_last ? UINT64_MAX : now_ns;
        array_for_each(stream, &sampler->streams) {
            uint64_t time_ns =
                perf_ring_is_empty(&stream->ring) ? UINT64_MAX : perf_record_time_ns(&stream->ring);
            if (time_ns < earliest_ns)
                earliest = stream, earliest_ns = time_ns;
        }
        if (!earliest)
            break;
        perf_record_report(&earliest->reader, perf_ring_record(&earliest->ring, sampler->scratch),
                           earliest_ns, tracker);
        perf_ring_advance(&earliest->ring);
    }
    if (is_last)
        report_last_losses(sampler, tracker, now_ns);
}

static uint64_t patience_ns(const struct source *source)
{
    const struct perf_sampler *sampler = (const struct perf_sampler *)source;
    return sampler->ring_size * sampler->attributes.sample_period / record_size(sampler) / 4;
}

static void describe(const struct source *source, struct recorder *recorder)
{
    const struct perf_sampler *sampler = (const struct perf_sampler *)source;
    if (!sampler->attributes.exclude_kernel)
        return;
    AUTO_FREE char *reason = string_format("kernel.perf_event_paranoid is %ld",
                                           procfs_setting("kernel/perf_event_paranoid", 2));
    recorder_add_fact(recorder, WHOLE_COLLECTION, FACT_KERNEL_HIDDEN, reason);
}

static const struct source_type perf_sampler_type = {drain, destroy, patience_ns, stop, describe};

struct source *perf_sampler_create(const struct perf_options *options, struct error *error)
{
    struct perf_sampler *sampler = NEW(struct perf_sampler);
    sampler->source.type = &perf_sampler_type;
    sampler->options = *options;
    sampler->attributes = (struct perf_event_attr){
        .size = PERF_ATTR_SIZE_VER5,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        /* A CPU's timer runs in wall time, and in step with the scheduler's tick it would be
           biased. */
        .sample_period =
            options->period_ns +
            (options->scope == PERF_PER_CPU ? options->period_ns / PERIOD_DETUNING : 0),
        .read_format = FORMAT_LOST,
        .inherit = options->scope != PERF_PER_CPU,
        .disabled = options->scope == PERF_AT_EXEC,
        .enable_on_exec = options->scope == PERF_AT_EXEC,
        .exclude_idle = 1,
    };
    perf_records_configure(&sampler->attributes, options->whole_stacks);
    if (options->scope == PERF_RUNNING
            ? !add_running_threads(sampler, options->pid, error)
            : !add_thread(sampler, options->scope == PERF_PER_CPU ? -1 : options->pid, error)) {
        destroy(&sampler->source);
        return NULL;
    }
    return &sampler->source;
}
