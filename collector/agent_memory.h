/* Finds and maps the memfds that an agent shares with us. The target may have made them up. */
#pragma once

#include <sys/types.h>

/* Opens the process's memfd whose name is `prefix` plus `token`, if it has that size; or -1. */
int agent_memory_open(pid_t pid, const char *prefix, const char *token, size_t size);

/* NULL unless it has that size, and is sealed so that it can give us no SIGBUS. */
void *agent_memory_map(int fd, size_t size);
