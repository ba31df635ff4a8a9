/* small_writes FILE COUNT SIZE: prints the CPU seconds that so many writes to one place take. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static char data[1 << 20];

int main(int argc, char **argv)
{
    int fd = argc == 4 ? open(argv[1], O_WRONLY | O_CREAT, 0600) : -1;
    if (fd < 0)
        return 1;
    size_t size = strtoul(argv[3], NULL, 10);
    clock_t start = clock();
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
        if (pwrite(fd, data, size, 0) < 0)
            return 1;
    printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
    return 0;
}
