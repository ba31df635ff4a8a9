/* What has happened to the targets, gathered from several places and told to the tracker in order.
 */
#pragma once

#include "collector/process/tracker.h"

enum event_kind {
    EVENT_FORK, /* of a process or a thread */
    EVENT_EXEC,
    EVENT_EXIT,
    EVENT_NAME,
    EVENT_MAPPING,
    EVENT_PRELOADED_MAPPING, /* in which the agent's library is no sign of a channel */
    EVENT_CHANNEL,
    EVENT_SAMPLE,
};

struct event {
    enum event_kind kind;
    pid_t pid, tid;
    uint64_t time_ns;
    uint64_t sequence;
    union {
        pid_t parent_pid;
        uint64_t named_ns;
        struct mapping_event mapping;
        struct raw_sample sample; /* the event has its time and ids */
    };
    char data[]; /* the name, the path or the stack */
};

/* All zeroes is empty. */
struct event_queue {
    ARRAY(struct event *) events;
    uint64_t sequence;
};

/* With room for `data_size` bytes, which are not initialised. Release it with free(). */
struct event *event_create(enum event_kind kind, uint64_t time_ns, pid_t pid, pid_t tid,
                           size_t data_size);

void event_queue_deinit(struct event_queue *queue);
/* Takes it over. Events of one time keep the order in which they were added. */
void event_queue_add(struct event_queue *queue, struct event *event);
/* Later ones stay. With `cpus`, samples from any other CPU are left out. */
void event_queue_report(struct event_queue *queue, struct tracker *tracker, uint64_t until_ns,
                        const cpu_set_t *cpus);
