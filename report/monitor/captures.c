#include "report/monitor/captures.h"

#include <inttypes.h>
#include <pthread.h>

#include "common/clock.h"
#include "common/text.h"
#include "common/worker.h"
#include "report/viewer/viewer.h"

struct capture {
    uint64_t unix_ms;
    char *reason;
    char *path;    /* once it is saved */
    char *failure; /* or else */
};

struct captures {
    struct capture_options options;

    pthread_mutex_t lock; /* for this group */
    ARRAY(struct capture) list;
    bool is_busy;
    uint64_t requested_ns;
    struct worker *worker;

    /* Only one is open, so that memory does not grow with their number. */
    size_t viewed;
    struct result *result;
    struct query query;
    struct viewer *viewer;
};

struct captures *captures_create(const struct capture_options *options)
{
    struct captures *captures = NEW(struct captures);
    captures->options = *options;
    captures->query = DEFAULT_QUERY;
    pthread_mutex_init(&captures->lock, NULL);
    return captures;
}

static void close_viewer(struct captures *captures)
{
    if (captures->viewer)
        viewer_destroy(TAKE(captures->viewer));
    if (captures->result)
        result_close(TAKE(captures->result));
}

void captures_destroy(struct captures *captures)
{
    if (captures->worker)
        worker_destroy(captures->worker);
    close_viewer(captures);
    array_for_each(capture, &captures->list) {
        free(capture->reason);
        free(capture->path);
        free(capture->failure);
    }
    array_deinit(&captures->list);
    pthread_mutex_destroy(&captures->lock);
    free(captures);
}

/* The list does not change while it is busy, so only the outcome needs the lock. */
static void save_last(struct worker *worker, void *context)
{
    struct captures *captures = context;
    const struct capture_options *options = &captures->options;
    struct capture *capture = &captures->list.items[captures->list.count - 1];
    options->begin(options->context, capture->reason);

    struct error error = {0};
    char *path = NULL;
    if (worker_sleep_until(worker, captures->requested_ns + options->after_ns))
        path = options->save(options->context, &error);
    else
        error_set(&error, "the collection ended first, and its own result holds that moment");
    options->end(options->context, path, &error, captures->list.count == options->max_count);

    pthread_mutex_lock(&captures->lock);
    capture->path = path;
    capture->failure = path ? NULL : text_printable(error.message);
    captures->is_busy = false;
    pthread_mutex_unlock(&captures->lock);
}

static bool may_capture(const struct captures *captures, bool is_automatic, struct error *error)
{
    const struct capture_options *options = &captures->options;
    if (captures->is_busy)
        return error_set(error, "A capture is being saved.");
    if (captures->list.count >= options->max_count)
        return error_set(error, "All %" PRIu64 " captures that -max-captures allows are taken.",
                         options->max_count);
    if (is_automatic && captures->list.count &&
        monotonic_ns() - captures->requested_ns < options->min_gap_ns)
        return error_set(error, "The last capture is too recent.");
    return true;
}

static bool begin(struct captures *captures, const char *reason, uint64_t unix_ms,
                  struct error *error)
{
    if (captures->worker)
        worker_destroy(captures->worker);
    array_push(&captures->list, (struct capture){unix_ms, string_copy(reason), NULL, NULL});
    captures->requested_ns = monotonic_ns();
    captures->is_busy = true;
    if ((captures->worker = worker_create(save_last, captures, error)))
        return true;
    free(captures->list.items[--captures->list.count].reason);
    captures->is_busy = false;
    return false;
}

bool captures_request(struct captures *captures, const char *reason, bool is_automatic,
                      uint64_t unix_ms, struct error *error)
{
    pthread_mutex_lock(&captures->lock);
    bool is_begun =
        may_capture(captures, is_automatic, error) && begin(captures, reason, unix_ms, error);
    pthread_mutex_unlock(&captures->lock);
    return is_begun;
}

json_t *captures_describe(struct captures *captures)
{
    json_t *list = json_array();
    pthread_mutex_lock(&captures->lock);
    array_for_each(capture, &captures->list) {
        AUTO_FREE char *path = capture->path ? text_printable(capture->path) : NULL;
        json_array_append_new(
            list, json_pack("{sI ss ss? ss?}", "time", (json_int_t)capture->unix_ms, "reason",
                            capture->reason, "path", path, "failure", capture->failure));
    }
    pthread_mutex_unlock(&captures->lock);
    const struct capture_options *options = &captures->options;
    return json_pack("{sI sI sI so}", "before", (json_int_t)(options->before_ns / NS_PER_MS),
                     "after", (json_int_t)(options->after_ns / NS_PER_MS), "limit",
                     (json_int_t)options->max_count, "captures", list);
}

static const char *path_of(struct captures *captures, size_t number)
{
    pthread_mutex_lock(&captures->lock);
    const char *path = number < captures->list.count ? captures->list.items[number].path : NULL;
    pthread_mutex_unlock(&captures->lock);
    return path;
}

static bool open_viewer(struct captures *captures, size_t number, struct error *error)
{
    if (captures->viewer && captures->viewed == number)
        return true;
    const char *path = path_of(captures, number);
    if (!path)
        return error_set(error, "There is no such capture.");
    close_viewer(captures);
    captures->viewed = number;
    return (captures->result = result_open(path, error)) &&
           (captures->viewer = viewer_create(captures->result, NULL, &captures->query, error));
}

void captures_serve(void *context, const struct web_request *request, struct web_response *response)
{
    struct captures *captures = context;
    char *end;
    size_t number = strtoul(request->path, &end, 10);
    struct error error = {0};
    if (!open_viewer(captures, end > request->path && *end == '/' ? number : SIZE_MAX, &error)) {
        web_respond_error(response, WEB_NOT_FOUND, "%s", error.message);
        return;
    }
    struct web_request inner = *request;
    inner.path = end + 1;
    viewer_serve(captures->viewer, &inner, response);
}
