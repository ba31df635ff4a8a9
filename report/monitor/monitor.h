/*
 * The live monitor: it keeps the readings that it is given, serves them to its page, and checks
 * them against the triggers. One thread may add readings while another serves.
 */
#pragma once

#include "report/monitor/captures.h"
#include "report/monitor/trigger.h"

/* What it points to must outlive the monitor. */
struct monitor_options {
    const struct system_metric *(*metric_at)(size_t index); /* NULL past the last */
    uint64_t interval_ns;

    struct captures *captures; /* NULL without a flight recorder */
    struct trigger *triggers;
    size_t trigger_count;
};

struct monitor;

struct monitor *monitor_create(const struct monitor_options *options);
void monitor_destroy(struct monitor *monitor);

/* The readings of the `interval_ns` that have just ended. */
void monitor_add(struct monitor *monitor, const struct system_readings *readings,
                 uint64_t interval_ns);

/* A web_handler whose context is the monitor. */
void monitor_serve(void *context, const struct web_request *request, struct web_response *response);
