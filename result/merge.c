#include "result/merge.h"

#include "result/schema.h"
#include "result/storage.h"

struct merging {
    struct result *result;
    uint32_t *ids[FIRST_EVENT_TABLE]; /* the result's id for each of the other's */
    uint64_t offset_us;
    uint32_t first_part;
};

static void translate_row(const struct merging *merging, enum table_id table, uint8_t *row)
{
    const struct table_schema *schema = &table_schemas[table];
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];
        uint64_t value = 0;
        memcpy(&value, row + column->offset, column->size);
        if (column->type == COLUMN_TIME)
            value += merging->offset_us;
        else if (column->type == COLUMN_REFERENCE)
            value = merging->ids[column->argument][value];
        else if (column->type == COLUMN_EARLIER)
            value = merging->ids[table][value];
        memcpy(row + column->offset, &value, column->size);
    }
    if (table == TABLE_PROCESSES)
        ((struct process_row *)row)->part += merging->first_part;
    else if (table == TABLE_FACTS)
        ((struct fact_row *)row)->part += merging->first_part;
}

/* A table refers only to those before it. */
static void merge_tables(struct merging *merging, struct result *other)
{
    struct result *result = merging->result;
    size_t string_count = other->strings.strings.count;
    merging->ids[TABLE_STRINGS] = alloc_zeroed(string_count, sizeof(uint32_t));
    for (uint32_t id = 1; id < string_count; id++)
        merging->ids[TABLE_STRINGS][id] =
            string_table_intern(&result->strings, result_string(other, id));

    for (enum table_id table = TABLE_STRINGS + 1; table < TABLE_COUNT; table++) {
        size_t count = result_row_count(other, table);
        if (table < FIRST_EVENT_TABLE)
            merging->ids[table] = alloc_zeroed(count, sizeof(uint32_t));
        for (size_t id = 1; id < count; id++) {
            uint8_t *row = row_table_at(&other->tables[table], id);
            translate_row(merging, table, row);
            if (table < FIRST_EVENT_TABLE)
                merging->ids[table][id] = result_intern_row(result, table, row);
            else
                row_table_append(&result->tables[table], row);
        }
        row_table_deinit(&other->tables[table]);
        other->tables[table] = (struct row_table){0};
    }
}

static void take_segments(const struct merging *merging, struct result_storage *other)
{
    array_for_each(segment, &other->segments) {
        for (enum table_id table = 0; table < FIRST_EVENT_TABLE; table++)
            array_for_each(id, &segment->ids[table])
                *id = merging->ids[table][*id];
        segment->part += merging->first_part;
        segment->time_offset_us += merging->offset_us;
        array_push(&merging->result->storage->segments, *segment);
    }
    other->segments.count = 0;
}

void result_merge(struct result *result, struct result *other)
{
    struct merging merging = {result, .first_part = result->parts.count};
    array_for_each(part, &result->parts)
        merging.offset_us = MAX(merging.offset_us, part->end_us);
    array_for_each(part, &other->parts)
        array_push(&result->parts,
                   (struct result_part){part->start_us + merging.offset_us,
                                        part->end_us + merging.offset_us, part->closed});
    result->stored_bytes += other->stored_bytes;

    merge_tables(&merging, other);
    take_segments(&merging, other->storage);
    for (enum table_id table = 0; table < FIRST_EVENT_TABLE; table++)
        free(merging.ids[table]);
    array_push(&result->storage->merged, other);
    result_index_attributes(result);
}
