/* Collects on another machine, and brings the result here. */
#pragma once

#include "collector/remote/login.h"

struct remote_collection {
    struct remote_host host;
    const char *root;       /* of our own installation */
    char *const *arguments; /* for the prof there; NULL-terminated */
    bool relays_input;
    const char *result_dir; /* a result without parts */
    const struct collection_observer *observer;

    /* The outcome. */
    int exit_status; /* of the prof there */
    bool has_result;
};

/* Passes SIGINT, SIGTERM and SIGHUP on while it runs. */
bool remote_collect(struct remote_collection *collection, struct error *error);
