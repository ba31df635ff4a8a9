/* Reaches a prof on another machine with the user's ssh, and puts one there first if need be. */
#pragma once

#include "collector/collection.h"
#include "collector/remote/piped_child.h"

struct remote_host {
    char *destination; /* [USER@]HOST, as ssh takes it */
    char *port;        /* or NULL */
};

/* Takes ssh:[USER@]HOST[:PORT], with an IPv6 address in brackets. */
bool remote_host_init(struct remote_host *host, const char *text, struct error *error);
void remote_host_deinit(struct remote_host *host);

/*
 * `root` is our own installation. On success the far prof has greeted us, on the child's pipes.
 * `signal_fd` is readable when the user gives up. Call remote_logout() whatever the outcome.
 */
bool remote_login(struct piped_child *ssh, const struct remote_host *host, const char *root,
                  int signal_fd, const struct collection_observer *observer, struct error *error);
void remote_logout(struct piped_child *ssh);
