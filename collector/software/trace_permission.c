#include "collector/software/trace_permission.h"

#include <errno.h>
#include <pthread.h>
#include <sys/ptrace.h>

#include "collector/procfs.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"

#define AS_ROOT "run prof as root (in a container, with --cap-add=SYS_PTRACE)"

enum {
    MAX_TRIES = 5
};

/* On a thread of its own, whose end lets the process go. A detach would have to stop it first. */
static void *try_to_seize(void *tid)
{
    return (void *)(intptr_t)(ptrace(PTRACE_SEIZE, *(pid_t *)tid, NULL, NULL) < 0 ? errno : 0);
}

static bool is_refused(pid_t tid)
{
    pthread_t thread;
    void *code = NULL;
    if (pthread_create(&thread, NULL, try_to_seize, &tid) == 0)
        pthread_join(thread, &code);
    return code && (intptr_t)code != ESRCH;
}

bool trace_permission_check(pid_t pid, struct error *error)
{
    /* The first thread may have ended, and another profiler may hold one for a moment. */
    CLEANUP(pid_list_deinit) struct pid_list tids = {0};
    procfs_list_threads(pid, &tids);
    for (size_t i = 0; tids.pids.count && i < MAX_TRIES; i++, sleep_ns(NS_PER_MS))
        if (!is_refused(tids.pids.items[i % tids.pids.count]))
            return true;
    return !tids.pids.count || trace_permission_explain(pid, error);
}

static bool explain_policy(pid_t pid, const char *deed, struct error *error)
{
    long scope = procfs_setting("kernel/yama/ptrace_scope", 0);
    struct process_stat stat = {0};
    procfs_read_stat(pid, &stat);
    if (scope >= 3) {
        error_set(error, "%s is refused: kernel.yama.ptrace_scope is %ld", deed, scope);
        return error_hint(error, "set kernel.yama.ptrace_scope=0 in /etc/sysctl.d, and reboot");
    }
    if (stat.code_address && !stat.stack_address) {
        error_set(error, "it is not dumpable, or has privileges that prof lacks");
        return error_hint(error, AS_ROOT);
    }
    if (scope == 0) {
        error_set(error, "%s is refused, by a seccomp filter or a security module", deed);
        return error_hint(error, AS_ROOT);
    }
    error_set(error, "%s is refused: kernel.yama.ptrace_scope is %ld", deed, scope);
    return error_hint(error, AS_ROOT ", or allow it with: sudo sysctl kernel.yama.ptrace_scope=0");
}

bool trace_permission_explain(pid_t pid, struct error *error)
{
    AUTO_FREE char *tracer = procfs_status_field(pid, "TracerPid");
    if (tracer && !text_equals(tracer, "0")) {
        error_set(error, "process %s traces it already", tracer);
        return error_hint(error, "detach that debugger or tracer first");
    }
    struct process_stat stat;
    if (procfs_read_stat(pid, &stat) && stat.stack_address && stat.stack_address <= UINT32_MAX) {
        error_set(error, "it is a 32-bit program");
        return error_hint(error, "build it for x86-64");
    }
    return explain_policy(pid, "ptrace", error);
}

bool trace_permission_explain_reading(pid_t pid, struct error *error)
{
    return explain_policy(pid, "process_vm_readv", error);
}
