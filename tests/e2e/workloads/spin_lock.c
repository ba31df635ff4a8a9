/* One thread works while it holds a spin lock, which another waits for. */
#include "tests/e2e/workloads/burn.h"
#include "tests/e2e/workloads/busy_waiter.h"

static pthread_spinlock_t lock;

static void *contend(void *unused)
{
    pthread_spin_lock(&lock);
    return unused;
}

__attribute__((noinline)) static void relax(void)
{
    BURN(0.1);
}

int main(void)
{
    pthread_t waiter;
    pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
    pthread_spin_lock(&lock);
    pthread_create(&waiter, NULL, contend, NULL);
    relax();
    sleep_while_spinning(waiter, 150000000);
    pthread_spin_unlock(&lock);
    return pthread_join(waiter, NULL);
}
