/* Keeps the log of peers readable: a browser opens many connections, and so does a scanner. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    PEER_LOG_SIZE = 256
};

/* All zeroes is empty. */
struct peer_log {
    struct {
        uint64_t key;
        uint64_t until_ns;
    } recent[PEER_LOG_SIZE];
};

/* False if this address was logged with this reason in the last minute. */
bool peer_log_is_news(struct peer_log *log, const char *address, const char *reason,
                      uint64_t now_ns);
