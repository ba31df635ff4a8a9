/*
 * The kernel tells whether a process catches a signal, but not with which handler. Java code cannot
 * take SIGQUIT from the JVM, so it is still the JVM's unless other native code sets handlers.
 */
#pragma once

#include "collector/process/process.h"

/* The name of a mapped file, not the JDK's own, that may set one; or NULL. The process owns it. */
const char *signal_owner_find_rival(struct process *process);
