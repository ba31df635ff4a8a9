/* Where the JVM enters the agent. */
#include <pthread.h>
#include <stdio.h>

#include "agent/channel.h"
#include "agent/events.h"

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

static bool parse_options(const char *options, char *token, int *collector_pid)
{
    return options &&
           sscanf(options, AGENT_OPTION_CHANNEL "=%16[0-9a-f]," AGENT_OPTION_COLLECTOR "=%d", token,
                  collector_pid) == 2;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)reserved;
    char token[AGENT_TOKEN_SIZE + 1];
    int collector_pid;
    if (!parse_options(options, token, &collector_pid)) {
        fputs("prof: the agent is loaded by prof; run: prof -collect hotspots -- java ...\n",
              stderr);
        return JNI_ERR;
    }
    touch_stack_above();
    /* Without the agent the collector reads the JVM from outside, and says so. */
    uint32_t features = 0;
    if (events_prepare(vm, &features) && channel_open(token, collector_pid, features))
        events_enable();
    return JNI_OK;
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, void *reserved)
{
    (void)reserved;
    char token[AGENT_TOKEN_SIZE + 1];
    int collector_pid;
    uint32_t features = AGENT_LOADED_LATE;
    if (!parse_options(options, token, &collector_pid) || !events_prepare(vm, &features) ||
        !channel_open(token, collector_pid, features))
        return JNI_ERR;
    events_enable();
    events_replay();
    return JNI_OK;
}
