#include "agent/api/requests.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/channel.h"
#include "common/clock.h"

#ifndef MADV_WIPEONFORK /* before glibc 2.27 */
#define MADV_WIPEONFORK 18
#endif

#define CONNECT_TIMEOUT_NS NS_PER_S
#define POLL_NS (250 * NS_PER_US)

enum {
    MAX_NAME_SIZE = 1024,
    MAX_BODY_SIZE = MAX_NAME_SIZE + 32,
};

struct thread_tasks {
    pid_t pid; /* tells when the thread has been forked */
    pid_t tid;
    uint32_t depth;
    uint32_t reported_depth; /* no collector knows of a task deeper than this */
};

static pthread_once_t set_up_once = PTHREAD_ONCE_INIT;
static pthread_key_t tasks_key;
static bool has_tasks_key, has_launcher, ignores_children;
static struct channel_address launcher;
static _Atomic pid_t joined_pid;
/* Saves each request a getpid(), where the kernel can zero it in a child: from Linux 4.14. */
static _Atomic pid_t *_Atomic joined_pid_until_fork;
static atomic_bool launcher_is_silent; /* children inherit this, and do not wait in vain again */

static void set_up(void)
{
    has_tasks_key = pthread_key_create(&tasks_key, free) == 0;
    void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page != MAP_FAILED && madvise(page, 1, MADV_WIPEONFORK) == 0)
        joined_pid_until_fork = page;
    ignores_children = getenv(AGENT_VARIABLE_NO_CHILDREN);
    has_launcher =
        !getauxval(AT_SECURE) && channel_address_parse(getenv(AGENT_VARIABLE_OPTIONS), &launcher);
}

/* Waits, or the collector would be past a request's time by the time that it read it. */
static void join_launcher(void)
{
    pthread_once(&set_up_once, set_up);
    bool is_ignored = ignores_children && getppid() != launcher.collector_pid;
    if (!has_launcher || is_ignored ||
        !channel_open(&launcher, CHANNEL_FOR_REQUESTS, AGENT_REQUESTS_ONLY))
        return;
    uint64_t deadline_ns = monotonic_ns() + CONNECT_TIMEOUT_NS;
    while (!launcher_is_silent && channel_state(launcher.token) == CHANNEL_WAITING) {
        sleep_ns(POLL_NS);
        if (monotonic_ns() >= deadline_ns)
            launcher_is_silent = true;
    }
}

/* Returns our pid, or 0 in a process that can make no request. */
static pid_t join(void)
{
    pid_t pid = joined_pid_until_fork ? *joined_pid_until_fork : 0;
    if (pid || (pid = getpid()) == joined_pid)
        return pid;
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (channels_belong_to(pid)) {
        join_launcher();
        joined_pid = pid;
        if (joined_pid_until_fork)
            *joined_pid_until_fork = pid;
    }
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    return pid == joined_pid ? pid : 0;
}

bool requests_are_heard(void)
{
    return join() && channels_are_open();
}

static struct thread_tasks *own_tasks(void)
{
    pid_t pid = join();
    if (!pid || !has_tasks_key)
        return NULL;
    struct thread_tasks *tasks = pthread_getspecific(tasks_key);
    if (!tasks) {
        int saved_errno = errno;
        tasks = calloc(1, sizeof(*tasks));
        if (tasks && pthread_setspecific(tasks_key, tasks) != 0) {
            free(tasks);
            tasks = NULL;
        }
        errno = saved_errno;
    }
    if (tasks && tasks->pid != pid)
        *tasks = (struct thread_tasks){pid, (pid_t)syscall(SYS_gettid), .depth = tasks->depth};
    return tasks;
}

/* Cuts a long name between two characters. */
static void put_name(struct record *record, const char *name)
{
    size_t length = strnlen(name, MAX_NAME_SIZE);
    while (length > 0 && (name[length] & 0xc0) == 0x80)
        length--;
    record_put_bytes(record, name, length);
    record_put_string(record, "");
}

static bool send_request(enum agent_record_type type, pid_t tid, uint32_t depth, const char *name)
{
    if (!channels_are_open())
        return false;
    uint8_t body[MAX_BODY_SIZE];
    struct record record = {.bytes = body, .capacity = sizeof(body)};
    if (tid)
        record_put_number(&record, tid);
    if (type == AGENT_TASK_BEGIN || type == AGENT_TASK_END)
        record_put_number(&record, depth);
    if (name)
        put_name(&record, name);
    /* Closing a channel is a cancellation point, and happens under a lock. */
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    bool was_taken = channels_send(type, &record);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    return was_taken;
}

void request_control(enum agent_record_type type)
{
    if (join())
        send_request(type, 0, 0, NULL);
}

void request_mark(const char *name)
{
    const struct thread_tasks *tasks = own_tasks();
    if (tasks)
        send_request(AGENT_MARK, tasks->tid, 0, name ? name : "");
}

task_handle request_task_begin(const char *name)
{
    struct thread_tasks *tasks = own_tasks();
    if (!tasks)
        return NO_TASK;
    uint32_t depth = tasks->depth++;
    if (name && send_request(AGENT_TASK_BEGIN, tasks->tid, depth, name))
        tasks->reported_depth = tasks->depth;
    return (task_handle)tasks->tid << 32 | depth;
}

static void end_tasks_from(struct thread_tasks *tasks, uint32_t depth)
{
    if (depth < tasks->depth)
        tasks->depth = depth;
    /* If the record is lost, the next task's end tries again. */
    if (tasks->depth < tasks->reported_depth &&
        (send_request(AGENT_TASK_END, tasks->tid, tasks->depth, NULL) || !channels_are_open()))
        tasks->reported_depth = tasks->depth;
}

void request_innermost_task_end(void)
{
    struct thread_tasks *tasks = own_tasks();
    if (tasks && tasks->depth > 0)
        end_tasks_from(tasks, tasks->depth - 1);
}

void request_task_end(task_handle task)
{
    struct thread_tasks *tasks = own_tasks();
    pid_t tid = (pid_t)(task >> 32);
    if (tasks && tasks->tid == tid)
        end_tasks_from(tasks, (uint32_t)task);
    else if (tasks && task != NO_TASK)
        send_request(AGENT_TASK_END, tid, (uint32_t)task, NULL);
}
