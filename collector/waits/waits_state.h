/* Internal to the source of waits. */
#pragma once

#include "collector/waits/concurrency.h"
#include "collector/waits/jvm_watch.h"
#include "collector/waits/waiter.h"

struct wait_source {
    struct source source;
    struct wait_commons commons;
    struct map waiters; /* by tid */
    struct jvm_watches jvms;
    struct concurrency concurrency;
    struct switch_valve valve;
    bool has_polled;
    uint64_t start_ns, drained_ns, tidied_ns;
    size_t cpu_count;

    ARRAY(struct subject) round; /* the threads that are still to be looked at */
    uint64_t round_began_ns;
    size_t running_in_round;
    uint64_t next_look_ns;
    uint64_t paid_ns; /* when the looks so far are within their share */
};

/* Creates it if the thread is new. */
struct waiter *waits_waiter_of(struct wait_source *waits, const struct thread *thread);
/* Gives the process and the thread, which is NULL once it has ended. */
struct watched_thread waits_find_thread(const struct wait_source *waits,
                                        const struct subject *subject);
/* Begins a round or goes on with one, and sets the time of the next look. */
void waits_look_round(struct wait_source *waits, uint64_t now_ns);
