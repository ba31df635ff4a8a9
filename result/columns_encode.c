/* Turns rows into stored columns. */
#include "common/cleanup.h"
#include "result/prediction.h"
#include "result/schema.h"

enum {
    MAX_VARINT_SIZE = 10
};

static void load_fields(const uint8_t *rows, size_t row_size, struct column column,
                        uint64_t *values, size_t count)
{
    memset(values, 0, count * sizeof(*values));
    for (size_t i = 0, at = column.offset; i < count; i++, at += row_size)
        copy_field(&values[i], rows + at, column.size);
}

static void take_differences(uint64_t *values, size_t count, uint64_t previous)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t value = values[i];
        values[i] = zigzag(value - previous);
        previous = value;
    }
}

static uint64_t all_bits(const uint64_t *values, size_t count)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= values[i];
    return bits;
}

static void put_varints(struct column_values run, struct buffer *out)
{
    if (run.coding == CODING_DIFFERENCE)
        take_differences(run.values, run.count, 0);
    uint8_t *end = buffer_extend(out, run.count * MAX_VARINT_SIZE);
    for (size_t i = 0; i < run.count; i++) {
        uint64_t value = run.values[i];
        for (; value >= 0x80; value >>= 7)
            *end++ = value | 0x80;
        *end++ = value;
    }
    out->size = end - out->data;
}

static void put_planes(struct column_values run, struct buffer *out)
{
    uint64_t base = run.values[0];
    if (run.coding == CODING_DIFFERENCE) {
        take_differences(run.values, run.count, base);
    } else {
        for (size_t i = 0; i < run.count; i++)
            base = MIN(base, run.values[i]);
        for (size_t i = 0; i < run.count; i++)
            run.values[i] -= base;
    }
    buffer_append_varint(out, base);
    uint64_t bits = all_bits(run.values, run.count) | (run.column == 0);
    for (unsigned shift = 0; shift < 64 && bits >> shift; shift += 8) {
        uint8_t *plane = buffer_extend(out, run.count);
        for (size_t i = 0; i < run.count; i++)
            plane[i] = run.values[i] >> shift;
    }
}

void columns_encode(const struct table_schema *schema, const void *rows, size_t count,
                    size_t first_id, struct prediction *prediction, struct buffer *out)
{
    CLEANUP(buffer_deinit) struct buffer stored = {0};
    AUTO_FREE uint64_t *keys = alloc_zeroed(2 * count, sizeof(*keys));
    uint64_t *values = keys + count;
    buffer_append_varint(out, count);
    for (size_t id = 0; id < schema->column_count; id++) {
        struct column column = schema->columns[id];
        load_fields(rows, schema->row_size, column, values, count);
        for (size_t i = 0; column.type == COLUMN_EARLIER && i < count; i++)
            values[i] = first_id + i - 1 - values[i];
        if (id == 0)
            memcpy(keys, values, count * sizeof(*keys));
        struct column_values run = {column.coding, id, keys, values, count};
        prediction_encode(prediction, run);
        /* The first column always takes a byte a row, which bounds what a reader must hold. */
        if (id > 0 && !all_bits(values, count))
            continue;
        stored.size = 0;
        (schema->in_planes ? put_planes : put_varints)(run, &stored);
        buffer_append_varint(out, id << 1);
        buffer_append_varint(out, stored.size);
        buffer_append(out, stored.data, stored.size);
    }
}
