/* Where the JVM enters the agent. */
#include <pthread.h>
#include <stdio.h>

#include "agent/allocation/java_allocations.h"
#include "agent/channel.h"
#include "agent/events.h"
#include "agent/libc_support.h"
#include "agent/standalone/standalone.h"
#include "common/allocation_wire.h"

/*
 * The kernel stops copying a stack at a page that was never touched, and the JVM starts up under a
 * frame with a large, unused buffer.
 */
static void touch_stack_above(void)
{
    enum {
        PAGE_SIZE = 4096,
        REACH = 64 << 10
    };
    pthread_attr_t attributes;
    void *start;
    size_t size;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return;
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    if (pthread_attr_getstack(&attributes, &start, &size) == 0 && here - (uintptr_t)start < size)
        for (uintptr_t page = here; page < (uintptr_t)start + size && page < here + REACH;
             page += PAGE_SIZE)
            (void)*(volatile const char *)page;
    pthread_attr_destroy(&attributes);
}

static bool serve_collector(JavaVM *vm, const struct channel_address *address, uint32_t features)
{
    if (!events_prepare(vm, &features) || !channel_open(address, CHANNEL_FOR_JVM, features))
        return false;
    events_enable();
    return true;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)reserved;
    touch_stack_above();
    struct channel_address address;
    if (channel_address_parse(options, &address)) {
        /* Without the agent the collector reads the JVM from outside, and says so. */
        if (serve_collector(vm, &address, 0) && getenv(MALLOC_VARIABLE))
            java_allocations_start(vm, &address);
        return JNI_OK;
    }
    struct problem problem = {0};
    if (standalone_start(vm, options, 0, &problem))
        return JNI_OK;
    fprintf(stderr, "prof: %s: %s\n", problem.is_usage ? "error" : "warning", problem.text);
    return problem.is_usage ? JNI_ERR : JNI_OK;
}

/* The JVM is running, so all that we may say is the code that jcmd prints. */
JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, void *reserved)
{
    enum {
        CODE_USAGE = 1,
        CODE_FAILED = 2
    };
    (void)reserved;
    struct channel_address address;
    struct problem problem = {0};
    if (channel_address_parse(options, &address)) {
        hold_own_copy_open();
        if (!serve_collector(vm, &address, AGENT_LOADED_LATE))
            return JNI_ERR;
        java_allocations_start(vm, &address);
    } else if (!standalone_start(vm, options, AGENT_LOADED_LATE, &problem)) {
        return problem.is_usage ? CODE_USAGE : CODE_FAILED;
    }
    events_replay();
    return JNI_OK;
}
