/* OpenMP threads that wait at a critical section, then at a barrier, and then for more work. */
#include "common/clock.h"

/* It is linted without -fopenmp. */
#pragma GCC diagnostic ignored "-Wunknown-pragmas"

int main(void)
{
#pragma omp parallel num_threads(3)
    {
#pragma omp critical(tally)
        sleep_ns(150 * NS_PER_MS);
#pragma omp barrier
        sleep_ns(NS_PER_MS);
    }
    sleep_ns(200 * NS_PER_MS);
    return 0;
}
