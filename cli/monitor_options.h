/* The options of `-monitor`. */
#pragma once

#include "cli/arguments.h"
#include "report/monitor/trigger.h"
#include "report/web/address.h"

extern const struct cli_option monitor_option_table[];

struct monitor_request {
    uint64_t interval_ns;
    uint64_t duration_ns; /* 0 is none */
    bool prints_rows;

    struct web_endpoint listen;
    web_network_list whitelist;

    uint64_t ring_buffer_ns; /* 0 without a flight recorder */
    ARRAY(struct trigger) triggers;
    uint64_t max_captures;
    uint64_t min_capture_gap_ns;
};

/* The request needs its deinit even after a failure. */
bool monitor_request_init(struct monitor_request *request, const struct arguments *arguments,
                          struct error *error);
void monitor_request_deinit(struct monitor_request *request);
