/* Turns stored columns into rows. */
#include "result/prediction.h"
#include "result/schema.h"

enum {
    COLUMN_OPTIONAL = 1,
    /* So many rows stay in the fastest cache while each of their columns is filled in. */
    BLOCK_ROWS = 256,
};

static void store_fields(uint8_t *rows, size_t row_size, struct column column,
                         const uint64_t *values, size_t count)
{
    for (size_t i = 0, at = column.offset; i < count; i++, at += row_size)
        copy_field(rows + at, &values[i], column.size);
}

/* All zeroes is a column that was left out. */
struct column_reader {
    struct cursor varints;
    const uint8_t *planes; /* at the next row's lowest byte */
    size_t plane_count;
    uint64_t base; /* of a column of differences, the value before */
    bool is_stored;
};

static void read_planes(struct column_reader *reader, size_t plane_size, uint64_t *restrict values,
                        size_t count)
{
    for (size_t plane = 0; plane < reader->plane_count; plane++)
        for (size_t i = 0; i < count; i++)
            values[i] |= (uint64_t)reader->planes[plane * plane_size + i] << 8 * plane;
    reader->planes += count;
}

static void read_values(struct column_reader *reader, struct column_values run, size_t row_count)
{
    memset(run.values, 0, run.count * sizeof(*run.values));
    if (reader->plane_count)
        read_planes(reader, row_count, run.values, run.count);
    for (size_t i = 0; reader->varints.data && i < run.count; i++)
        run.values[i] = cursor_varint(&reader->varints);
    for (size_t i = 0; i < run.count; i++)
        if (run.coding == CODING_DIFFERENCE)
            run.values[i] = reader->base += unzigzag(run.values[i]);
        else
            run.values[i] += reader->base;
}

static bool translate(struct column column, size_t first_id, const struct translation *translation,
                      uint64_t *restrict values, size_t count)
{
    uint64_t largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = MAX(largest, values[i]);
    switch (column.type) {
    case COLUMN_TIME:
        for (size_t i = 0; i < count; i++)
            values[i] += translation->time_offset_us;
        return largest <= UINT64_MAX - translation->time_offset_us;
    case COLUMN_ENUM:
        return largest < column.argument;
    case COLUMN_REFERENCE:
        if (largest >= translation->id_count[column.argument])
            return false;
        for (size_t i = 0; i < count; i++)
            values[i] = translation->ids[column.argument][values[i]];
        return true;
    case COLUMN_EARLIER:
        for (size_t i = 0; i < count; i++) {
            if (values[i] >= first_id + i)
                return false;
            values[i] = first_id + i - 1 - values[i];
        }
        return true;
    default:
        return column.size == 8 || largest >> (8 * column.size) == 0;
    }
}

static bool find_planes(struct column_reader *reader, struct cursor stored, size_t row_count)
{
    *reader = (struct column_reader){.base = cursor_varint(&stored), .is_stored = true};
    reader->plane_count = cursor_left(&stored) / row_count;
    reader->planes = cursor_bytes(&stored, reader->plane_count * row_count);
    return reader->planes && !cursor_left(&stored) && reader->plane_count <= sizeof(uint64_t);
}

static bool find_columns(const struct table_schema *schema, struct cursor *in, size_t row_count,
                         struct column_reader *readers, struct error *error)
{
    while (cursor_left(in)) {
        uint64_t header = cursor_varint(in), id = header >> 1;
        struct cursor stored = cursor_slice(in, cursor_varint(in));
        if (in->failed)
            return error_set(error, "a column is cut short");
        if (id >= schema->column_count) {
            if (!(header & COLUMN_OPTIONAL))
                return error_set(error, "unknown column %lu", id);
        } else if (!schema->in_planes) {
            readers[id] = (struct column_reader){stored, .is_stored = true};
        } else if (!find_planes(&readers[id], stored, row_count)) {
            return error_set(error, "column %lu has a wrong size", id);
        }
    }
    return true;
}

bool columns_decode(const struct table_schema *schema, struct cursor *in, size_t first_id,
                    const struct translation *translation, struct buffer *rows, struct error *error)
{
    uint64_t count = cursor_varint(in);
    if (count == 0 || count > MAX_ROWS_PER_CHUNK || count > cursor_left(in))
        return error_set(error, "bad row count");
    struct column_reader readers[MAX_COLUMNS] = {0};
    if (!find_columns(schema, in, count, readers, error))
        return false;
    rows->size = 0;
    buffer_extend(rows, count * schema->row_size);

    for (size_t first = 0; first < count; first += BLOCK_ROWS) {
        size_t size = MIN(count - first, (size_t)BLOCK_ROWS);
        uint8_t *block = memset(rows->data + first * schema->row_size, 0, size * schema->row_size);
        uint64_t keys[BLOCK_ROWS], values[BLOCK_ROWS];
        for (size_t id = 0; id < schema->column_count; id++) {
            struct column column = schema->columns[id];
            if (id > 0 && !readers[id].is_stored && column.coding == CODING_PLAIN)
                continue;
            struct column_values run = {column.coding, id, keys, values, size};
            read_values(&readers[id], run, count);
            if (!prediction_decode(translation->prediction, run,
                                   translation->id_count[TABLE_FRAMES], error))
                return false;
            if (id == 0)
                memcpy(keys, values, size * sizeof(*keys));
            if (!translate(column, first_id + first, translation, values, size))
                return error_set(error, "bad value in column %lu", id);
            store_fields(block, schema->row_size, column, values, size);
        }
    }
    for (size_t id = 0; id < schema->column_count; id++)
        if (readers[id].varints.failed || cursor_left(&readers[id].varints))
            return error_set(error, "bad value in column %lu", id);
    return true;
}
