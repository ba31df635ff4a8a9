/* Starts the prof of the agent's own installation on this JVM. */
#pragma once

#include "agent/channel.h"
#include "agent/standalone/options.h"

/* Returns once it is sampling, or has failed, or has taken too long. Fills `address` in. */
bool collector_start(const struct options *options, uint32_t features,
                     struct channel_address *address, struct problem *problem);
