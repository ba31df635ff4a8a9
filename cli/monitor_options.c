#include "cli/monitor_options.h"

#include "cli/value.h"
#include "collector/metrics/metrics.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"

#define DEFAULT_LISTEN "127.0.0.1:27072"

enum {
    SHORTEST_INTERVAL_MS = 50, /* the kernel counts CPU time in steps of 10 ms */
    LONGEST_INTERVAL_MS = 3600 * 1000,
    MOST_CAPTURES = 1000,
};

static struct choice metric_at(size_t index)
{
    const struct system_metric *metric = system_metric_at(index);
    return metric ? (struct choice){metric->name, metric->title} : (struct choice){0};
}

static const struct choices metric_names = {.noun = "metric", .at = metric_at};

static const struct choices formats = {
    .noun = "format of -monitor",
    .items = (const struct choice[]){{"csv", "A row for each reading."}, {0}},
};

const struct cli_option monitor_option_table[] = {
    {"interval", NULL, "MS", .help = "Read the metrics this often. Default 1000."},
    {"duration", "d", "SECONDS", .help = "Stop after this long. Default unlimited: until Ctrl-C."},
    {"format", NULL, "FORMAT", .help = "Print the readings, and serve nothing.",
     .choices = &formats},
    {"listen", NULL, "ADDRESS:PORT",
     .help = "Where the page is served. Default " DEFAULT_LISTEN
             "; port 0 takes any free one. An address beyond loopback "
             "needs -ip-whitelist."},
    {"ip-whitelist", NULL, "ADDRESSES",
     .help = "Admit only these peers: addresses or CIDR blocks, joined by commas. They need the "
             "URL's token too.",
     .is_repeatable = true},
    {"max-captures", NULL, "N",
     .help = "With -collect, save no more captures than this. Default 10."},
    {"min-capture-gap", NULL, "SECONDS",
     .help = "After a capture, no trigger takes another for this long. Default 60."},
    {"trigger", NULL, "CONDITION",
     .help = "With -collect, take a capture when METRIC[:SUBJECT] goes above or below a value, as "
             "in 'disk.write>200MB/s' or 'cpu.use<5% for 3s'.",
     .choices = &metric_names, .is_repeatable = true},
    {0},
};

static bool refuse_any(const struct arguments *arguments, const char *const *names,
                       const char *complaint, struct error *error)
{
    for (; *names; names++)
        if (arguments_value(arguments, *names, NULL))
            return error_usage(error, "-%s %s", *names, complaint);
    return true;
}

static bool parse_times(const struct arguments *arguments, struct monitor_request *request,
                        struct error *error)
{
    uint64_t interval_ms;
    if (!value_parse_integer("-interval", arguments_value(arguments, "interval", "1000"),
                             SHORTEST_INTERVAL_MS, LONGEST_INTERVAL_MS, &interval_ms, error))
        return error_hint(error, "give it in milliseconds");
    request->interval_ns = interval_ms * NS_PER_MS;
    const char *duration = arguments_value(arguments, "duration", "unlimited");
    return text_equals(duration, "unlimited") ||
           value_parse_seconds("-duration", duration, 0.001, &request->duration_ns, error) ||
           error_hint(error, "give it in seconds, or as `unlimited`");
}

static bool parse_format(const struct arguments *arguments, struct monitor_request *request,
                         struct error *error)
{
    const char *format = arguments_value(arguments, "format", NULL);
    size_t index;
    request->prints_rows = format;
    return !format ||
           (choices_find(&formats, format, &index, error) &&
            refuse_any(arguments, (const char *[]){"listen", "ip-whitelist", "collect", NULL},
                       "does not go with -format, which only prints the readings", error));
}

static bool parse_network(const struct arguments *arguments, struct monitor_request *request,
                          struct error *error)
{
    const char *listen = arguments_value(arguments, "listen", DEFAULT_LISTEN), *list;
    if (!web_endpoint_parse(DEFAULT_LISTEN, &request->listen, error) ||
        !web_endpoint_parse(listen, &request->listen, error))
        return error_prefix(error, "-listen");
    for (size_t i = 0; (list = arguments_value_at(arguments, "ip-whitelist", i)); i++)
        if (!web_networks_parse(list, &request->whitelist, error))
            return error_prefix(error, "-ip-whitelist");
    if (request->whitelist.count || web_address_is_loopback(&request->listen.address))
        return true;
    error_usage(error, "-listen %s can be reached from other machines, so it needs -ip-whitelist",
                listen);
    return error_hint(error, "name who may watch, as in -ip-whitelist 192.0.2.0/24; or stay on "
                             "loopback and tunnel: ssh -L 27072:" DEFAULT_LISTEN " HOST");
}

static bool add_trigger(struct monitor_request *request, const char *text, struct error *error)
{
    AUTO_FREE char *name = string_format("%.*s", (int)strcspn(text, TRIGGER_AFTER_NAME), text);
    size_t index;
    if (!choices_find(&metric_names, name, &index, error))
        return error_prefix(error, "-trigger '%s'", text);
    struct trigger trigger;
    bool is_valid = trigger_init(&trigger, system_metric_at(index), text, error);
    array_push(&request->triggers, trigger);
    return is_valid;
}

static bool parse_recorder(const struct arguments *arguments, struct monitor_request *request,
                           struct error *error)
{
    if (!arguments_value(arguments, "collect", NULL))
        return refuse_any(arguments,
                          (const char *[]){"trigger", "max-captures", "min-capture-gap", NULL},
                          "is for the flight recorder, which needs -collect", error) ||
               error_hint(error, "add -collect hotspots -ring-buffer SECONDS and a target");
    const char *ring_buffer = arguments_value(arguments, "ring-buffer", NULL), *text;
    if (!ring_buffer) {
        error_usage(error, "-monitor with -collect is a flight recorder, and needs -ring-buffer");
        return error_hint(error, "add -ring-buffer SECONDS, for how far back a capture should go");
    }
    for (size_t i = 0; (text = arguments_value_at(arguments, "trigger", i)); i++)
        if (!add_trigger(request, text, error))
            return false;
    return value_parse_seconds("-ring-buffer", ring_buffer, 0.1, &request->ring_buffer_ns, error) &&
           value_parse_integer("-max-captures", arguments_value(arguments, "max-captures", "10"), 1,
                               MOST_CAPTURES, &request->max_captures, error) &&
           value_parse_seconds("-min-capture-gap",
                               arguments_value(arguments, "min-capture-gap", "60"), 0,
                               &request->min_capture_gap_ns, error);
}

bool monitor_request_init(struct monitor_request *request, const struct arguments *arguments,
                          struct error *error)
{
    *request = (struct monitor_request){0};
    return parse_times(arguments, request, error) && parse_format(arguments, request, error) &&
           parse_network(arguments, request, error) && parse_recorder(arguments, request, error);
}

void monitor_request_deinit(struct monitor_request *request)
{
    array_for_each(trigger, &request->triggers)
        trigger_deinit(trigger);
    array_deinit(&request->triggers);
    array_deinit(&request->whitelist);
}
