/* OpenMP threads that wait at a critical section, then at a barrier, and then for more work. */
#include "common/clock.h"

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
