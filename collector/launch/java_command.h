/* Adds the agent to the command line of a JDK's launcher, where that is safe. */
#pragma once

#include "collector/collection.h"
#include "common/array.h"

struct java_command {
    ARRAY(char *) arguments; /* NULL-terminated; borrowed, but for `agent_argument` */
    char *agent_argument;
    char *tool_options;        /* JAVA_TOOL_OPTIONS to set, or NULL */
    const char *agent_absence; /* why a JVM that is the target gets no agent, or NULL */
};

/* `program` is the path of the command's first word. Deinitialise it whether this fails or not. */
bool java_command_init(struct java_command *command, const struct collection_options *options,
                       const char *program, const char *token, struct error *error);
void java_command_deinit(struct java_command *command);
