// Works in an inlined function, under a member of a template and a local function.
#include "tests/e2e/workloads/burn.h"

namespace books {

__attribute__((always_inline)) inline void add_up(double seconds)
{
    BURN(seconds); // hot
}

template <typename Amount> struct Ledger {
    __attribute__((noipa)) void balance(const char *, Amount seconds) const
    {
        add_up(seconds);
    }
};

} // namespace books

__attribute__((noipa)) static void audit()
{
    books::Ledger<double>().balance("cash", 0.15);
    KEEP_FRAME();
}

int main()
{
    audit();
    return 0;
}
