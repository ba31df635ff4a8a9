/* Uses CPU time inside a C++ task, and after an exception has ended it. */
#include "agent/api/prof.h"
#include "burn.h"

extern "C" __attribute__((noinline)) void first()
{
    BURN(0.1);
    burn_sink = 0; /* keeps the compiler from merging the two */
}

extern "C" __attribute__((noinline)) void second()
{
    BURN(0.1);
}

int main()
{
    try {
        errno = EDOM;
        prof_task task("scoped");
        if (errno != EDOM)
            return 1;
        first();
        throw 0;
    } catch (int) {
        second();
    }
}
