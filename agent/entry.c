/* Where the JVM enters the agent. */
#include <stdio.h>

#include "agent/allocation/java_allocations.h"
#include "agent/channel.h"
#include "agent/events.h"
#include "agent/libc_support.h"
#include "agent/main_stack.h"
#include "agent/standalone/standalone.h"
#include "common/allocation_wire.h"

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
    main_stack_prepare();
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
