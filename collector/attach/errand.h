/* What the courier's own files share. All of it runs in the courier, as the JVM's user. */
#pragma once

#include <errno.h>

#include "collector/attach/courier.h"

struct errand {
    const struct courier_plan *plan;
    int report_fd;
    struct courier_report report;
    uint64_t deadline_ns;
    char library_path[1024]; /* for the JVM to load; its limit for an argument */
    int copy_fd;             /* or -1 */
};

/* Records errno with the outcome, and returns false. */
static inline bool errand_fail(struct errand *errand, enum courier_outcome outcome)
{
    errand->report.outcome = outcome;
    errand->report.system_code = errno;
    return false;
}

/* Waits a moment. False once time is up or the JVM is gone. */
bool errand_pause(const struct errand *errand);

/* Names the file behind one of our descriptors. */
enum {
    DESCRIPTOR_PATH_SIZE = 32
};
void errand_descriptor_path(int fd, char path[DESCRIPTOR_PATH_SIZE]);

/* Sets `library_path` to a file that the JVM can read and map, which may be a copy. */
bool errand_place_library(struct errand *errand);
void errand_remove_library(struct errand *errand);

/* Returns a connection to the JVM's listener, which it starts if it must and may; or -1. */
int errand_connect(struct errand *errand);
