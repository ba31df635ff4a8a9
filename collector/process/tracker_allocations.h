/* What the source of allocation samples needs of the tracker, besides being its follower. */
#pragma once

#include "collector/process/tracker.h"

/* Before any agent has connected: has each JVM sample its allocations, unless `interval` is 0. */
void tracker_order_allocations(struct tracker *tracker, uint32_t interval);

/* Carries out the requests until then. False if the collection is paused at that time. */
bool tracker_samples_at(struct tracker *tracker, uint64_t time_ns);

/* For a snapshot: adds what a result that ended now would have, in a segment of its own, which
 * the caller then restarts. False if there is nothing of the kind.
 */
bool tracker_conclude_aside(struct tracker *tracker, uint64_t now_ns);
