#include "report/viewer/rows.h"

#include <stddef.h>

enum {
    MIN_TIME_STEPS = 50,
    FINEST_STEP_US = 1000,
};

struct sum {
    uint64_t time_us;
    uint64_t duration_us;
    uint32_t class;
    uint32_t node;
    uint64_t weight;
    uint64_t samples;
};

struct rows {
    struct row_table table;
    const struct paths *paths;
    uint64_t step_us; /* 0 to drop the times */
    size_t limit;     /* beyond which samples are ignored */
};

static struct rows rows_start(const struct paths *paths, uint64_t step_us, size_t limit)
{
    struct rows rows = {.paths = paths, .step_us = step_us, .limit = limit};
    row_table_init(&rows.table, sizeof(struct sum), offsetof(struct sum, weight));
    return rows;
}

static void rows_deinit(struct rows *rows)
{
    row_table_deinit(&rows->table);
}

static uint32_t find_row(struct rows *rows, const struct sum *key)
{
    if (rows->step_us || !rows->paths->has_ordered_samples)
        return row_table_intern(&rows->table, key);
    const struct sum *last = row_table_at(&rows->table, rows->table.count - 1);
    return last->node == key->node && last->class == key->class ? rows->table.count - 1
                                                                : row_table_append(&rows->table,
                                                                                   key);
}

static void add_sample(void *context, const struct classed_sample *sample)
{
    struct rows *rows = context;
    if (rows->table.count > rows->limit)
        return;
    struct sum key = {.class = sample->class, .node = rows->paths->node_of_stack[sample->stack]};
    if (rows->step_us) {
        key.time_us = sample->time_us - sample->time_us % rows->step_us;
        key.duration_us = sample->duration_us - sample->duration_us % rows->step_us;
    }
    uint32_t id = find_row(rows, &key);
    struct sum *row = row_table_at(&rows->table, id);
    row->weight += sample->weight;
    row->samples += sample->count;
}

static void put_sums(const struct rows *rows, struct packet *packet)
{
    PACKET_PUT_ALL(packet, "row.class", packet_put, &rows->table, sum, class);
    PACKET_PUT_ALL(packet, "row.node", packet_put_step, &rows->table, sum, node);
    PACKET_PUT_ALL(packet, "row.weight", packet_put, &rows->table, sum, weight);
}

/* A counting sort, which keeps the order of equals. Without `node_of_stack` it goes by class. */
static void sort_samples(const struct classed_sample *from, struct classed_sample *to, size_t count,
                         const uint32_t *node_of_stack, size_t key_count)
{
    AUTO_FREE uint32_t *next = alloc_zeroed(key_count + 1, sizeof(uint32_t));
    for (size_t i = 0; i < count; i++)
        next[(node_of_stack ? node_of_stack[from[i].stack] : from[i].class) + 1]++;
    for (size_t key = 1; key < key_count; key++)
        next[key] += next[key - 1];
    for (size_t i = 0; i < count; i++)
        to[next[node_of_stack ? node_of_stack[from[i].stack] : from[i].class]++] = from[i];
}

void rows_order(struct catalog *catalog, struct paths *paths)
{
    size_t count = catalog->held.count;
    AUTO_FREE struct classed_sample *by_class = alloc_zeroed(count, sizeof(*by_class));
    sort_samples(catalog->held.items, by_class, count, NULL, catalog->classes.count);
    sort_samples(by_class, catalog->held.items, count, paths->node_of_stack, paths->count);
    paths->has_ordered_samples = count > 0;
}

bool rows_write_sums(const struct criteria *criteria, const struct paths *paths,
                     struct packet *packet, struct error *error)
{
    CLEANUP(rows_deinit) struct rows rows = rows_start(paths, 0, SIZE_MAX);
    if (!criteria_scan(criteria, add_sample, &rows, error))
        return false;
    put_sums(&rows, packet);
    uint64_t samples = 0;
    for (size_t id = 1; id < rows.table.count; id++)
        samples += ((const struct sum *)row_table_at(&rows.table, id))->samples;
    packet_set(packet, "samples", json_integer((json_int_t)samples));
    return true;
}

/* A thread's next sample is like its last, so this order compresses best. */
static int by_thread_and_time(const void *left, const void *right, void *context)
{
    const struct catalog *catalog = context;
    const struct sum *a = left, *b = right;
    int order =
        COMPARE(catalog_class(catalog, a->class)->thread, catalog_class(catalog, b->class)->thread);
    return order ?: COMPARE(a->time_us, b->time_us) ?: COMPARE(a->node, b->node);
}

bool rows_write_timed(struct catalog *catalog, const struct paths *paths, size_t max_rows,
                      struct packet *packet, struct error *error)
{
    uint64_t elapsed_us = catalog->end_us - catalog->start_us;
    uint64_t step_us = catalog->row_count < max_rows ? 1 : FINEST_STEP_US;
    for (;; step_us *= 10) {
        bool is_last = step_us == 1 || step_us * 10 > elapsed_us / MIN_TIME_STEPS;
        CLEANUP(rows_deinit)
        struct rows rows = rows_start(paths, step_us, is_last ? SIZE_MAX : max_rows);
        if (!catalog_scan(catalog, add_sample, &rows, error))
            return false;
        if (rows.table.count > rows.limit)
            continue;
        qsort_r(row_table_at(&rows.table, 1), rows.table.count - 1, sizeof(struct sum),
                by_thread_and_time, catalog);
        put_sums(&rows, packet);
        PACKET_PUT_ALL(packet, "row.samples", packet_put, &rows.table, sum, samples);
        PACKET_PUT_ALL(packet, "row.time", packet_put_step, &rows.table, sum, time_us);
        PACKET_PUT_ALL(packet, "row.duration", packet_put, &rows.table, sum, duration_us);
        packet_set(packet, "stepUs", json_integer((json_int_t)step_us));
        return true;
    }
}
