/* A condition on a metric, such as `disk.write:vda > 200MB/s for 3s`. */
#pragma once

#include <stdint.h>

#include "common/error.h"
#include "common/system_reading.h"

#define TRIGGER_AFTER_NAME ":<> "

struct trigger {
    char *text; /* printable */
    const struct system_metric *metric;
    char *subject; /* a pattern; "" for the total */
    bool is_below;
    double threshold;
    uint64_t duration_ns;

    uint64_t held_ns;
    bool has_fired; /* set by its user; cleared once the condition no longer holds */
};

/* `text` starts with the name of `metric`. The trigger needs its deinit even after a failure. */
bool trigger_init(struct trigger *trigger, const struct system_metric *metric, const char *text,
                  struct error *error);
void trigger_deinit(struct trigger *trigger);

bool trigger_watches(const struct trigger *trigger, const struct system_reading *reading);

/* Takes the readings of the next `interval_ns`. If it is due, returns the one that makes it so. */
const struct system_reading *trigger_update(struct trigger *trigger,
                                            const struct system_readings *readings,
                                            uint64_t interval_ns);
