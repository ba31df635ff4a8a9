#include "collector/process/requests.h"

#include "common/clock.h"

enum {
    MAX_NAME_LENGTH = 4096
};

void request_queue_deinit(struct request_queue *queue)
{
    for (size_t i = queue->taken; i < queue->requests.count; i++)
        free(queue->requests.items[i].name);
    array_deinit(&queue->requests);
    queue->taken = 0;
}

void request_queue_add(struct request_queue *queue, struct request request)
{
    if (queue->taken > 0)
        array_splice(&queue->requests, 0, queue->taken, 0);
    queue->taken = 0;
    size_t count = queue->requests.count;
    queue->is_sorted = count == 0 || (queue->is_sorted &&
                                      queue->requests.items[count - 1].time_ns <= request.time_ns);
    request.arrival = queue->arrivals++;
    array_push(&queue->requests, request);
}

void request_queue_add_record(struct request_queue *queue, pid_t pid,
                              const struct agent_record_header *header, struct cursor body)
{
    enum agent_record_type type = header->type;
    bool is_task = type == AGENT_TASK_BEGIN || type == AGENT_TASK_END;
    bool has_name = type == AGENT_THREAD_NAME || type == AGENT_MARK || type == AGENT_TASK_BEGIN;
    /* A time to come would keep it here for ever. */
    struct request request = {type, MIN(header->time_ns, monotonic_ns()), .pid = pid};
    if (is_task || has_name)
        request.inner_tid = (pid_t)cursor_varint(&body);
    if (is_task)
        request.depth = cursor_varint(&body);
    const char *name = has_name ? cursor_string(&body) : NULL;
    if (body.failed || type < AGENT_THREAD_NAME || type > AGENT_TASK_END)
        return;
    request.name = name ? string_format("%.*s", MAX_NAME_LENGTH, name) : NULL;
    request_queue_add(queue, request);
}

static int compare_requests(const void *first, const void *second)
{
    const struct request *a = first, *b = second;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
                                    : COMPARE(a->arrival, b->arrival);
}

bool request_queue_take(struct request_queue *queue, uint64_t time_ns, struct request *request)
{
    if (!queue->is_sorted)
        array_sort(&queue->requests, compare_requests);
    queue->is_sorted = true;
    if (queue->taken == queue->requests.count ||
        queue->requests.items[queue->taken].time_ns > time_ns)
        return false;
    *request = queue->requests.items[queue->taken++];
    return true;
}
