/* Loads the agent into a running JVM, by HotSpot's attach protocol. */
#pragma once

#include "collector/collection.h"
#include "collector/process/process.h"

struct agent_load_request {
    /* Its mappings are read, and its JVM's reader is started if the JVM is far enough. */
    struct process *process;
    enum agent_policy policy; /* AGENT_AUTO or AGENT_ON */
    const char *agent_path;
    /*
     * Must be called every few milliseconds while waiting, since the agent replays more code than
     * its ring holds. It reads the process again. Returns false if the user wants to stop.
     */
    bool (*keep_waiting)(void *context);
    void *context;
    /* Set if the agent was loaded although the JVM prints a warning about that. */
    bool was_not_silent;
};

/*
 * Never harms the target, and under AGENT_AUTO makes it print nothing unless it cannot be read from
 * outside. On failure the message says why there is no agent, in words fit for the summary.
 */
bool agent_load(struct agent_load_request *request, struct error *error);
