/*
 * `allocating MB` allocates that much in each of several ways, and prints the bytes. With `fork` a
 * child does it, with `exec` it then runs again in its own place, and with `wait` it never ends.
 * `churn` allocates small blocks at full speed and `flood` huge ones, as does `sandbox`, where a
 * system call of prof's would kill.
 */
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#if __has_include(<linux/seccomp.h>) /* not with musl */
#include "forbid_call.h"
#endif

#define WAY __attribute__((noinline)) static size_t

enum {
    STEPS = 16
};

static void *volatile sink;

static size_t use(void *block, size_t size)
{
    if (!block)
        abort();
    sink = block;
    free(block);
    return size;
}

WAY small(void)
{
    return use(malloc(48), 48);
}
WAY zeroed(void)
{
    return use(calloc(100, 200), 20000);
}
WAY huge(void)
{
    return use(malloc(2000000), 2000000);
}
WAY grown(void)
{
    return use(realloc(sink = malloc(1000), 3000), 4000);
}

WAY aligned(void)
{
    void *block = NULL;
    return (posix_memalign(&block, 64, 1024) ? 0 : use(block, 1024)) +
           use(aligned_alloc(64, 1024), 1024) + use(memalign(64, 1024), 1024);
}

WAY leaked(void)
{
    sink = malloc(30000);
    return 30000;
}

static struct way {
    const char *name;
    size_t (*run)(void);
    size_t total;
} ways[] = {{"small", small, 0},
            {"zeroed", zeroed, 0},
            {"huge", huge, 0},
            {"grown", grown, 0},
            {"aligned", aligned, 0},
            {"leaked", leaked, 0},
            {0}};

static void *run_ways(void *bytes)
{
    prctl(PR_SET_NAME, "allocator");
    for (size_t step = 1; step <= STEPS; step++) {
        for (struct way *way = ways; way->name; way++) {
            while (way->total < *(size_t *)bytes / STEPS * step)
                way->total += way->run();
            usleep(15000); /* at full speed, prof would take fewer samples */
        }
    }
    return NULL;
}

static int flood(size_t bytes, const struct way *way)
{
    size_t total = 0;
    errno = EDOM;
    while (total < bytes)
        total += way->run();
    if (errno != EDOM)
        return 1;
    printf("%s %zu\n", way->name, total);
    return 0;
}

static void enter_sandbox(void)
{
#if __has_include(<linux/seccomp.h>)
    forbid_call(SYS_process_vm_readv, SECCOMP_RET_KILL);
#endif
}

int main(int count, char **arguments)
{
    size_t bytes = strtoul(arguments[1], NULL, 10) << 20;
    const char *mode = count > 2 ? arguments[2] : "";
    if (strcmp(mode, "sandbox") == 0)
        enter_sandbox();
    if (strcmp(mode, "flood") == 0 || strcmp(mode, "sandbox") == 0)
        return flood(bytes, &ways[2]);
    if (strcmp(mode, "churn") == 0)
        return flood(bytes, &ways[0]);
    int status;
    if (strcmp(mode, "fork") == 0 && fork() > 0)
        return wait(&status) < 0 || status != 0;

    pthread_t thread;
    if (pthread_create(&thread, NULL, run_ways, &bytes) != 0 || pthread_join(thread, NULL) != 0)
        return 1;
    if (strcmp(mode, "exec") == 0)
        return execl(arguments[0], arguments[0], arguments[1], NULL);
    for (const struct way *way = ways; way->name; way++)
        printf("%s %zu\n", way->name, way->total);
    puts("done");
    fflush(stdout);
    while (strcmp(mode, "wait") == 0)
        pause();
    return 0;
}
