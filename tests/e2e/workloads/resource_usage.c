/* resource_usage COMMAND...: runs it, and prints "usage PID USER_SECONDS KERNEL_SECONDS". */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
    pid_t pid = argc > 1 ? fork() : -1;
    if (pid == 0) {
        execv(argv[1], argv + 1);
        perror(argv[1]);
        _exit(EXIT_FAILURE);
    }
    int status;
    struct rusage usage;
    if (pid < 0 || wait4(pid, &status, 0, &usage) != pid)
        return EXIT_FAILURE;
    printf("usage %d %f %f\n", pid, seconds(usage.ru_utime), seconds(usage.ru_stime));
    return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
}
