/* All of this runs on the program's own threads, and leaves it no thread and no descriptor. */
#include "agent/sampler/preload.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "agent/libc_support.h"
#include "agent/sampler/sampler.h"
#include "agent/sampler/timers.h"
#include "common/clock.h"

#define EXIT_TIMEOUT_NS NS_PER_S
#define POLL_NS (250 * NS_PER_US)

enum {
    READ_SIZE = 4000
};

static struct channel_address collector;
static char socket_id[AGENT_TOKEN_SIZE + 1];
static struct sample_plan plan;
static bool follows_children;
static pthread_key_t thread_key;
static atomic_flag is_sending_mappings = ATOMIC_FLAG_INIT;

/* What the program must not notice of our calls. */
struct disguise {
    int saved_errno, cancel_state;
};

static struct disguise disguise_begin(void)
{
    struct disguise disguise = {errno, 0};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &disguise.cancel_state);
    return disguise;
}

static void disguise_end(const struct disguise *disguise)
{
    pthread_setcancelstate(disguise->cancel_state, NULL);
    errno = disguise->saved_errno;
}

#define DISGUISED                                                                                  \
    __attribute__((cleanup(disguise_end), unused)) struct disguise disguise = disguise_begin()

static void copy_mappings(struct sample_memory *memory, int fd)
{
    struct sample_draft draft;
    for (ssize_t offset = 0, size = 1;
         size > 0 && sample_ring_reserve(memory, SAMPLE_MAPS, 0, NULL, READ_SIZE, &draft);
         offset += size) {
        size = read(fd, draft.data, READ_SIZE);
        draft.record->weight = size < 0 ? -1 : offset;
        draft.record->data_size = size < 0 ? 0 : size;
        sample_ring_commit(&draft);
    }
}

static void send_mappings(void)
{
    if (atomic_flag_test_and_set(&is_sending_mappings))
        return;
    int fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    struct sample_memory *memory = fd < 0 ? NULL : sample_ring_enter();
    if (memory) {
        copy_mappings(memory, fd);
        sample_ring_leave();
    }
    if (fd >= 0)
        close(fd);
    atomic_flag_clear(&is_sending_mappings);
}

void preload_send_mappings(void)
{
    if (!socket_id[0] || !sampler_runs_here() || !sampler_take_news())
        return;
    DISGUISED;
    send_mappings();
}

__attribute__((destructor)) static void prepare_for_exit(void)
{
    preload_send_mappings();
    struct sample_memory *memory = socket_id[0] && sampler_runs_here() ? sample_ring_enter() : NULL;
    if (!memory)
        return;
    DISGUISED;
    for (uint64_t exit_ns = monotonic_ns(), now_ns = exit_ns;
         memory->holds_exit && memory->unwound_ns < exit_ns && now_ns < exit_ns + EXIT_TIMEOUT_NS &&
         !sample_ring_is_abandoned(memory, now_ns);
         now_ns = monotonic_ns())
        sleep_ns(POLL_NS);
    sample_ring_leave();
}

static void remove_own_thread(void *unused)
{
    (void)unused;
    if (!sampler_runs_here())
        return;
    DISGUISED;
    char name[SAMPLE_NAME_SIZE] = "";
    prctl(PR_GET_NAME, name);
    timers_remove_thread((pid_t)syscall(SYS_gettid), name);
}

void preload_add_own_thread(void)
{
    if (!socket_id[0] || !sampler_runs_here())
        return;
    DISGUISED;
    pthread_setspecific(thread_key, &thread_key);
    /* Set again, a mask that blocks everything loses our signal: see sampler.h. */
    sigset_t mask;
    if (pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && sigismember(&mask, SAMPLE_SIGNAL))
        pthread_sigmask(SIG_SETMASK, &mask, NULL);
    timers_add_thread((pid_t)syscall(SYS_gettid));
}

/* Once the collector has gone, anyone can take its socket's name. */
static bool connect_to_collector(int fd, struct channel_address *seen_from_here)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, SAMPLE_SOCKET_FORMAT,
             collector.collector_pid, socket_id);
    struct ucred peer;
    socklen_t size = sizeof(peer);
    if (connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return false;
    seen_from_here->collector_pid = peer.pid;
    return peer.uid == 0 || peer.uid == geteuid();
}

static bool send_descriptor(int socket_fd, int fd)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(fd))] = {0};
    struct iovec token = {collector.token, AGENT_TOKEN_SIZE};
    struct msghdr message = {.msg_iov = &token,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof(control)};
    struct cmsghdr *header = (struct cmsghdr *)control;
    *header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof(fd)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &fd, sizeof(fd));
    return sendmsg(socket_fd, &message, MSG_NOSIGNAL) == AGENT_TOKEN_SIZE;
}

static void join_collector(bool is_forked)
{
    int socket_fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (socket_fd < 0)
        return;
    struct channel_address address = collector;
    int fd =
        connect_to_collector(socket_fd, &address) ? sampler_start(&address, &plan, is_forked) : -1;
    if (fd >= 0) {
        send_mappings();
        if (!send_descriptor(socket_fd, fd))
            sampler_stop();
        close(fd);
    }
    close(socket_fd);
    preload_add_own_thread();
}

static void follow_fork(void)
{
    DISGUISED;
    bool was_sampled = sampler_is_running();
    sampler_reset_after_fork();
    atomic_flag_clear(&is_sending_mappings);
    if (was_sampled && follows_children)
        join_collector(true);
}

/* A filter that a sandbox has added may kill the program for a system call of ours. */
static bool is_in_sandbox(unsigned collector_filters)
{
    char status[READ_SIZE];
    int fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return prctl(PR_GET_SECCOMP) > 0 && !collector_filters;
    ssize_t size = read(fd, status, sizeof(status) - 1);
    close(fd);
    status[size > 0 ? size : 0] = '\0';
    return sample_seccomp_filters(status) > collector_filters;
}

static bool is_wanted(const char *options, char *id)
{
    const char *preloaded = getenv("LD_PRELOAD");
    unsigned filters;
    follows_children = !getenv(AGENT_VARIABLE_NO_CHILDREN);
    return preloaded && strstr(preloaded, AGENT_LIBRARY) && !getauxval(AT_SECURE) &&
           channel_address_parse(options, &collector) && (options = strstr(options, "socket=")) &&
           /* NOLINTNEXTLINE(cert-err34-c): prof wrote the numbers. */
           sscanf(options, SAMPLE_OPTIONS_PATTERN, id, &plan.period_ns, &plan.stack_limit,
                  &filters) == 4 &&
           (follows_children || getppid() == collector.collector_pid) && !is_in_sandbox(filters);
}

__attribute__((constructor)) void preload_start(void)
{
    static atomic_bool has_run;
    if (has_run || atomic_exchange(&has_run, true))
        return;
    const char *options = getenv(SAMPLE_VARIABLE);
    if (!options)
        return;
    DISGUISED;
    char id[sizeof(socket_id)];
    if (!is_wanted(options, id) || pthread_key_create(&thread_key, remove_own_thread) != 0)
        return;
    memcpy(socket_id, id, sizeof(id));
    call_in_forked_child(follow_fork);
    join_collector(false);
}
