/*
 * How the ranks of an MPI job come to share one result, on any number of hosts. They never talk to
 * each other and take no lock: each decision is a rename or an exclusive create, which are atomic
 * on network file systems too.
 */
#pragma once

#include "result/directory.h"

enum {
    MAX_JOB_ID = 256
};

struct job_rank {
    unsigned long rank;
    unsigned long size;  /* 0 if unknown */
    char id[MAX_JOB_ID]; /* the same for all ranks and for no other job; empty if unknown */
};

/* Creates the job's result, or finds the one that another rank has created. */
char *result_job_join(const struct result_name *name, const struct job_rank *job,
                      struct error *error);
/* Call once the rank's part is closed. True for one rank only: the last to leave. */
bool result_job_leave(const char *dir, const struct job_rank *job);

/* 0 if the result is no job's, or is an archive. */
size_t result_job_joined_count(const char *dir);
