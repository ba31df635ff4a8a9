/* regression SECONDS: uses that much CPU time under parse(), and 0.3 s in steady(). */
#include <stdlib.h>

#include "tests/e2e/workloads/burn.h"

__attribute__((noinline)) static void scan(double seconds)
{
    BURN(seconds);
}

__attribute__((noinline)) static void parse(double seconds)
{
    scan(seconds);
    KEEP_FRAME();
}

__attribute__((noinline)) static void steady(void)
{
    BURN(0.3);
}

int main(int argc, char **argv)
{
    parse(argc > 1 ? strtod(argv[1], NULL) : 0);
    steady();
    return 0;
}
