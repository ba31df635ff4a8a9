#include "agent/sampler/signal_stack.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/sampler/sampler.h"

enum {
    GUARD_SIZE = 4096,
    /* Far more than we touch: the program's handlers with SA_ONSTACK run on it too. */
    STACK_SIZE = 256 << 10,
    /* The traditional SIGSTKSZ. The kernel accepts 2 KB, which its own frame does not fit in. */
    MIN_STACK_SIZE = 8 << 10,
    /* Each takes two of the 65,530 mappings that a process may have. */
    MAX_STACKS = 2048,
};

static pthread_key_t stack_key;
static atomic_bool has_key;
static atomic_int stack_count;

static char *own_stack(void)
{
    return has_key ? pthread_getspecific(stack_key) : NULL;
}

/* Not libc's function, in front of which we stand. */
static bool exchange(const stack_t *stack, stack_t *previous)
{
    return syscall(SYS_sigaltstack, stack, previous) == 0;
}

static void destroy(char *stack)
{
    munmap(stack - GUARD_SIZE, GUARD_SIZE + STACK_SIZE);
    stack_count--;
}

static void create(void)
{
    char *guard = mmap(NULL, GUARD_SIZE + STACK_SIZE, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (guard == MAP_FAILED)
        return;
    stack_count++;
    char *stack = guard + GUARD_SIZE;
    if (mprotect(stack, STACK_SIZE, PROT_READ | PROT_WRITE) < 0 ||
        pthread_setspecific(stack_key, stack) != 0)
        destroy(stack);
}

bool signal_stack_provide(void)
{
    stack_t current;
    if (!exchange(NULL, &current))
        return true;
    if (!(current.ss_flags & SS_DISABLE))
        return !signal_stack_is_too_small(&current);
    if (!own_stack() && stack_count < MAX_STACKS)
        create();
    signal_stack_restore();
    return true;
}

/* Once the sampler has stepped aside, a sandbox may forbid these calls, so the stack stays. */
static void end_thread(void *stack)
{
    stack_t current;
    if (!sampler_has_stepped_aside() && exchange(NULL, &current) &&
        (current.ss_sp != stack || exchange(&(stack_t){.ss_flags = SS_DISABLE}, NULL)))
        destroy(stack);
}

bool signal_stacks_init(void)
{
    has_key = pthread_key_create(&stack_key, end_thread) == 0;
    return has_key;
}

bool signal_stack_is_too_small(const stack_t *stack)
{
    return !(stack->ss_flags & SS_DISABLE) && stack->ss_size < MIN_STACK_SIZE;
}

void signal_stack_hide(stack_t *stack)
{
    if (stack->ss_sp && stack->ss_sp == own_stack())
        *stack = (stack_t){.ss_flags = SS_DISABLE};
}

void signal_stack_restore(void)
{
    stack_t stack = {.ss_sp = own_stack(), .ss_size = STACK_SIZE};
    if (stack.ss_sp)
        exchange(&stack, NULL);
}
