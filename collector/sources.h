/* The sources of one collection: the best that this machine permits for its analyses. */
#pragma once

#include "collector/source.h"
#include "collector/target.h"

struct sources {
    /* Drained in this order. The first also reports forks, exits, names and mappings. */
    ARRAY(struct source *) all;
    struct source *allocations;            /* one of them, or NULL */
    bool can_wait;                         /* perf_event alone, whose samples the kernel keeps */
    struct kernel_symbols *kernel_symbols; /* for the recorder to take; or NULL */
    const char *mode;
    char *mode_reason;
};

/* Starts them; a launched target has not run yet. Needs sources_deinit() even after a failure. */
bool sources_init(struct sources *sources, struct target *target, struct error *error);
void sources_deinit(struct sources *sources);

/* These do what `struct source_type` says, for all. */
void sources_drain(struct sources *sources, struct tracker *tracker, uint64_t now_ns, bool is_last);
uint64_t sources_patience_ns(const struct sources *sources);
void sources_stop(struct sources *sources);
void sources_describe(const struct sources *sources, struct recorder *recorder);
