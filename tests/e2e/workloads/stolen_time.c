/*
 * stolen_time SECONDS: reads the clock for that long, and prints the share of the time that went
 * by in gaps, during which the thread did not run its own code.
 */
#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"

#define MIN_GAP_NS NS_PER_US

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    uint64_t length_ns = (uint64_t)(strtod(argv[1], NULL) * NS_PER_S), stolen_ns = 0;
    uint64_t start_ns = monotonic_ns(), last_ns = start_ns;
    while (last_ns < start_ns + length_ns) {
        uint64_t now_ns = monotonic_ns();
        if (now_ns - last_ns > MIN_GAP_NS)
            stolen_ns += now_ns - last_ns;
        last_ns = now_ns;
    }
    printf("%f\n", (double)stolen_ns / (double)(last_ns - start_ns));
    return 0;
}
