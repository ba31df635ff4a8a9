#include "result/reader.h"

#include "common/clock.h"
#include "common/hash.h"
#include "common/map.h"
#include "common/text.h"
#include "result/later_names.h"
#include "result/schema.h"
#include "result/segment_tables.h"
#include "result/stack_decoder.h"
#include "result/vocabulary.h"

void result_intern_rows(struct result *result, enum table_id table, const void *rows, size_t count,
                        uint32_t *ids)
{
    row_table_intern_all(&result->tables[table], rows, count, ids);
    for (size_t i = 0; table == TABLE_FUNCTIONS && i < count; i++) {
        struct function_row *kept = row_table_at(&result->tables[table], ids[i]);
        if (ids[i] && !kept->start_address)
            kept->start_address = ((const struct function_row *)rows)[i].start_address;
    }
}

uint32_t result_intern_row(struct result *result, enum table_id table, const void *row)
{
    uint32_t id;
    result_intern_rows(result, table, row, 1, &id);
    return id;
}

static const char *part_fact(const struct result *result, size_t first_row, const char *key)
{
    const struct fact_row *facts = result->tables[TABLE_FACTS].rows, *found = NULL;
    for (size_t id = first_row; id < result_row_count(result, TABLE_FACTS); id++) {
        if (found && facts[id].part != found->part)
            break;
        if (!facts[id].process && text_equals(result_string(result, facts[id].key), key))
            found = &facts[id];
    }
    return found ? result_string(result, found->value) : NULL;
}

/* Leaves of the part's counts and spans, from the given rows on, what lies after `start_us`. */
static void forget_events_before(struct result *result, size_t first_count, size_t first_span,
                                 uint64_t start_us)
{
    struct count_row *counts = result->tables[TABLE_COUNTS].rows;
    for (size_t id = first_count; id < result_row_count(result, TABLE_COUNTS); id++)
        if (counts[id].time_us < start_us)
            counts[id].amount = 0;

    struct row_table *table = &result->tables[TABLE_SPANS];
    struct span_row *spans = table->rows;
    size_t kept = first_span;
    for (size_t id = first_span; id < table->count; id++) {
        struct span_row span = spans[id];
        uint64_t end_us = span.time_us + span.duration_us;
        if (end_us < start_us)
            continue;
        span.time_us = MAX(span.time_us, start_us);
        span.duration_us = end_us - span.time_us;
        spans[kept++] = span;
    }
    table->count = kept;
}

static bool load_part(struct result *result, const struct part_layout *layout, struct error *error)
{
    struct result_storage *storage = result->storage;
    uint64_t offset_us = (layout->anchor_unix_ns - result->anchor_unix_ns) / NS_PER_US;
    size_t first_fact = result_row_count(result, TABLE_FACTS);
    size_t first_count = result_row_count(result, TABLE_COUNTS);
    size_t first_span = result_row_count(result, TABLE_SPANS);
    const struct segment_layout *first = layout->segments.items;
    struct result_part part = {.start_us = first->start_us + offset_us, .closed = layout->closed};

    array_for_each(segment, &layout->segments) {
        array_push(&storage->segments, (struct loaded_segment){.layout = segment,
                                                               .part = result->parts.count,
                                                               .time_offset_us = offset_us});
        part.end_us = MAX(segment->end_us + offset_us, part.start_us);
    }
    size_t count = layout->segments.count;
    if (!segment_tables_load(result, storage->segments.items + storage->segments.count - count,
                             count, error))
        return false;

    const char *ring_buffer = part_fact(result, first_fact, FACT_RING_BUFFER);
    bool lacks_start = first->number != 0;
    if (ring_buffer) {
        uint64_t window_us = strtoull(ring_buffer, NULL, 10);
        /* A segment is deleted only once it has left the window. */
        lacks_start &= part.closed && part.end_us - part.start_us < window_us;
        part.start_us = part.end_us - MIN(window_us, part.end_us - part.start_us);
        forget_events_before(result, first_count, first_span, part.start_us);
    }
    if (lacks_start) {
        error_set(error, "the segment before it is missing");
        return segment_damaged(first, 0, error);
    }
    array_push(&result->parts, part);
    return true;
}

static uint64_t fact_slot(uint32_t process, const char *key)
{
    return (uint64_t)process << 32 | (uint32_t)hash_bytes(key, strlen(key));
}

void result_index_attributes(struct result *result)
{
    struct result_storage *storage = result->storage;
    free(storage->thread_names);
    storage->thread_names = alloc_zeroed(result_row_count(result, TABLE_THREADS), sizeof(uint32_t));
    const struct thread_name_row *names = result->tables[TABLE_THREAD_NAMES].rows;
    for (size_t id = 1; id < result_row_count(result, TABLE_THREAD_NAMES); id++)
        storage->thread_names[names[id].thread] = id;

    struct fact_row *facts = result->tables[TABLE_FACTS].rows;
    for (size_t id = 1; id < result_row_count(result, TABLE_FACTS); id++)
        if (facts[id].process)
            map_put(&storage->process_facts,
                    fact_slot(facts[id].process, result_string(result, facts[id].key)), &facts[id]);
}

struct result *result_open(const char *dir, struct error *error)
{
    CLEANUP(result_closep) struct result *result = NEW(struct result);
    struct result_storage *storage = result->storage = NEW(struct result_storage);
    result->path = string_copy(dir);
    storage->codec = chunk_codec_create();
    string_table_init(&result->strings);
    for (enum table_id id = 0; id < TABLE_COUNT; id++)
        row_table_init(&result->tables[id], table_schemas[id].row_size, table_schemas[id].key_size);

    if (!result_layout_init(&storage->layout, dir, storage->codec, error))
        return NULL;
    result->anchor_unix_ns = UINT64_MAX;
    array_for_each(part, &storage->layout.parts) {
        result->anchor_unix_ns = MIN(result->anchor_unix_ns, part->anchor_unix_ns);
        array_for_each(segment, &part->segments)
            storage->coming_stacks += segment_most_stacks(segment);
    }
    array_for_each(part, &storage->layout.parts)
        if (!load_part(result, part, error))
            return NULL;
    result_index_attributes(result);
    return later_names_load(result, error) ? TAKE(result) : NULL;
}

void result_close(struct result *result)
{
    struct result_storage *storage = result->storage;
    array_for_each(segment, &storage->segments)
        for (enum table_id id = 0; id < FIRST_EVENT_TABLE; id++)
            array_deinit(&segment->ids[id]);
    array_deinit(&storage->segments);
    array_for_each(other, &storage->merged)
        result_close(*other);
    array_deinit(&storage->merged);
    result_layout_deinit(&storage->layout);
    chunk_codec_destroy(storage->codec);
    later_names_deinit(result);
    free(storage->thread_names);
    map_deinit(&storage->process_facts);
    buffer_deinit(&storage->payload);
    free(storage);
    for (enum table_id id = 0; id < TABLE_COUNT; id++)
        row_table_deinit(&result->tables[id]);
    string_table_deinit(&result->strings);
    array_deinit(&result->parts);
    free(result->path);
    free(result);
}

const char *result_fact(const struct result *result, uint32_t process, const char *key)
{
    if (!process)
        return part_fact(result, 1, key);
    const struct fact_row *fact = map_get(&result->storage->process_facts, fact_slot(process, key));
    return fact && text_equals(result_string(result, fact->key), key)
               ? result_string(result, fact->value)
               : NULL;
}

uint64_t result_count(const struct result *result, const char *key)
{
    const struct count_row *counts = result->tables[TABLE_COUNTS].rows;
    uint64_t total = 0;
    for (size_t id = 1; id < result_row_count(result, TABLE_COUNTS); id++)
        if (text_equals(result_string(result, counts[id].key), key))
            total += counts[id].amount;
    return total;
}

const struct thread_name_row *result_thread_name(const struct result *result, uint32_t thread)
{
    return row_table_at(&result->tables[TABLE_THREAD_NAMES], result->storage->thread_names[thread]);
}

bool result_is_archive(const struct result *result)
{
    return result->storage->layout.files.zip;
}

bool result_packed_source(const struct result *result, const char *stored_name, struct buffer *text)
{
    return result_files_read_source(&result->storage->layout.files, stored_name, text);
}
