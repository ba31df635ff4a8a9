// Allocates 64 MB with operator new, and leaks half of it.
static char *volatile sink;

extern "C" __attribute__((noinline)) void leak_half(int round)
{
    sink = new char[1 << 20];
    if (round % 2)
        delete[] sink;
}

int main()
{
    for (int round = 0; round < 64; round++)
        leak_half(round);
}
