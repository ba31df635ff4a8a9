/* Finds out whether a parallel launcher has started us, and as which rank. */
#pragma once

#include "result/job.h"

/* False outside a job, and in one of a single rank. */
bool launcher_rank_find(struct job_rank *job);
