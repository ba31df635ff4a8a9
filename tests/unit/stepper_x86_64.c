#include "tests/unit/stepper.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "collector/target_memory.h"
#include "common/cleanup.h"
#include "common/clock.h"

static bool take_sample(struct stepper *stepper)
{
    struct raw_sample *sample = &stepper->sample;
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGS, sample->tid, 0, &r) < 0)
        return false;
    sample->registers =
        (struct registers){{r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9,
                            r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip},
                           REGISTERS_ALL,
                           true};
    struct target_memory memory;
    target_memory_init(&memory, sample->pid);
    size_t size = target_read_now(&memory, r.rsp, stepper->stack, sizeof(stepper->stack));
    sample->stack = (struct stack_copy){r.rsp, stepper->stack, .size = size};
    return true;
}

/* The JVM handles signals of its own, such as SIGSEGV for a null check, which must reach it. */
static bool wait_for_stop(struct stepper *stepper)
{
    int status;
    if (waitpid(stepper->sample.tid, &status, __WALL) < 0 || !WIFSTOPPED(status))
        return false;
    stepper->pending_signal = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
    return take_sample(stepper);
}

static bool resume(struct stepper *stepper, enum __ptrace_request request)
{
    return ptrace(request, stepper->sample.tid, 0, (long)stepper->pending_signal) == 0;
}

static bool seize(struct stepper *stepper)
{
    pid_t tid = stepper->sample.tid;
    return ptrace(PTRACE_SEIZE, tid, 0, 0) == 0 && ptrace(PTRACE_INTERRUPT, tid, 0, 0) == 0 &&
           wait_for_stop(stepper);
}

bool stepper_start(struct stepper *stepper, char *const *command)
{
    int output[2];
    if (pipe2(output, O_CLOEXEC) < 0)
        return false;
    stepper->sample = (struct raw_sample){.pid = fork()};
    if (stepper->sample.pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(output[1], STDOUT_FILENO);
        execvp(command[0], command);
        _exit(127);
    }
    close(output[1]);
    CLEANUP(fclosep) FILE *lines = fdopen(output[0], "r");
    char line[32];
    if (!lines || !fgets(line, sizeof(line), lines))
        return false;
    stepper->sample.tid = (pid_t)strtol(line, NULL, 10);
    return stepper->sample.tid > 0 && seize(stepper);
}

void stepper_kill(struct stepper *stepper)
{
    if (stepper->sample.pid <= 0)
        return;
    kill(stepper->sample.pid, SIGKILL);
    if (stepper->sample.tid > 0)
        waitpid(stepper->sample.tid, NULL, __WALL);
    waitpid(stepper->sample.pid, NULL, 0);
    stepper->sample.pid = 0;
}

bool stepper_step(struct stepper *stepper)
{
    return resume(stepper, PTRACE_SINGLESTEP) && wait_for_stop(stepper);
}

/* A stub that saves and restores the flags while it is stepped leaves the trap flag on. */
static bool run_on(struct stepper *stepper)
{
    enum {
        TRAP_FLAG = 0x100
    };
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, stepper->sample.tid, 0, &registers) < 0)
        return false;
    registers.eflags &= ~(unsigned long long)TRAP_FLAG;
    return ptrace(PTRACE_SETREGS, stepper->sample.tid, 0, &registers) == 0 &&
           resume(stepper, PTRACE_CONT);
}

bool stepper_run(struct stepper *stepper, uint64_t duration_ns)
{
    pid_t tid = stepper->sample.tid;
    bool alive = run_on(stepper);
    for (uint64_t end_ns = monotonic_ns() + duration_ns; alive && monotonic_ns() < end_ns;) {
        siginfo_t info = {0};
        if (waitid(P_PID, tid, &info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 &&
            info.si_pid == 0)
            sleep_ns(100 * NS_PER_US);
        else
            alive = wait_for_stop(stepper) && run_on(stepper);
    }
    return alive && ptrace(PTRACE_INTERRUPT, tid, 0, 0) == 0 && wait_for_stop(stepper);
}
