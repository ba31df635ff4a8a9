/* Runs the signal sampler in a JVM whose collector orders it over the agent's channel. */
#pragma once

#include <stdint.h>

#include "agent/channel.h"

/* One for each channel, used by its watcher alone. All zeroes is new. */
struct jvm_sampler {
    bool is_running;
    int fd; /* of the sample memory, until the collector has it; or 0 */
};

/* Obeys an order, and gives new threads their timers. Returns how soon to call it again. */
uint64_t jvm_sampler_tend(struct jvm_sampler *sampler, const struct channel_address *collector,
                          struct agent_channel *channel);
void jvm_sampler_deinit(struct jvm_sampler *sampler);

/* A Java thread that starts need not wait to be found. */
void jvm_sampler_add_own_thread(void);
