/*
 * Threads that each start the next can outrun an attach, and then none of them inherits events. The
 * kernel reports a birth only where events are inherited, which tells those threads from the rest.
 */
#pragma once

#include "collector/perf/scope.h"
#include "collector/process/tracker.h"
#include "collector/procfs.h"

/* All zeroes is empty. */
struct stragglers {
    struct map covered; /* by tid: since when it or its forebear has had all events */
    ARRAY(struct watched_process {
        pid_t pid;
        unsigned checks;
        bool had_stragglers;
        struct pid_list tids; /* as of the last check */
    }) watched;
    unsigned chases;
};

void stragglers_deinit(struct stragglers *stragglers);

/* Adds the threads of a running process, and watches it until none can be left out. */
bool stragglers_add_process(struct stragglers *stragglers, pid_t pid, struct thread_adder *adder,
                            struct error *error);
void stragglers_note_birth(struct stragglers *stragglers, pid_t parent_tid, pid_t tid,
                           uint64_t time_ns);
/* Call once all births from before the last check have been noted. */
void stragglers_check(struct stragglers *stragglers, struct thread_adder *adder,
                      struct tracker *tracker);
/* For when the events are about to go. */
void stragglers_give_up(struct stragglers *stragglers, struct tracker *tracker);
