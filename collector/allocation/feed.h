/* The records of one sampler, Java or native, in one program. */
#pragma once

#include "collector/allocation/live_set.h"
#include "collector/software/sample_link.h"
#include "common/allocation_wire.h"

#define NATIVE_OBJECT_TYPE "[native memory]"

enum {
    HEAD_START_SLOTS = 256
};

struct feed {
    pid_t pid;
    bool is_java;
    struct sample_link *link;
    size_t queued;             /* records that point here */
    bool is_superseded;        /* by a later program of its process */
    uint64_t process_start_ns; /* as the tracker has it */
    struct live_set live;
    /* The ends of the last two garbage collections, some time apart. */
    uint64_t collected_ns, earlier_collected_ns;
    uint64_t freed_ns;
    bool is_exiting;
    float head_starts[HEAD_START_SLOTS]; /* in bytes, by tid; for JDK 11 */
};

/* A copy of a record, kept until its time has come. Release it with free(). */
struct queued_record {
    struct feed *feed;
    uint64_t sequence;
    struct sample_record header;
    uint8_t data[]; /* and then the name */
};

/* What feeds have in common. */
struct feed_commons {
    struct tracker *tracker;
    const struct collection_options *options;
    struct frame_list stack;
    size_t held_bytes;
    bool has_overflowed; /* a live set had no room */
};

void feed_report(struct feed_commons *commons, const struct queued_record *record);

/* Its process, or NULL if the tracker has none. Forgets what was live before an exec. */
struct process *feed_follow_process(const struct feed_commons *commons, struct feed *feed);

/* Returns the bytes that are left out, since no garbage collection has looked at them. */
uint64_t feed_record_live(struct feed_commons *commons, struct feed *feed, uint64_t now_ns);
