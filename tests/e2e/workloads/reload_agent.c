/* reload_agent COPY: attaches that copy of the agent, deletes it, and finds it by a descriptor. */
#include <dlfcn.h>
#include <jni.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    DESCRIPTORS = 16
};

static jint JNICALL get_no_environment(JavaVM *vm, void **result, jint version)
{
    (void)vm, (void)result, (void)version;
    return JNI_EVERSION;
}

int main(int argc, char **argv)
{
    void *agent = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    jint (*on_attach)(JavaVM *, char *, void *) = agent ? dlsym(agent, "Agent_OnAttach") : NULL;
    if (!on_attach)
        return EXIT_FAILURE;
    const struct JNIInvokeInterface_ invocation = {.GetEnv = get_no_environment};
    JavaVM vm = &invocation;
    char options[] = "channel=0123456789abcdef,collector=0";
    on_attach(&vm, options, NULL);
    unlink(argv[1]);

    for (int fd = STDERR_FILENO + 1; fd < DESCRIPTORS; fd++) {
        char path[32];
        snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
        if (dlopen(path, RTLD_NOW) == agent)
            puts("the same library");
    }
    return EXIT_SUCCESS;
}
