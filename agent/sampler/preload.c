/* All of this runs on the program's own threads, and leaves it no thread and no descriptor. */
#include "agent/sampler/preload.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/libc_support.h"
#include "agent/sampler/invitation.h"
#include "agent/sampler/sampler.h"
#include "agent/sampler/signal_stack.h"
#include "agent/sampler/timers.h"
#include "common/clock.h"

#define EXIT_TIMEOUT_NS NS_PER_S
#define POLL_NS (250 * NS_PER_US)

enum {
    READ_SIZE = 4000
};

static struct invitation invitation;
static pthread_key_t thread_key;
static atomic_flag is_sending_mappings = ATOMIC_FLAG_INIT;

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
    struct sample_memory *memory = fd < 0 ? NULL : sample_ring_enter(&signal_ring);
    if (memory) {
        copy_mappings(memory, fd);
        sample_ring_leave(&signal_ring);
    }
    if (fd >= 0)
        close(fd);
    atomic_flag_clear(&is_sending_mappings);
}

void preload_send_mappings(void)
{
    if (!invitation.socket_id[0] || !sampler_runs_here() || !sampler_take_news())
        return;
    DISGUISED;
    send_mappings();
}

__attribute__((destructor)) static void prepare_for_exit(void)
{
    preload_send_mappings();
    struct sample_memory *memory =
        invitation.socket_id[0] && sampler_runs_here() ? sample_ring_enter(&signal_ring) : NULL;
    if (!memory)
        return;
    DISGUISED;
    for (uint64_t exit_ns = monotonic_ns(), now_ns = exit_ns;
         memory->holds_exit && memory->unwound_ns < exit_ns && now_ns < exit_ns + EXIT_TIMEOUT_NS &&
         !sample_ring_is_abandoned(&signal_ring, memory, now_ns);
         now_ns = monotonic_ns())
        sleep_ns(POLL_NS);
    sample_ring_leave(&signal_ring);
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
    if (!invitation.socket_id[0] || !sampler_runs_here())
        return;
    DISGUISED;
    pthread_setspecific(thread_key, &thread_key);
    /* Set again, a mask that blocks everything loses our signal: see sampler.h. */
    sigset_t mask;
    if (pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && sigismember(&mask, SAMPLE_SIGNAL))
        pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (signal_stack_provide())
        timers_add_thread((pid_t)syscall(SYS_gettid));
    else
        sampler_step_aside();
}

static void join_collector(bool is_forked)
{
    struct channel_address address;
    int socket_fd = invitation_connect(&invitation, &address);
    int fd = socket_fd < 0 ? -1 : sampler_start(&address, &invitation.plan, is_forked);
    if (fd >= 0) {
        send_mappings();
        if (!invitation_send_memory(&invitation, socket_fd, fd))
            sampler_stop();
        close(fd);
    }
    if (socket_fd >= 0)
        close(socket_fd);
    preload_add_own_thread();
}

static void follow_fork(void)
{
    DISGUISED;
    bool was_sampled = sampler_is_running();
    sampler_reset_after_fork();
    atomic_flag_clear(&is_sending_mappings);
    if (was_sampled && invitation.follows_children)
        join_collector(true);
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
    struct invitation accepted;
    if (!invitation_accept(&accepted, options, AGENT_LIBRARY) || !signal_stacks_init() ||
        pthread_key_create(&thread_key, remove_own_thread) != 0)
        return;
    invitation = accepted;
    call_in_forked_child(follow_fork);
    join_collector(false);
}
