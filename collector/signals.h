/* Takes the signals that end a collection, and those that must not end us, while it runs. */
#pragma once

#include <signal.h>
#include <stdint.h>

struct signals {
    sigset_t awaited;
    sigset_t previous_mask;
    struct sigaction previous_actions[3];
};

/* Call before starting a thread, so that all threads block them. */
void signals_init(struct signals *signals);
void signals_deinit(struct signals *signals);

/* Sleeps until a child changes state, or a request to stop comes: then returns its signal. */
int signals_wait(const struct signals *signals, uint64_t timeout_ns);
/* The signals that ask us to stop. */
sigset_t signals_requests(const struct signals *signals);
/* A request to stop that has come already, or 0. */
int signals_take_pending(const struct signals *signals);
