/* Faults in PAGES pages in one function, and three times as many in another. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static inline __attribute__((always_inline)) int touch(long pages)
{
    long page_size = sysconf(_SC_PAGESIZE);
    volatile char *memory =
        mmap(NULL, pages * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return 1;
    madvise((void *)memory, pages * page_size, MADV_NOHUGEPAGE);
    for (long i = 0; i < pages; i++)
        memory[i * page_size] = 1;
    return munmap((void *)memory, pages * page_size);
}

__attribute__((noinline)) int touch_few(long pages)
{
    return touch(pages);
}

__attribute__((noinline)) int touch_many(long pages)
{
    return touch(3 * pages);
}

int main(int count, char **arguments)
{
    long pages = count == 2 ? strtol(arguments[1], NULL, 10) : 0;
    return touch_few(pages) || touch_many(pages);
}
