/*
 * A source of samples, or of anything else that is recorded. Its own struct starts with this one.
 * Only the thread that runs the collection calls it, and it reports to the tracker.
 */
#pragma once

#include "collector/process/tracker.h"

struct source {
    const struct source_type *type;
};

struct source_type {
    /* Reports all that happened until `now_ns`; the last time, all that is left or was dropped. */
    void (*drain)(struct source *source, struct tracker *tracker, uint64_t now_ns, bool is_last);
    void (*destroy)(struct source *source);

    /* The rest are optional. */

    /* How long it can go without a drain. */
    uint64_t (*patience_ns)(const struct source *source);
    /* Samples another running process too, which the tracker has been told of. */
    bool (*add_process)(struct source *source, pid_t pid, struct error *error);
    /* Comes before the last drain. */
    void (*stop)(struct source *source);
    /* Adds its facts to a result that has just begun. */
    void (*describe)(const struct source *source, struct recorder *recorder);
};
