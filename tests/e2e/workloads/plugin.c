/* A library for plugin_host. Tests make others of it by changing the digits in the file. */
#include "tests/e2e/workloads/burn.h"

__attribute__((noinline, visibility("protected"))) void work_0000(double seconds)
{
    BURN(seconds);
}

void plugin_run(double seconds)
{
    work_0000(seconds);
    KEEP_FRAME();
}
