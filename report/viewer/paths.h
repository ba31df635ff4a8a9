/*
 * The call paths of some samples, as one tree of sites in depth-first order. Node 0 is the root.
 *
 * A tree that would be too large is folded: a rare path keeps its common start and its leaf, and
 * one marker replaces the callers in between. So every function's own weight stays exact.
 */
#pragma once

#include "report/viewer/catalog.h"
#include "report/viewer/packet.h"

struct path_node {
    uint32_t parent;
    uint32_t site; /* the marker's is the one after the catalog's last */
};

struct paths {
    struct path_node *nodes;
    size_t count;
    uint32_t *node_of_stack; /* for the stacks that have samples */
    uint64_t folded_samples;
    bool has_ordered_samples; /* by rows_order() */
};

/* It has more than `max_nodes` only if the samples have that many leaves. */
struct paths paths_build(const struct catalog *catalog, const uint64_t *samples_of_stack,
                         size_t max_nodes);
void paths_deinit(struct paths *paths);

void paths_write(const struct paths *paths, const struct catalog *catalog, struct packet *packet);
