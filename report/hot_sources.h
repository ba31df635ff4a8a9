/* The source files that are worth keeping with a profile. */
#pragma once

#include "result/reader.h"

struct hot_source {
    uint32_t file; /* the id of its stored name */
    bool is_java;
    uint64_t samples;
};

struct hot_sources {
    ARRAY(struct hot_source) list;
};

/*
 * Those of the frames that one sample in a thousand passes through, of any metric, the hottest
 * first. Deinitialise it whether this fails or not.
 */
bool hot_sources_init(struct hot_sources *sources, const struct result *result,
                      struct error *error);
void hot_sources_deinit(struct hot_sources *sources);
