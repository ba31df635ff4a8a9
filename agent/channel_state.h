/* Internal to the channels' files. */
#pragma once

#include <pthread.h>

#include "agent/channel.h"
#include "agent/channel_memory.h"
#include "common/clock.h"

#define POLL_NS (250 * NS_PER_US)

enum {
    MAX_CHANNELS = 8
};

struct channel {
    struct channel_memory memory; /* a free slot has none */
    struct channel_address address;
    enum channel_role role;
    uint64_t connect_deadline_ns;
    uint64_t exit_deadline_ns;
    uint64_t next_check_ns;
};

extern _Atomic pid_t channels_owner_pid;

/* For all that follows. */
extern pthread_mutex_t channels_lock;
extern struct channel channels[MAX_CHANNELS];
extern uint64_t channels_burst_patience_ns;

#define for_each_open_channel(channel)                                                             \
    for (struct channel *channel = channels; channel < channels + MAX_CHANNELS; channel++)         \
        if (channel->memory.shared)

void channel_release_if_abandoned(struct channel *channel, uint64_t now_ns);
