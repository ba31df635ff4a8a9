/* The records of all feeds, kept until the tracker has come to their times. */
#pragma once

#include "collector/allocation/feed.h"

/* All zeroes is empty. */
struct record_queue {
    ARRAY(struct queued_record *) records;
    size_t reported;
    uint64_t sequence;
    bool is_sorted;
};

void record_queue_deinit(struct record_queue *queue);

/* Returns how many of the feed's records have been lost since the last call. */
uint64_t record_queue_take_in(struct record_queue *queue, struct feed *feed);
void record_queue_report(struct record_queue *queue, struct feed_commons *commons,
                         uint64_t until_ns);
