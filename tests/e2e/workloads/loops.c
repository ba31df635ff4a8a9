/* Spends its CPU time in loops of known lines. Arguments: the rounds. */
#include <stdio.h>
#include <stdlib.h>

unsigned long apart(unsigned long value);
unsigned long run(unsigned long value, unsigned long count);

static inline unsigned long mix(unsigned long value, unsigned long steps)
{
    for (unsigned long i = 0; i < steps; i++) // inlined loop
        value = value * 31 + (value >> 7);
    return value;
}

__attribute__((noinline)) unsigned long apart(unsigned long value)
{
    return value ^ (value << 3);
}

__attribute__((noinline)) unsigned long run(unsigned long value, unsigned long count)
{
    for (unsigned long i = 0; i < count; i++) { // outer loop
        value = apart(mix(value, 300 + (value & 7)));
        if (__builtin_expect(value == 1, 0))
            puts("one");
    }
    return value;
}

int main(int argc, char **argv)
{
    unsigned long value = argc;
    for (long round = strtol(argv[1], NULL, 10); round > 0; round--) // main loop
        value = run(value, 1000);
    return value == 2;
}
