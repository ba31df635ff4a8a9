/*
 * What the targets and the user ask for or announce, such as a pause or a task. These arrive ahead
 * of the samples of their time, and wait here so that each takes effect at its own moment.
 */
#pragma once

#include <sys/types.h>

#include "common/agent_wire.h"
#include "common/array.h"
#include "common/cursor.h"

struct request {
    enum agent_record_type type;
    uint64_t time_ns;
    pid_t pid; /* 0 for the user's */
    pid_t inner_tid;
    size_t depth;
    char *name; /* or NULL */
    uint64_t arrival;
};

/* All zeroes is empty. */
struct request_queue {
    ARRAY(struct request) requests;
    size_t taken;
    uint64_t arrivals;
    bool is_sorted;
};

void request_queue_deinit(struct request_queue *queue);

/* Takes the name over. */
void request_queue_add(struct request_queue *queue, struct request request);
/* Leaves out a record that is malformed or of an unknown type. */
void request_queue_add_record(struct request_queue *queue, pid_t pid,
                              const struct agent_record_header *header, struct cursor body);

/* The earliest one, if it is due at `time_ns`. The caller frees its name. */
bool request_queue_take(struct request_queue *queue, uint64_t time_ns, struct request *request);
