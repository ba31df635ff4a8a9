#include "agent/sampler/sampler.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/sampler/context_copy.h"
#include "agent/sampler/timers.h"
#include "common/clock.h"

static _Atomic enum {
    IDLE,
    CHANGING,
    RUNNING
} state;
static pid_t owner_pid;
static size_t stack_limit;
static struct sigaction program_action;
static atomic_bool has_stepped_aside, has_news;

/* Another's signal is ignored as it would be, unless the program has blocked it to wait for it. */
static void pass_on(ucontext_t *context)
{
    if (!sigismember(&context->uc_sigmask, COMPANION_SIGNAL) || !sampler_runs_here())
        return;
    sampler_step_aside();
    sigaddset(&context->uc_sigmask, SAMPLE_SIGNAL);
    kill(getpid(), SAMPLE_SIGNAL);
}

static void take_sample(const ucontext_t *context, uint64_t weight_ns)
{
    struct sample_memory *memory = sample_ring_enter(&signal_ring);
    if (!memory)
        return;
    if (sample_ring_is_abandoned(&signal_ring, memory, monotonic_ns()))
        sampler_stop();
    else
        context_copy_send(
            memory, context,
            &(struct context_sample){SAMPLE_CPU_TIME, weight_ns, .stack_limit = stack_limit});
    has_news = true;
    sample_ring_leave(&signal_ring);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)number;
    int saved_errno = errno;
    uint64_t weight_ns = timers_weight_ns(info);
    if (weight_ns)
        take_sample(context, weight_ns);
    else
        pass_on(context);
    errno = saved_errno;
}

static bool take_signal(void)
{
    if (sigaction(SAMPLE_SIGNAL, NULL, &program_action) < 0 ||
        (program_action.sa_handler != SIG_DFL && program_action.sa_handler != SIG_IGN))
        return false;
    struct sigaction ours = {.sa_sigaction = on_signal,
                             .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    /* Unlike sigfillset(), this also keeps a cancellation from leaving a record half written. */
    memset(&ours.sa_mask, 0xff, sizeof(ours.sa_mask));
    if (sigaction(SAMPLE_SIGNAL, &ours, NULL) < 0)
        return false;
    if (sampler_has_signal())
        return true;
    /* ThreadSanitizer wraps a handler and calls it later, when the stack is another. */
    sigaction(SAMPLE_SIGNAL, &program_action, NULL);
    return false;
}

bool sampler_has_signal(void)
{
    struct {
        void (*handler)(int, siginfo_t *, void *);
        uint64_t flags, restorer, mask;
    } action = {0};
    syscall(SYS_rt_sigaction, SAMPLE_SIGNAL, NULL, &action, sizeof(action.mask));
    return action.handler == on_signal;
}

/* This also discards those of our signals that are pending. */
static void give_signal_back(void)
{
    if (sampler_has_signal())
        sigaction(SAMPLE_SIGNAL, &program_action, NULL);
}

int sampler_start(const struct channel_address *collector, const struct sample_plan *plan,
                  bool is_forked)
{
    __typeof__(+state) idle = IDLE;
    if (has_stepped_aside || !plan->period_ns ||
        !atomic_compare_exchange_strong(&state, &idle, CHANGING))
        return -1;
    owner_pid = getpid();
    int fd = take_signal() ? sample_ring_open(&signal_ring, collector, is_forked) : -1;
    if (fd < 0) {
        give_signal_back();
        state = IDLE;
        return -1;
    }
    stack_limit =
        plan->stack_limit < SAMPLE_MAX_STACK_SIZE ? plan->stack_limit : SAMPLE_MAX_STACK_SIZE;
    timers_start(plan->period_ns);
    state = RUNNING;
    return fd;
}

void sampler_stop(void)
{
    __typeof__(+state) running = RUNNING;
    if (!atomic_compare_exchange_strong(&state, &running, CHANGING))
        return;
    timers_stop();
    give_signal_back();
    sample_ring_close(&signal_ring);
    state = IDLE;
}

void sampler_step_aside(void)
{
    has_stepped_aside = true;
    sampler_stop();
}

void sampler_reset_after_fork(void)
{
    /* With nothing to undo it makes no system call, which a sandbox might forbid. */
    if ((state == IDLE && !signal_ring.shared) || owner_pid == getpid())
        return;
    state = IDLE;
    timers_forget();
    give_signal_back();
    sample_ring_forget(&signal_ring);
}

bool sampler_is_running(void)
{
    return state == RUNNING;
}

bool sampler_has_stepped_aside(void)
{
    return has_stepped_aside;
}

bool sampler_runs_here(void)
{
    return state == RUNNING && owner_pid == getpid();
}

bool sampler_take_news(void)
{
    return atomic_exchange(&has_news, false);
}

void sampler_exchange_action(const struct sigaction *action, struct sigaction *previous)
{
    struct sigaction was = program_action;
    if (action)
        program_action = *action;
    if (previous)
        *previous = was;
}
