#include "collector/software/events.h"

#include "collector/process/tracker_agents.h"

struct event *event_create(enum event_kind kind, uint64_t time_ns, pid_t pid, pid_t tid,
                           size_t data_size)
{
    struct event *event = alloc_resize(NULL, 1, sizeof(*event) + data_size);
    memset(event, 0, sizeof(*event));
    event->kind = kind;
    event->time_ns = time_ns;
    event->pid = pid;
    event->tid = tid;
    return event;
}

void event_queue_deinit(struct event_queue *queue)
{
    array_for_each(event, &queue->events)
        free(*event);
    array_deinit(&queue->events);
}

void event_queue_add(struct event_queue *queue, struct event *event)
{
    event->sequence = queue->sequence++;
    array_push(&queue->events, event);
}

static int compare_events(const void *a, const void *b)
{
    const struct event *first = *(struct event *const *)a, *second = *(struct event *const *)b;
    return first->time_ns != second->time_ns ? COMPARE(first->time_ns, second->time_ns)
                                             : COMPARE(first->sequence, second->sequence);
}

static void report_sample(struct event *event, struct tracker *tracker, const cpu_set_t *cpus)
{
    struct raw_sample *sample = &event->sample;
    sample->time_ns = event->time_ns;
    sample->pid = event->pid;
    sample->tid = event->tid;
    sample->stack.address = sample->registers.value[REGISTER_SP];
    sample->stack.bytes = (const uint8_t *)event->data;
    if (!cpus || (sample->cpu < CPU_SETSIZE && CPU_ISSET(sample->cpu, cpus)))
        tracker_on_sample(tracker, sample);
}

static void report(struct event *event, struct tracker *tracker, const cpu_set_t *cpus)
{
    uint64_t time_ns = event->time_ns;
    switch (event->kind) {
    case EVENT_FORK:
        tracker_on_fork(tracker, time_ns, event->parent_pid, event->parent_pid, event->pid,
                        event->tid);
        break;
    case EVENT_EXEC:
        tracker_on_name(tracker, time_ns, event->pid, event->tid, event->data, true);
        break;
    case EVENT_EXIT:
        tracker_on_exit(tracker, time_ns, event->pid, event->tid);
        break;
    case EVENT_NAME:
        tracker_on_name(tracker, event->named_ns, event->pid, event->tid, event->data, false);
        break;
    case EVENT_MAPPING:
    case EVENT_PRELOADED_MAPPING:
        event->mapping.path = event->data;
        (event->kind == EVENT_MAPPING ? tracker_on_mapping : tracker_on_preloaded_mapping)(
            tracker, time_ns, event->pid, &event->mapping);
        break;
    case EVENT_CHANNEL:
        tracker_on_channel(tracker, event->pid);
        break;
    case EVENT_SAMPLE:
        report_sample(event, tracker, cpus);
        break;
    }
}

void event_queue_report(struct event_queue *queue, struct tracker *tracker, uint64_t until_ns,
                        const cpu_set_t *cpus)
{
    array_sort(&queue->events, compare_events);
    size_t done = 0;
    for (; done < queue->events.count && queue->events.items[done]->time_ns <= until_ns; done++) {
        report(queue->events.items[done], tracker, cpus);
        free(queue->events.items[done]);
    }
    array_splice(&queue->events, 0, done, 0);
}
