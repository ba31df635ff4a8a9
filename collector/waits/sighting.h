/* A thread, as it was once seen waiting. */
#pragma once

#include "collector/code/frame.h"
#include "collector/raw_sample.h"

struct sighting {
    unsigned references;
    uint64_t place; /* the call_place() that it was in */
    uint64_t hash;  /* of all that follows */
    struct frame_list stack;
    uint32_t flags;
    enum wait_kind kind;
    pid_t holder_tid; /* or 0 */
    char *object;     /* or NULL, and so the task */
    char *task;
    bool has_holder; /* it waits for the kind of lock whose holder can be known */
    bool is_late;    /* from a copy that was unwound after the wait, so its object may be missing */
};

/* Takes over what the fields point to, and holds the stack's names and binaries. */
struct sighting *sighting_create(struct sighting fields);
/* These two take NULL too. */
struct sighting *sighting_hold(struct sighting *sighting);
void sighting_release(struct sighting *sighting);
