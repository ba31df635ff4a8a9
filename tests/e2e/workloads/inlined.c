/* Spends its time in a function that is inlined into a static one. */
#include "tests/e2e/workloads/burn.h"

__attribute__((always_inline)) static inline void inner(void)
{
    BURN(0.2); // hot
}

__attribute__((noinline)) static void outer(void)
{
    inner();
    KEEP_FRAME();
}

int main(void)
{
    outer();
    KEEP_FRAME();
    return 0;
}
