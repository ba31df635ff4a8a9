/* How a preloaded library learns of its collector, and gives it the sample memory. */
#pragma once

#include <errno.h>
#include <pthread.h>

#include "agent/channel.h"

struct invitation {
    struct channel_address collector;
    char socket_id[AGENT_TOKEN_SIZE + 1];
    struct sample_plan plan;
    bool follows_children;
};

/* From the library's variable. False unless it was preloaded, and may sample this process. */
bool invitation_accept(struct invitation *invitation, const char *options, const char *library);
/* Returns a socket, which the caller closes, and the collector as it is seen from here; or -1. */
int invitation_connect(const struct invitation *invitation, struct channel_address *collector);
bool invitation_send_memory(const struct invitation *invitation, int socket_fd, int fd);

/* What the program must not notice of our calls. */
struct disguise {
    int saved_errno, cancel_state;
};

static inline struct disguise disguise_begin(void)
{
    struct disguise disguise = {errno, 0};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &disguise.cancel_state);
    return disguise;
}

static inline void disguise_end(const struct disguise *disguise)
{
    pthread_setcancelstate(disguise->cancel_state, NULL);
    errno = disguise->saved_errno;
}

#define DISGUISED                                                                                  \
    __attribute__((cleanup(disguise_end), unused)) struct disguise disguise = disguise_begin()
