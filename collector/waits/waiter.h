/*
 * One thread's waits. A wait lasts from when the thread leaves its CPU until it runs again. One
 * that was seen is recorded as it was; a long one in pieces. The rest go through the ledger.
 */
#pragma once

#include "collector/waits/ledger.h"
#include "collector/waits/lookout.h"
#include "collector/waits/switch_valve.h"

/* What all waiters have in common. */
struct wait_commons {
    struct tracker *tracker;
    struct lookout *lookout;
    bool has_switches; /* the kernel reports each, for now; otherwise they are polled for */
    struct switch_load load;
    bool is_io_only;
    uint64_t round_ns; /* how long it takes, of late, to look at every thread once */
    struct sighting *unseen, *unseen_idle, *queued; /* for time without a stack */
};

struct waiter {
    struct wait_commons *commons;
    struct subject subject;
    struct thread_probe probe;
    size_t stack_size;

    enum waiter_state {
        WAITER_UNKNOWN, /* no news of it since `began_ns` */
        WAITER_RUNNING, /* when polled, perhaps only ready to */
        WAITER_BLOCKED,
        WAITER_PREEMPTED,
    } state;
    uint64_t began_ns;
    uint64_t recorded_ns;      /* of this wait, up to then */
    struct sighting *sighting; /* of this wait; or NULL */
    uint64_t stands_for_ns;    /* the sighting does */
    uint64_t sighted_ns;
    uint64_t looked_ns;
    struct schedule_times times; /* as last read */

    struct wait_ledger ledger;
    uint64_t queued_ns, queued_count;
    uint64_t settled_ns; /* all of these are since then */

    /* With switches: sightings that belong to a wait which the records have yet to tell of. */
    struct early_sighting {
        struct sighting *sighting;
        uint64_t time_ns;
        uint64_t gap_ns; /* since the look before */
    } early;
    struct sighting *sampled;
    uint64_t sampled_ns;
    uint64_t sampled_count; /* the waits that it stands for */
    bool has_switched;      /* since the last look */

    uint64_t settled_queue_ns; /* what `times` had for it at `settled_ns` */

    /* With polling. */
    uint64_t timed_ns;
    uint64_t place;         /* of this wait */
    int64_t unexplained_ns; /* neither running, nor queued, nor in a wait while it was seen */
    bool was_seen_blocked;  /* since `settled_ns` */
};

struct waiter *waiter_create(struct wait_commons *commons, const struct subject *thread,
                             uint64_t since_ns);
void waiter_destroy(struct waiter *waiter);

/* Records what has become due. */
void waiter_tidy(struct waiter *waiter, uint64_t now_ns);
/* Records all up to this time, or during a pause drops it. */
void waiter_cut(struct waiter *waiter, uint64_t time_ns);

/* Forgets what the thread was doing, and starts from this time. */
void waiter_restart(struct waiter *waiter, uint64_t time_ns);

/* In waiter_switches.c. A look comes after all the switches from before the previous look. */
void waiter_on_switch(struct waiter *waiter, uint64_t time_ns, enum switch_kind kind);
void waiter_on_switch_sample(struct waiter *waiter, struct sighting *sighting, uint64_t time_ns,
                             uint64_t count);
/* The part of waiter_on_switch() for a waiter that is polled, and gets only some switches. */
void waiter_follow_sample(struct waiter *waiter, uint64_t time_ns, enum switch_kind kind);
/* Gives the present wait the early sighting, if that was taken during it and until then. */
void waiter_adopt_sighting(struct waiter *waiter, uint64_t time_ns);
/* Says whether it has found the thread running, which no switch had told. */
bool waiter_look(struct waiter *waiter, const struct watched_thread *watched);

/* In waiter_polls.c. Says whether the thread seems to be running. */
bool waiter_poll(struct waiter *waiter, const struct watched_thread *watched);
/* After a cut at this time. */
void waiter_begin_polling(struct waiter *waiter, uint64_t time_ns);

/* For those two files. */

/* Whether the present wait has no sighting, or one of a lock that may have changed hands. */
bool waiter_needs_sighting(const struct waiter *waiter, uint64_t now_ns);
/* Takes it over, for the present wait from this time on; if it is the first, for all of it. */
void waiter_set_sighting(struct waiter *waiter, struct sighting *sighting, uint64_t time_ns);
/* Accounts for the present wait up to this time. */
void waiter_account(struct waiter *waiter, uint64_t until_ns);
void waiter_enter(struct waiter *waiter, enum waiter_state state, uint64_t time_ns);
