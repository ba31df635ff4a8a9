/* The results that a collection writes: one, or with rotation one after another. */
#pragma once

#include "collector/collection.h"
#include "collector/control.h"
#include "collector/record/recorder.h"

struct series {
    const struct collection_options *options;
    const struct collection_observer *observer;
    pid_t pid;
    ARRAY(char *) dirs; /* those that are kept; the last is being written */
    unsigned long result_count;
    uint64_t start_ns;   /* of the last */
    uint64_t segment_ns; /* when a ring buffer last moved on */
    struct recorder *recorder;
    struct control *control; /* NULL where the file system has no sockets */
    char *snapshot_dir;      /* while one is being written */
};

/* Creates the first result's directory. */
bool series_init(struct series *series, struct error *error);
/* Leaves the results on disk. The recorder must have finished. */
void series_deinit(struct series *series);

bool series_begin(struct series *series, uint64_t start_ns, struct error *error);
/* Once it is finished. False if other ranks of our job are still writing to the result. */
bool series_leave(const struct series *series);
/* Deletes a first result that has nothing in it, unless it is a job's. */
void series_abandon(struct series *series);

const char *series_dir(const struct series *series);

/* Stores all so far, and lets a ring buffer move on. */
void series_flush(struct series *series, uint64_t now_ns);
bool series_is_full(const struct series *series);
bool series_rotate(struct series *series, uint64_t now_ns, struct error *error);
bool series_begin_snapshot(struct series *series, struct error *error);
bool series_finish(struct series *series, uint64_t end_ns, struct error *error);
