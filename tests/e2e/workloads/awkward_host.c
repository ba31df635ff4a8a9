/*
 * awkward_host extract NAME...   as JNI loaders do: for each NAME.so, loads a temporary copy that
 * it deletes at once, and works in it on a thread of that name awkward_host leaderless prints
 * "started PID", and works for ever once main() has ended
 */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/e2e/workloads/burn.h"

static void extract_and_run(const char *name)
{
    static char bytes[1 << 20];
    char path[64];
    snprintf(path, sizeof(path), "%s.so", name);
    int source = open(path, O_RDONLY), copy = open("temporary.so", O_WRONLY | O_CREAT, 0755);
    ssize_t size = read(source, bytes, sizeof(bytes));
    if (size <= 0 || write(copy, bytes, size) != size)
        err(1, "copy %s", path);
    close(source);
    close(copy);
    void *handle = dlopen("./temporary.so", RTLD_NOW);
    if (!handle)
        errx(1, "%s", dlerror());
    unlink("temporary.so");
    pthread_setname_np(pthread_self(), name);
    ((void (*)(double))dlsym(handle, "plugin_run"))(0.2);
    dlclose(handle);
}

__attribute__((noinline)) void *outlive_main(void *main_thread)
{
    pthread_join(*(pthread_t *)main_thread, NULL);
    printf("started %d\n", getpid());
    fflush(stdout);
    for (;;)
        BURN(1);
}

int main(int argc, char **argv)
{
    static pthread_t main_thread, worker;
    if (argc > 1 && strcmp(argv[1], "leaderless") == 0) {
        main_thread = pthread_self();
        pthread_create(&worker, NULL, outlive_main, &main_thread);
        pthread_exit(NULL);
    }
    for (int i = 2; i < argc; i++)
        extract_and_run(argv[i]);
    return 0;
}
