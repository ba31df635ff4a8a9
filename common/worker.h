/* A thread that takes no signals, and whose sleep ends when it is asked to stop. */
#pragma once

#include <stdint.h>

#include "common/error.h"

struct worker;

struct worker *worker_create(void (*work)(struct worker *worker, void *context), void *context,
                             struct error *error);
/* Asks it to stop, and waits until `work` has returned. */
void worker_destroy(struct worker *worker);

/* For `work`: sleeps until that monotonic_ns(). False if it should stop instead. */
bool worker_sleep_until(struct worker *worker, uint64_t deadline_ns);
