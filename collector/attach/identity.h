/* Who and what a running process is. Each text is the caller's to free, and may hold any bytes. */
#pragma once

#include <sys/types.h>

/* The name of its effective user, or else the number; NULL if the process is gone. */
char *identity_user(pid_t pid);

enum jvm_presence {
    JVM_ABSENT,
    JVM_PRESENT,
    JVM_UNKNOWN, /* we may not see its mappings */
};
/* Unless `release` is NULL, it is set to the JDK's version where libjvm gives one. */
enum jvm_presence identity_jvm(pid_t pid, char **release);
