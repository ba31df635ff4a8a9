/* signal_frames [ANYTHING]: works in nested handlers; with an argument, on an alternate stack. */
#include <signal.h>
#include <stdbool.h>
#include <sys/time.h>

#include "tests/e2e/workloads/burn.h"

static volatile sig_atomic_t is_done;
static char alternate_stack[1 << 17];

static void inner_handler(int number)
{
    (void)number;
    BURN(0.1);
}

static void outer_handler(int number)
{
    (void)number;
    BURN(0.1);
    raise(SIGUSR1);
    is_done = true;
}

__attribute__((noinline)) void interrupted(void)
{
    while (!is_done)
        burn_sink++;
}

int main(int argc, char **argv)
{
    (void)argv;
    sigaltstack(&(stack_t){.ss_sp = alternate_stack, .ss_size = sizeof(alternate_stack)}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = inner_handler}, NULL);
    sigaction(
        SIGVTALRM,
        &(struct sigaction){.sa_handler = outer_handler, .sa_flags = argc > 1 ? SA_ONSTACK : 0},
        NULL);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
    interrupted();
    return 0;
}
