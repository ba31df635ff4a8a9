// oneTBB tasks: two with real work, and then many with none, which keep the scheduler busy.
#include <tbb/task_group.h>

#include "tests/e2e/workloads/burn.h"

__attribute__((noinline)) static void relax()
{
    BURN(0.05);
}

__attribute__((noinline)) static void sweep()
{
    relax();
    KEEP_FRAME();
}

int main()
{
    tbb::task_group group;
    group.run([] { sweep(); });
    group.run([] { sweep(); });
    group.wait();
    for (double end = thread_seconds() + 0.1; thread_seconds() < end; group.wait())
        for (int i = 0; i < 1000; i++)
            group.run([] {});
}
