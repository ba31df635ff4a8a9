/* Adds the agent to a JDK launcher's command line, and offers it to any program that asks. */
#pragma once

#include "collector/collection.h"
#include "common/array.h"

struct java_command {
    ARRAY(char *) arguments; /* NULL-terminated; borrowed, but for `agent_argument` */
    char *agent_argument;
    ARRAY(char *) variables;   /* `NAME=VALUE`s for the environment; NULL-terminated */
    const char *agent_absence; /* why a JVM that is the target gets no agent, or NULL */
};

/* `program` is the path of the command's first word. Deinitialise it whether this fails or not. */
bool java_command_init(struct java_command *command, const struct collection_options *options,
                       const char *program, const char *token, struct error *error);
void java_command_deinit(struct java_command *command);
