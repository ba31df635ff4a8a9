/* Uses CPU time in two functions that have a frame pointer, and in one that has none. */
#include "tests/e2e/workloads/burn.h"

__attribute__((noinline)) void heavy(void)
{
    BURN(0.15);
}

__attribute__((noinline)) void light(void)
{
    BURN(0.05);
}

/* A compiler gives no frame to a leaf that needs no stack. */
__attribute__((noinline)) void frameless(void)
{
    for (int i = 0; i < 1000000; i++)
        burn_sink = burn_sink * 3 + 1;
}

__attribute__((noinline)) void outer(void)
{
    heavy();
    light();
    for (double end = thread_seconds() + 0.05; thread_seconds() < end;)
        frameless();
}

int main(void)
{
    outer();
    KEEP_FRAME();
    return 0;
}
