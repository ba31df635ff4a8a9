/* Where the JVM enters the agent. */
#include <stdio.h>

#include "agent/channel.h"
#include "agent/events.h"

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)reserved;
    char token[AGENT_TOKEN_SIZE + 1];
    int collector_pid;
    if (!options ||
        sscanf(options, AGENT_OPTION_CHANNEL "=%16[0-9a-f]," AGENT_OPTION_COLLECTOR "=%d", token,
               &collector_pid) != 2) {
        fputs("prof: the agent is loaded by prof; run: prof -collect hotspots -- java ...\n",
              stderr);
        return JNI_ERR;
    }
    /* Without the agent the collector reads the JVM from outside, and says so. */
    uint32_t features = 0;
    if (events_prepare(vm, &features) && channel_open(token, collector_pid, features))
        events_enable();
    return JNI_OK;
}
