#include <errno.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "collector/doctor.h"
#include "collector/perf/refusal.h"
#include "collector/perf/ring.h"
#include "collector/procfs.h"
#include "common/cleanup.h"
#include "common/clock.h"

enum {
    AMPLE_RING_SIZE = 4 << 20,
    LEAST_RING_SIZE = 128 << 10,
    ALL_RINGS_SIZE = 256 << 20,
    SYMBOLS_TRIED = 10000,
};

/* The event is never enabled. */
static int open_event(pid_t pid, int cpu, bool with_kernel)
{
    struct perf_event_attr attributes = {.size = sizeof(attributes),
                                         .type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_CPU_CLOCK,
                                         .sample_period = NS_PER_S,
                                         .disabled = 1,
                                         .exclude_kernel = !with_kernel,
                                         .exclude_hv = 1};
    return (int)syscall(SYS_perf_event_open, &attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

/* 0, or the errno. */
static int try_event(pid_t pid, int cpu, bool with_kernel)
{
    AUTO_CLOSE int fd = open_event(pid, cpu, with_kernel);
    return fd < 0 ? errno : 0;
}

static void add_refusal(struct findings *findings, const char *topic, int code, bool per_cpu)
{
    struct error error = {0};
    perf_explain_refusal(code, per_cpu, &error);
    findings_add(findings, topic, VERDICT_NO, error.hint, "%s", error.message);
}

/* The first symbols may be per-CPU offsets, which are 0 for everyone. */
static bool sees_kernel_addresses(void)
{
    CLEANUP(fclosep) FILE *symbols = fopen("/proc/kallsyms", "re");
    char line[1024];
    for (int i = 0; symbols && i < SYMBOLS_TRIED && fgets(line, sizeof(line), symbols); i++)
        if (strtoull(line, NULL, 16) != 0)
            return true;
    return false;
}

static void examine_kernel_frames(struct findings *findings)
{
    static const char topic[] = "Kernel frames";
    long restriction = procfs_setting("kernel/kptr_restrict", 0);
    if (try_event(0, -1, true) != 0)
        findings_add(findings, topic, VERDICT_NO,
                     restriction ? "sudo sysctl kernel.perf_event_paranoid=1 kernel.kptr_restrict=0"
                                 : "sudo sysctl kernel.perf_event_paranoid=1",
                     "kernel time is counted but not sampled: kernel.perf_event_paranoid is %ld",
                     procfs_perf_paranoia());
    else if (!sees_kernel_addresses())
        findings_add(
            findings, topic, VERDICT_LIMITED,
            restriction ? "sudo sysctl kernel.kptr_restrict=0"
                        : "prof needs CAP_SYSLOG; in a container, add --cap-add=SYSLOG",
            "without names: /proc/kallsyms gives no addresses, and kernel.kptr_restrict is "
            "%ld",
            restriction);
    else
        findings_add(findings, topic, VERDICT_YES, NULL, "with names; kernel.kptr_restrict is %ld",
                     restriction);
}

static bool rings_fit(size_t count, size_t size)
{
    AUTO_FREE struct perf_ring *rings = alloc_zeroed(count, sizeof(*rings));
    bool fit = true;
    for (size_t i = 0; fit && i < count; i++) {
        AUTO_CLOSE int fd = open_event(0, -1, false);
        fit = fd >= 0 && perf_ring_init(&rings[i], fd, size);
    }
    for (size_t i = 0; i < count; i++)
        perf_ring_deinit(&rings[i]);
    return fit;
}

static void examine_locked_memory(struct findings *findings)
{
    size_t cpus = sysconf(_SC_NPROCESSORS_ONLN), ample = AMPLE_RING_SIZE;
    while (ample > LEAST_RING_SIZE && ample * cpus > ALL_RINGS_SIZE)
        ample /= 2;
    size_t size = ample;
    while (size >= LEAST_RING_SIZE && !rings_fit(cpus, size))
        size /= 2;
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    AUTO_FREE char *remedy =
        string_format("ulimit -l %zu, or: sudo sysctl kernel.perf_event_mlock_kb=%zu",
                      cpus * (ample / 1024 + 4), ample / 1024 + 4);
    if (size == ample)
        findings_add(findings, "Locked memory", VERDICT_YES, NULL, "buffers of %zu KB for each CPU",
                     size / 1024);
    else if (size >= LEAST_RING_SIZE)
        findings_add(findings, "Locked memory", VERDICT_LIMITED, remedy,
                     "buffers of %zu KB for each CPU may lose samples: ulimit -l is %lu",
                     size / 1024, limit.rlim_cur / 1024);
    else
        findings_add(findings, "Locked memory", VERDICT_NO, remedy,
                     "none is left for sample buffers: ulimit -l is %lu", limit.rlim_cur / 1024);
}

void doctor_examine_perf_event(struct findings *findings)
{
    int code = try_event(0, -1, false);
    if (code != 0) {
        struct error why = {0};
        perf_explain_refusal(code, false, &why);
        findings_add(findings, "Sampling", VERDICT_LIMITED, why.hint,
                     "by signals or ptrace, without kernel frames: %s", why.message);
        add_refusal(findings, "Whole system", code, true);
        return;
    }
    findings_add(findings, "Sampling", VERDICT_YES, NULL,
                 "by perf_event; kernel.perf_event_paranoid is %ld", procfs_perf_paranoia());
    examine_kernel_frames(findings);
    if ((code = try_event(-1, MAX(sched_getcpu(), 0), false)) != 0)
        add_refusal(findings, "Whole system", code, true);
    else
        findings_add(findings, "Whole system", VERDICT_YES, NULL,
                     "-analyze-system and -knob per-cpu=true");
    examine_locked_memory(findings);
}
