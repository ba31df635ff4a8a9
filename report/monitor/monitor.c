#include "report/monitor/monitor.h"

#include <pthread.h>
#include <sys/utsname.h>

#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"
#include "report/monitor/history.h"

struct monitor {
    struct monitor_options options;
    uint64_t boot_unix_ns;
    pthread_mutex_t lock; /* for the history */
    struct history *history;
};

struct monitor *monitor_create(const struct monitor_options *options)
{
    struct monitor *monitor = NEW(struct monitor);
    monitor->options = *options;
    monitor->boot_unix_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
    pthread_mutex_init(&monitor->lock, NULL);
    monitor->history = history_create();
    return monitor;
}

void monitor_destroy(struct monitor *monitor)
{
    history_destroy(monitor->history);
    pthread_mutex_destroy(&monitor->lock);
    free(monitor);
}

/* Unlike the wall clock, this never goes back. */
static uint64_t unix_ms(const struct monitor *monitor)
{
    return (monitor->boot_unix_ns + clock_ns(CLOCK_BOOTTIME)) / NS_PER_MS;
}

/* One that a limit holds back stays due, for as long as its condition holds. */
static void check_trigger(struct monitor *monitor, struct trigger *trigger,
                          const struct system_readings *readings, uint64_t interval_ns)
{
    const struct system_reading *cause = trigger_update(trigger, readings, interval_ns);
    if (!cause)
        return;
    AUTO_FREE char *reason = *cause->subject
                                 ? string_format("%s, on %s", trigger->text, cause->subject)
                                 : string_copy(trigger->text);
    struct error ignored;
    trigger->has_fired =
        captures_request(monitor->options.captures, reason, true, unix_ms(monitor), &ignored);
}

void monitor_add(struct monitor *monitor, const struct system_readings *readings,
                 uint64_t interval_ns)
{
    pthread_mutex_lock(&monitor->lock);
    history_add(monitor->history, unix_ms(monitor), readings);
    pthread_mutex_unlock(&monitor->lock);
    for (size_t i = 0; i < monitor->options.trigger_count; i++)
        check_trigger(monitor, &monitor->options.triggers[i], readings, interval_ns);
}

static void serve_page(UNUSED void *context, UNUSED const struct web_request *request,
                       struct web_response *response)
{
    web_respond_file(response, "monitor/index.html");
}

static json_t *describe_metrics(const struct monitor_options *options)
{
    json_t *metrics = json_array();
    const struct system_metric *metric;
    for (size_t i = 0; (metric = options->metric_at(i)); i++)
        json_array_append_new(
            metrics, json_pack("{ss ss ss ss? ss sb}", "name", metric->name, "title", metric->title,
                               "unit", metric->unit, "subjectKind", metric->subject_kind, "absence",
                               metric->absence, "hasTotal", !metric->has_no_total));
    return metrics;
}

static json_t *describe_triggers(const struct monitor_options *options)
{
    json_t *triggers = json_array();
    for (size_t i = 0; i < options->trigger_count; i++) {
        const struct trigger *trigger = &options->triggers[i];
        json_array_append_new(triggers,
                              json_pack("{ss ss sf}", "text", trigger->text, "metric",
                                        trigger->metric->name, "threshold", trigger->threshold));
    }
    return triggers;
}

static void serve_about(void *context, UNUSED const struct web_request *request,
                        struct web_response *response)
{
    const struct monitor_options *options = &((struct monitor *)context)->options;
    struct utsname names = {0};
    uname(&names);
    AUTO_FREE char *host = text_printable(names.nodename);
    web_respond_json(
        response, json_pack("{ss sI sI sI so so}", "host", host, "cores",
                            (json_int_t)sysconf(_SC_NPROCESSORS_ONLN), "memory",
                            (json_int_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), "interval",
                            (json_int_t)(options->interval_ns / NS_PER_MS), "metrics",
                            describe_metrics(options), "triggers", describe_triggers(options)));
}

static void serve_samples(void *context, const struct web_request *request,
                          struct web_response *response)
{
    struct monitor *monitor = context;
    uint64_t from = strtoull(web_parameter(request, "from", "0"), NULL, 10);
    pthread_mutex_lock(&monitor->lock);
    json_t *page = history_page(monitor->history, from);
    pthread_mutex_unlock(&monitor->lock);
    if (monitor->options.captures)
        json_object_set_new(page, "recorder", captures_describe(monitor->options.captures));
    web_respond_json(response, page);
}

static void serve_capture(void *context, UNUSED const struct web_request *request,
                          struct web_response *response)
{
    struct monitor *monitor = context;
    struct error error = {0};
    if (captures_request(monitor->options.captures, "the Capture button", false, unix_ms(monitor),
                         &error))
        web_respond_json(response, captures_describe(monitor->options.captures));
    else
        web_respond_error(response, WEB_TOO_MANY_REQUESTS, "%s", error.message);
}

static void serve_viewer(void *context, const struct web_request *request,
                         struct web_response *response)
{
    captures_serve(((struct monitor *)context)->options.captures, request, response);
}

void monitor_serve(void *context, const struct web_request *request, struct web_response *response)
{
    enum {
        RECORDER_ROUTE_COUNT = 2
    };
    static const struct web_route routes[] = {
        {.path = "capture", .handler = serve_capture, .is_post = true},
        {.path = "captures/", .handler = serve_viewer},
        [RECORDER_ROUTE_COUNT] = {.path = "", .handler = serve_page},
        {.path = "about", .handler = serve_about},
        {.path = "samples", .handler = serve_samples},
        {0},
    };
    struct monitor *monitor = context;
    web_dispatch(routes + (monitor->options.captures ? 0 : RECORDER_ROUTE_COUNT), monitor, request,
                 response);
}
