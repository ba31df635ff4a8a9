#include "collector/allocation/record_queue.h"

#include "common/clock.h"

struct intake {
    struct record_queue *queue;
    struct feed *feed;
};

static void enqueue(void *context, const struct sample_record *header, const char *name,
                    const uint8_t *data)
{
    const struct intake *intake = context;
    size_t name_size = strlen(name) + 1;
    struct queued_record *record =
        alloc_resize(NULL, 1, sizeof(*record) + header->data_size + name_size);
    record->feed = intake->feed;
    record->sequence = intake->queue->sequence++;
    memcpy(&record->header, header, sizeof(*header));
    memcpy(record->data, data, header->data_size);
    memcpy(record->data + header->data_size, name, name_size);
    intake->feed->queued++;
    array_push(&intake->queue->records, record);
    intake->queue->is_sorted = false;
}

uint64_t record_queue_take_in(struct record_queue *queue, struct feed *feed)
{
    if (queue->reported)
        array_splice(&queue->records, 0, queue->reported, 0);
    queue->reported = 0;
    feed->link->shared->unwound_ns = monotonic_ns();
    return sample_link_drain(feed->link, enqueue, &(struct intake){queue, feed});
}

static int compare_records(const void *a, const void *b)
{
    const struct queued_record *one = *(struct queued_record *const *)a,
                               *other = *(struct queued_record *const *)b;
    int by_time = COMPARE(one->header.time_ns, other->header.time_ns);
    return by_time ? by_time : COMPARE(one->sequence, other->sequence);
}

void record_queue_report(struct record_queue *queue, struct feed_commons *commons,
                         uint64_t until_ns)
{
    if (!queue->is_sorted)
        array_sort(&queue->records, compare_records);
    queue->is_sorted = true;
    while (queue->reported < queue->records.count &&
           queue->records.items[queue->reported]->header.time_ns <= until_ns) {
        struct queued_record *record = queue->records.items[queue->reported++];
        feed_report(commons, record);
        record->feed->queued--;
        free(record);
    }
}

void record_queue_deinit(struct record_queue *queue)
{
    for (size_t i = queue->reported; i < queue->records.count; i++)
        free(queue->records.items[i]);
    array_deinit(&queue->records);
    *queue = (struct record_queue){0};
}
