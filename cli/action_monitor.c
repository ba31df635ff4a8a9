#include <errno.h>

#include "cli/action.h"
#include "cli/action_collect.h"
#include "cli/message.h"
#include "cli/monitor_recorder.h"
#include "collector/metrics/metrics.h"
#include "collector/signals.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "common/worker.h"
#include "report/monitor/monitor.h"
#include "report/monitor/peer_log.h"
#include "report/monitor/rows.h"
#include "report/web/server.h"

DEFINE_CLEANUP(struct metrics, metrics_destroy)

struct session {
    const struct monitor_request *request;
    struct flight_recorder recorder;
    struct monitor *monitor;
    struct web_server *server;
    struct peer_log peers;
    struct worker *reader;
};

/* After a delay it skips a beat, rather than measure over a very short interval. */
static uint64_t next_beat(uint64_t start_ns, uint64_t interval_ns, uint64_t last_ns)
{
    return start_ns + ((last_ns - start_ns + interval_ns / 2) / interval_ns + 1) * interval_ns;
}

static bool print_rows(const struct monitor_request *request, struct error *error)
{
    CLEANUP(metrics_destroyp) struct metrics *metrics = metrics_create(METRICS_ALL, "");
    uint64_t start_ns = monotonic_ns(), now_ns = start_ns;
    uint64_t end_ns = request->duration_ns ? start_ns + request->duration_ns : UINT64_MAX;
    metrics_read(metrics, start_ns);
    CLEANUP(buffer_deinit) struct buffer rows = {0};
    buffer_append_text(&rows, ROWS_HEADER);
    for (;;) {
        if (!file_write_all(STDOUT_FILENO, rows.data, rows.size))
            return error_system(error, "write to stdout");
        if (now_ns >= end_ns)
            return true;
        struct timespec beat =
            timespec_from_ns(MIN(next_beat(start_ns, request->interval_ns, now_ns), end_ns));
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &beat, NULL);
        now_ns = monotonic_ns();
        uint64_t unix_ms = clock_ns(CLOCK_REALTIME) / NS_PER_MS;
        rows.size = 0;
        rows_append(&rows, unix_ms, metrics_read(metrics, now_ns));
    }
}

static void warn_of_blind_trigger(const struct trigger *trigger,
                                  const struct system_readings *readings)
{
    bool has_metric = false;
    array_for_each(reading, readings) {
        /* Processes come and go, so it is no fault if that one is not there now. */
        if (trigger_watches(trigger, reading) ||
            (reading->metric == trigger->metric && trigger->metric->has_no_total))
            return;
        has_metric |= reading->metric == trigger->metric;
    }
    message_warning("-trigger '%s' has nothing to watch for now: %s", trigger->text,
                    has_metric ? "`prof -monitor -format csv -duration 1` names what there is"
                               : trigger->metric->absence);
}

static bool names_processes(const struct trigger *trigger)
{
    return text_starts_with(trigger->metric->name, "process.") &&
           !text_equals(trigger->subject, "*");
}

static bool is_named_by_a_trigger(const void *request, const struct system_reading *reading)
{
    array_for_each(trigger, &((const struct monitor_request *)request)->triggers)
        if (names_processes(trigger) && trigger_watches(trigger, reading))
            return true;
    return false;
}

static void read_metrics(struct worker *worker, void *context)
{
    struct session *session = context;
    CLEANUP(metrics_destroyp) struct metrics *metrics = metrics_create(METRICS_ALL, "");
    array_for_each(trigger, &session->request->triggers)
        if (names_processes(trigger))
            metrics_include_processes(
                metrics, (struct reading_filter){is_named_by_a_trigger, session->request});
    uint64_t start_ns = monotonic_ns(), last_ns = start_ns;
    metrics_read(metrics, start_ns);
    while (
        worker_sleep_until(worker, next_beat(start_ns, session->request->interval_ns, last_ns))) {
        uint64_t now_ns = monotonic_ns();
        const struct system_readings *readings = metrics_read(metrics, now_ns);
        monitor_add(session->monitor, readings, now_ns - last_ns);
        if (last_ns == start_ns)
            array_for_each(trigger, &session->request->triggers)
                warn_of_blind_trigger(trigger, readings);
        last_ns = now_ns;
    }
}

static void serve(void *session, const struct web_request *request, struct web_response *response)
{
    monitor_serve(((struct session *)session)->monitor, request, response);
}

static void log_peer(void *context, const char *address, bool is_accepted, const char *reason)
{
    struct session *session = context;
    if (!peer_log_is_news(&session->peers, address, reason, monotonic_ns()))
        return;
    if (is_accepted)
        message_notice("accepted %s: %s", address, reason);
    else
        message_warning("rejected %s: %s", address, reason);
}

static bool session_init(struct session *session, const struct monitor_request *request,
                         struct error *error)
{
    *session = (struct session){.request = request};
    if (request->ring_buffer_ns)
        flight_recorder_init(&session->recorder, request);
    session->monitor = monitor_create(&(struct monitor_options){
        .metric_at = system_metric_at,
        .interval_ns = request->interval_ns,
        .captures = session->recorder.captures,
        .triggers = request->triggers.items,
        .trigger_count = request->triggers.count,
    });
    const struct web_server_options options = {
        .listen = &request->listen,
        .whitelist = &request->whitelist,
        .handler = serve,
        .on_peer = log_peer,
        .context = session,
    };
    if ((session->server = web_server_create(&options, error)))
        return true;
    return error_hint(error,
                      error->system_code == EADDRINUSE
                          ? "another monitor may be running; -listen 0 takes any free port"
                          : "give -listen an address of this machine, and a port above 1023");
}

/* May be called twice. */
static void session_end(void *context)
{
    struct session *session = context;
    if (session->reader)
        worker_destroy(TAKE(session->reader));
    if (session->server)
        web_server_destroy(TAKE(session->server));
    if (session->monitor)
        monitor_destroy(TAKE(session->monitor));
    flight_recorder_deinit(&session->recorder);
}

static bool watch(struct session *session, struct error *error)
{
    CLEANUP(signals_deinit) struct signals signals;
    signals_init(&signals);
    if (!(session->reader = worker_create(read_metrics, session, error)))
        return false;
    message_notice("open this URL in a browser; Ctrl-C stops the monitor");
    if (puts(web_server_url(session->server)) < 0 || fflush(stdout) != 0)
        return error_system(error, "write to stdout");

    uint64_t duration_ns = session->request->duration_ns;
    uint64_t end_ns = duration_ns ? monotonic_ns() + duration_ns : UINT64_MAX;
    for (uint64_t now_ns; (now_ns = monotonic_ns()) < end_ns;)
        if (signals_wait(&signals, MIN(end_ns - now_ns, 3600 * NS_PER_S)))
            break;
    return true;
}

/* Only now, so that the target inherits nothing that a GPU's library opens. stdout is its own. */
static void on_collection_started(void *context, const char *result_dir)
{
    struct session *session = context;
    session->recorder.result_dir = string_copy(result_dir);
    struct error error = {0};
    if ((session->reader = worker_create(read_metrics, session, &error)))
        message_notice("the monitor is at %s", web_server_url(session->server));
    else
        message_warning("the monitor has no readings: %s", error.message);
}

static bool run(const struct arguments *arguments, int *exit_status, struct error *error)
{
    CLEANUP(monitor_request_deinit) struct monitor_request request;
    if (!monitor_request_init(&request, arguments, error))
        return false;
    if (request.prints_rows)
        return print_rows(&request, error);

    CLEANUP(session_end) struct session session;
    if (!session_init(&session, &request, error))
        return false;
    if (!request.ring_buffer_ns)
        return watch(&session, error);
    const struct collect_host host = {session.recorder.after_ns, on_collection_started, session_end,
                                      &session};
    return collect_run(arguments, &host, exit_status, error);
}

const struct action action_monitor = {
    .option.name = "monitor",
    .option.help =
        "Show live graphs of this machine in a browser. With -collect TYPE, -ring-buffer "
        "and a target, also save a profile when something happens.",
    .option_tables = {monitor_option_table},
    .companion = &action_collect,
    .examples =
        (const char *const[]){
            "prof -monitor",
            "prof -monitor -format csv -duration 60",
            "prof -monitor -listen 0.0.0.0:27072 -ip-whitelist 192.0.2.0/24",
            "prof -monitor -c hotspots -ring-buffer 20 -trigger 'cpu.use>90' -- ./server",
            NULL,
        },
    .run = run,
};
