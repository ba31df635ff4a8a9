/*
 * Brings events to the threads of a running process. Threads that each start the next can outrun
 * that, and then none of them inherits events. The kernel reports a birth only where events are
 * inherited, which tells those stragglers from the rest.
 */
#pragma once

#include <linux/perf_event.h>

#include "collector/process/tracker.h"
#include "collector/procfs.h"

struct thread_adder {
    /* To fail with ESRCH, for a thread that has ended meanwhile, is no failure. */
    bool (*add)(void *context, pid_t tid, struct error *error);
    void *context;
    size_t listed; /* set to the number of threads that were last found */
};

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
/* Takes the records of these events in the order of time, to learn of births. */
void stragglers_note_record(struct stragglers *stragglers, const struct perf_event_header *record,
                            uint64_t time_ns);
/* Call once all records from before the last check have been noted. */
void stragglers_check(struct stragglers *stragglers, struct thread_adder *adder,
                      struct tracker *tracker);
/* For when the events are about to go. */
void stragglers_give_up(struct stragglers *stragglers, struct tracker *tracker);
