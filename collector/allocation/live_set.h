/*
 * The sampled allocations of one program that have not been freed. It holds the names and binaries
 * in their stacks, and keeps each distinct stack of a thread once.
 */
#pragma once

#include "collector/process/tracker.h"

struct amount {
    uint64_t bytes;
    uint32_t count;
};

/* All zeroes is empty, but for `held_bytes`. */
struct live_set {
    struct map blocks;  /* by id */
    struct map sites;   /* by hash */
    size_t *held_bytes; /* of our own memory, in all the sets of a collection */
};

void live_set_clear(struct live_set *set);

/* Takes the place of any with that id. False if the sets are full. */
bool live_set_add(struct live_set *set, uint64_t id, struct amount amount,
                  const struct thread *thread, const struct unwound_sample *sample);
void live_set_remove(struct live_set *set, uint64_t id);

/*
 * Records, as of `now_ns`, those allocated until `until_ns`, and returns the bytes of the others.
 * `process` is NULL if the tracker has forgotten it.
 */
uint64_t live_set_record(struct live_set *set, struct tracker *tracker, struct process *process,
                         uint64_t until_ns, uint64_t now_ns);
