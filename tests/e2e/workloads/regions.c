/* One thread of an OpenMP team works, and the other waits for it at the region's end. */
#include <omp.h>

#include "tests/e2e/workloads/burn.h"
#include "tests/e2e/workloads/busy_waiter.h"

__attribute__((noinline)) static void relax(void)
{
    BURN(0.1);
}

__attribute__((noinline)) static void compute(void)
{
    pthread_t first = pthread_self();
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
        relax();
        sleep_while_spinning(first, 150000000);
    }
}

int main(void)
{
    compute();
    KEEP_FRAME();
    return 0;
}
