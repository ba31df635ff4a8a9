#include "collector/perf/refusal.h"

#include <errno.h>
#include <sys/resource.h>

#include "collector/procfs.h"
#include "common/cleanup.h"

static bool is_under_seccomp(void)
{
    AUTO_FREE char *mode = procfs_status_field(getpid(), "Seccomp");
    return mode && mode[0] != '0';
}

static void explain_permission(int code, bool per_cpu, struct error *error)
{
    long paranoid = procfs_perf_paranoia(), needed = per_cpu ? 0 : 2;
    if (code == EPERM && is_under_seccomp()) {
        error_set(error, "perf_event is refused, most likely by this container's seccomp profile");
        error_hint(error, "start the container with --cap-add=SYS_ADMIN, or run prof on the host");
    } else if (paranoid > needed) {
        error_set(error, "%s is refused: kernel.perf_event_paranoid is %ld",
                  per_cpu ? "sampling whole CPUs" : "perf_event", paranoid);
        error_hint(error,
                   "run prof as root, or allow it with: sudo sysctl kernel.perf_event_paranoid=%ld",
                   needed);
    } else {
        error_set(error, "perf_event is refused: %s", strerror(code));
        error_hint(
            error,
            "run prof as root; a security module such as SELinux may have to allow perf_event too");
    }
}

bool perf_explain_refusal(int code, bool per_cpu, struct error *error)
{
    struct rlimit limit;
    if (code == EACCES || code == EPERM) {
        explain_permission(code, per_cpu, error);
    } else if (code == EMFILE && getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        error_set(error, "perf_event needs more file descriptors than the limit of %lu",
                  limit.rlim_cur);
        error_hint(error, "raise it with ulimit -n");
    } else {
        error_set(error, "perf_event is not available: %s", strerror(code));
        error_hint(error, "prof needs Linux 4.1 or later, built with CONFIG_PERF_EVENTS");
    }
    error->system_code = code;
    return false;
}
