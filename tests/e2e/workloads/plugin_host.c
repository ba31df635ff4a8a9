/*
 * plugin_host SECONDS STEP...: takes these steps in order.
 *   open:NAME    loads ./NAME.so, and prints "NAME at ADDRESS"
 *   run          uses SECONDS of CPU time in each loaded library, on a thread of the library's name
 *   close        unloads them all
 *   own          uses SECONDS of CPU time in own_work()
 *   await:FILE   prints "awaiting FILE", and waits until it exists
 */
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/e2e/workloads/burn.h"

static struct plugin {
    const char *name;
    void *handle;
    void (*run)(double seconds);
} plugins[4096];
static size_t plugin_count;
static double seconds;

static void open_plugin(const char *name)
{
    char path[64];
    snprintf(path, sizeof(path), "./%s.so", name);
    void *handle = dlopen(path, RTLD_NOW);
    if (!handle)
        errx(1, "%s", dlerror());
    plugins[plugin_count++] = (struct plugin){name, handle, dlsym(handle, "plugin_run")};
    printf("%s at %p\n", name, dlsym(handle, "plugin_run"));
}

static void *run_plugin(void *argument)
{
    const struct plugin *plugin = argument;
    pthread_setname_np(pthread_self(), plugin->name);
    plugin->run(seconds);
    return NULL;
}

static void run_plugins(void)
{
    for (size_t i = 0; i < plugin_count; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, run_plugin, &plugins[i]) || pthread_join(thread, NULL))
            errx(1, "no thread");
    }
}

__attribute__((noinline)) void own_work(void)
{
    BURN(seconds);
}

static void await(const char *path)
{
    printf("awaiting %s\n", path);
    fflush(stdout);
    while (access(path, F_OK) < 0)
        usleep(2000);
}

int main(int argc, char **argv)
{
    seconds = strtod(argv[1], NULL);
    for (int i = 2; i < argc; i++) {
        const char *step = strsep(&argv[i], ":"), *operand = argv[i];
        if (strcmp(step, "open") == 0)
            open_plugin(operand);
        else if (strcmp(step, "run") == 0)
            run_plugins();
        else if (strcmp(step, "own") == 0)
            own_work();
        else if (strcmp(step, "await") == 0)
            await(operand);
        else if (strcmp(step, "close") == 0)
            while (plugin_count > 0)
                dlclose(plugins[--plugin_count].handle);
        else
            errx(2, "no such step: %s", step);
    }
    return 0;
}
