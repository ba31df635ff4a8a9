/* What the run loop shares with the commands that steer it. */
#pragma once

#include "collector/series.h"
#include "collector/sources.h"

/* Why a collection stops, and what then becomes of a launched target. */
struct stop {
    const char *reason; /* NULL while it goes on */
    enum {
        FATE_ENDED,
        FATE_END_IT,
        FATE_LET_GO,
        FATE_AWAIT
    } fate;
};

struct collection {
    const struct collection_options *options;
    const struct collection_observer *observer;
    struct signals signals;
    struct tracker *tracker;
    struct target target;
    struct sources sources;
    struct series series;
    uint64_t start_ns;
    uint64_t end_ns; /* by the duration */
    uint64_t submitted_ns, reported_ns, flushed_ns, swept_ns;
    struct error failure; /* that stopped it, if it has a message */
};

static inline struct stop stop_as_configured(const struct collection *collection,
                                             const char *reason)
{
    return (struct stop){reason, collection->options->detach_on_stop ? FATE_LET_GO : FATE_END_IT};
}

/* Returns the time up to which all has been taken in. */
uint64_t collection_drain(struct collection *collection, bool is_last);
void collection_flush(struct collection *collection, uint64_t now_ns);
struct collection_progress collection_progress_at(const struct collection *collection,
                                                  uint64_t now_ns);

/* Carries out a -command, if one has come. A stop or a snapshot is answered once its result is
 * whole. */
struct stop collection_obey_user(struct collection *collection);
/* Answers the command that is still waiting, after the result has been closed. */
void collection_answer_last(struct collection *collection, const struct error *failure);
