#include "collector/waits/reason.h"

#include <inttypes.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/syscall.h>

#include "collector/unwind/runtime_mode.h"
#include "collector/waits/patterns.h"
#include "common/cleanup.h"
#include "common/text.h"
#include "result/jvm_threads.h"

enum {
    /* Further from the leaf, a function says nothing about the wait. */
    MAX_TELLING_FRAMES = 12,
    CONTENDED_MUTEX = 2, /* what glibc's waiters expect in the futex word */
    CONTENDED_GOMP_LOCK = -1,
};

/* Older headers lack these. */
enum {
    CALL_OPENAT2 = 437,
    CALL_EPOLL_PWAIT2 = 441,
};

/* Their first argument is a file descriptor. */
static const long descriptor_calls[] = {
    SYS_read,          SYS_write,     SYS_pread64,    SYS_pwrite64,    SYS_readv,
    SYS_writev,        SYS_preadv,    SYS_pwritev,    SYS_preadv2,     SYS_pwritev2,
    SYS_recvfrom,      SYS_recvmsg,   SYS_recvmmsg,   SYS_sendto,      SYS_sendmsg,
    SYS_sendmmsg,      SYS_accept,    SYS_accept4,    SYS_connect,     SYS_sendfile,
    SYS_splice,        SYS_fsync,     SYS_fdatasync,  SYS_syncfs,      SYS_sync_file_range,
    SYS_fallocate,     SYS_ftruncate, SYS_getdents64, SYS_ioctl,       SYS_copy_file_range,
    SYS_flock,         SYS_fcntl,     SYS_epoll_wait, SYS_epoll_pwait, SYS_io_uring_enter,
    CALL_EPOLL_PWAIT2,
};

static const long other_io_calls[] = {
    SYS_open,      SYS_openat,       SYS_close,         SYS_stat,     SYS_newfstatat,
    SYS_statx,     SYS_unlink,       SYS_unlinkat,      SYS_rename,   SYS_renameat,
    SYS_renameat2, SYS_mkdir,        SYS_mkdirat,       SYS_sync,     SYS_msync,
    SYS_io_submit, SYS_io_getevents, SYS_io_pgetevents, CALL_OPENAT2,
};

static bool is_among(long number, const long *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (numbers[i] == number)
            return true;
    return false;
}

static bool is_poll(const struct blocked_call *call)
{
    return call->number == SYS_poll || call->number == SYS_ppoll;
}

int wait_descriptor(const struct blocked_call *call, struct target_memory *memory)
{
    struct pollfd only;
    if (is_poll(call) && (unsigned)call->arguments[1] == 1 &&
        target_read_now(memory, call->arguments[0], &only, sizeof(only)) == sizeof(only))
        return only.fd;
    return is_among(call->number, descriptor_calls, COUNT_OF(descriptor_calls))
               ? (int)call->arguments[0]
               : -1;
}

bool thread_is_jvms_own(const struct process *process, const struct thread *thread)
{
    enum thread_kind kind = process->jvm.library_address && thread->name
                                ? jvm_thread_kind(thread->name)
                                : THREAD_APPLICATION;
    return kind != THREAD_APPLICATION && !(kind == THREAD_GC && thread->runs_java);
}

static bool is_in(const struct frame *frame, const char *library_prefix)
{
    return frame->kind == FRAME_NATIVE &&
           text_starts_with(path_base_name(frame->binary->path), library_prefix);
}

static bool passes_through(const struct frame_list *stack, const char *library_prefix)
{
    array_for_each(frame, &stack->frames)
        if (is_in(frame, library_prefix))
            return true;
    return false;
}

static bool is_finished(const struct frame_list *stack)
{
    const struct frame *root = &stack->frames.items[stack->frames.count - 1];
    return root->kind != FRAME_NAMED || root->name->kind != KIND_MARKER;
}

/* Also the launcher's thread, and `main`'s once it only waits for the others. */
static bool is_jvm_housekeeping(const struct wait_evidence *evidence)
{
    const struct frame_list *stack = evidence->stack;
    return thread_is_jvms_own(evidence->process, evidence->thread) ||
           (evidence->process->jvm.library_address && !stack_has_java_frame(stack) &&
            is_finished(stack) &&
            (passes_through(stack, "libjvm.") || passes_through(stack, "libjli.")));
}

/* Idleness wins, since a pool's thread may be waiting for the lock of its empty queue. */
static const struct wait_pattern *find_java_pattern(const struct frame_list *stack)
{
    const struct wait_pattern *found = NULL;
    array_for_each(frame, &stack->frames) {
        if (frame->kind != FRAME_NAMED || frame->name->kind != KIND_JAVA)
            continue;
        const struct wait_pattern *pattern = pattern_of_java_method(frame->name->name);
        if (pattern && (!found || pattern->kind == WAIT_IDLE))
            found = pattern;
        if (!java_method_is_plumbing(frame->name->name))
            break;
    }
    return found;
}

static bool is_parked(const struct frame_list *stack)
{
    array_for_each(frame, &stack->frames)
        if (frame->kind == FRAME_NAMED && frame->name->kind == KIND_JAVA)
            return text_ends_with(frame->name->name, "Unsafe.park");
    return false;
}

/* The JVM builds its waits on pthread's, which say nothing; its innermost function decides. */
static const struct wait_pattern *find_native_pattern(const struct wait_evidence *evidence,
                                                      bool *is_in_jvm)
{
    const struct wait_pattern *found = NULL;
    const struct frame *frames = evidence->stack->frames.items;
    size_t count = MIN(evidence->stack->frames.count, (size_t)MAX_TELLING_FRAMES);
    for (size_t i = 0; i < count && frames[i].kind == FRAME_NATIVE; i++) {
        if (is_in(&frames[i], "libjvm.") && !*is_in_jvm) {
            *is_in_jvm = true;
            found = NULL;
        }
        /* Reading the symbols of a large program would only take time. */
        if (frames[i].binary != frames[0].binary && !is_in(&frames[i], "libjvm.") &&
            !strstr(path_base_name(frames[i].binary->path), "omp"))
            continue;
        const struct wait_pattern *pattern = pattern_of_symbol(
            binary_symbols_function(evidence->symbols, frames[i].binary, frames[i].address));
        if (pattern && !(found && *is_in_jvm))
            found = pattern;
    }
    return found;
}

static struct wait_reason reason(enum wait_kind kind, const char *object)
{
    return (struct wait_reason){kind, object && *object ? string_copy(object) : NULL};
}

/* A lock parks its waiters for an inner object, which means nothing to its user. */
static struct wait_reason reason_of_park(const struct wait_evidence *evidence,
                                         const struct wait_pattern *pattern)
{
    const struct blocker *blocker = evidence->blocker;
    bool has_timeout = evidence->call->arguments[3] != 0;
    if (pattern)
        return reason(pattern->kind, pattern->label);
    if (blocker->kind != BLOCKER_PARK)
        return reason(blocker->java_sp && has_timeout ? WAIT_SLEEP : WAIT_OTHER, NULL);
    if (text_ends_with(blocker->name, "$ConditionObject"))
        return reason(WAIT_OTHER, "java.util.concurrent.locks.Condition");
    struct wait_reason parked = reason(WAIT_OTHER, blocker->name);
    if (parked.object && text_starts_with(parked.object, "java.util.concurrent."))
        *strchrnul(parked.object, '$') = '\0';
    return parked;
}

static struct wait_reason reason_at_futex(const struct wait_evidence *evidence, enum wait_kind kind,
                                          const char *label)
{
    uint64_t address = evidence->call->arguments[0];
    AUTO_FREE char *variable =
        binary_symbols_variable(evidence->symbols, &evidence->process->space, address);
    return (struct wait_reason){kind, variable ? string_format("%s %s", label, variable)
                                               : string_format("%s 0x%" PRIx64, label, address)};
}

static bool is_pool_of_gomp(const struct frame_list *stack)
{
    array_for_each(frame, &stack->frames)
        if (!is_in(frame, "libgomp") && !is_in(frame, "libc.") && !is_in(frame, "libpthread"))
            return false;
    return true;
}

/* Stripped libraries and tail calls hide the telling functions, but not the futex's arguments. */
static struct wait_reason reason_of_futex(const struct wait_evidence *evidence,
                                          const struct wait_pattern *pattern)
{
    int operation = (int)evidence->call->arguments[1] & FUTEX_CMD_MASK;
    int expected = (int)evidence->call->arguments[2];
    if (is_in(evidence->stack->frames.items, "libgomp"))
        return expected == CONTENDED_GOMP_LOCK ? reason_at_futex(evidence, WAIT_LOCK, "OpenMP lock")
               : is_pool_of_gomp(evidence->stack) ? reason(WAIT_IDLE, NULL)
                                                  : reason(WAIT_LOCK, "OpenMP barrier");
    if (pattern && (pattern->kind == WAIT_IDLE || text_equals(pattern->label, "pthread_join")))
        return reason(pattern->kind, pattern->label);
    bool is_lock =
        operation == FUTEX_LOCK_PI || (operation == FUTEX_WAIT && expected == CONTENDED_MUTEX);
    /* Once signalled, it waits for its mutex. In musl, a wait for the signal looks the same. */
    if (is_lock && pattern && text_equals(pattern->label, "pthread_cond") &&
        is_in(evidence->stack->frames.items, "libc.so.6"))
        return reason_at_futex(evidence, WAIT_LOCK, "pthread_mutex");
    if (pattern)
        return reason_at_futex(evidence, pattern->kind, pattern->label);
    return reason_at_futex(evidence, is_lock ? WAIT_LOCK : WAIT_OTHER, "futex");
}

static struct wait_reason reason_of_call(const struct wait_evidence *evidence)
{
    const struct blocked_call *call = evidence->call;
    bool selects = call->number == SYS_select || call->number == SYS_pselect6;
    if (call->number == SYS_nanosleep || call->number == SYS_clock_nanosleep ||
        call->number == SYS_pause || (is_poll(call) && !(unsigned)call->arguments[1]) ||
        (selects && !(int)call->arguments[0]))
        return reason(WAIT_SLEEP, NULL);
    if (call->number == SYS_flock || call->number == SYS_fcntl)
        return reason(WAIT_LOCK, evidence->file);
    if (call->number == SYS_wait4 || call->number == SYS_waitid)
        return reason(WAIT_OTHER, "child process");
    if (call->number == NOT_IN_A_CALL)
        return reason(WAIT_OTHER, "page fault or stop");
    bool is_io = selects || is_poll(call) ||
                 is_among(call->number, descriptor_calls, COUNT_OF(descriptor_calls)) ||
                 is_among(call->number, other_io_calls, COUNT_OF(other_io_calls));
    return reason(is_io ? WAIT_IO : WAIT_OTHER, evidence->file);
}

struct wait_reason wait_reason_of(const struct wait_evidence *evidence)
{
    const struct blocker *blocker = evidence->blocker;
    const struct wait_pattern *java = find_java_pattern(evidence->stack);
    if (!evidence->call->sp || is_jvm_housekeeping(evidence) || (java && java->kind == WAIT_IDLE))
        return reason(WAIT_IDLE, NULL);
    if (evidence->call->number != SYS_futex && evidence->call->number != UNKNOWN_CALL)
        return reason_of_call(evidence);
    if (blocker->kind == BLOCKER_MONITOR_ENTER)
        return reason(WAIT_LOCK, blocker->name[0] ? blocker->name : "Java monitor");
    if (is_parked(evidence->stack))
        return reason_of_park(evidence, java);
    if (java)
        return reason(java->kind, java->label);
    if (blocker->kind == BLOCKER_MONITOR_WAIT)
        return reason(WAIT_OTHER, blocker->name[0] ? blocker->name : "Java monitor");

    bool is_in_jvm = false;
    const struct wait_pattern *native = find_native_pattern(evidence, &is_in_jvm);
    if (is_in_jvm || evidence->call->number == UNKNOWN_CALL)
        return native ? reason(native->kind, native->label) : reason(WAIT_OTHER, NULL);
    return reason_of_futex(evidence, native);
}
