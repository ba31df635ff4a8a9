#include "cli/event_config.h"

#include "cli/value.h"
#include "common/cleanup.h"
#include "common/text.h"

#define MAX_PERIOD (UINT64_C(1) << 48)

enum {
    MAX_EVENTS = 64
};

static const char period_modifier[] = ":sa=";

/* Takes the modifier out of the name, wherever it stands among others. */
static bool take_period(char *name, uint64_t *period, struct error *error)
{
    char *modifier = strstr(name, period_modifier);
    if (!modifier)
        return true;
    const char *digits = modifier + strlen(period_modifier), *rest = strchrnul(digits, ':');
    AUTO_FREE char *number = string_format("%.*s", (int)(rest - digits), digits);
    memmove(modifier, rest, strlen(rest) + 1);
    return value_parse_integer("sa", number, 1, MAX_PERIOD, period, error);
}

bool event_config_parse(const char *list, struct perf_events *events, struct error *error)
{
    AUTO_FREE char *copy = string_copy(list);
    for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
        uint64_t period = 0;
        if (!take_period(name, &period, error))
            return false;
        if (events->count == MAX_EVENTS)
            return error_usage(error, "event-config takes at most %d events", MAX_EVENTS);
        if (perf_events_find(events, name))
            return error_usage(error, "event-config names %s twice", name);
        struct perf_event event;
        if (!perf_event_init(&event, name, error))
            return false;
        if (period)
            event.period = period;
        array_push(events, event);
    }
    return true;
}
