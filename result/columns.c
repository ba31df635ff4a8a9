/* Turns rows into columns of varints, and back. */
#include "result/schema.h"

enum {
    COLUMN_OPTIONAL = 1
};

static uint64_t load_field(const uint8_t *row, const struct column *column)
{
    uint64_t value = 0;
    memcpy(&value, row + column->offset, column->size);
    return value;
}

static void store_field(uint8_t *row, const struct column *column, uint64_t value)
{
    /* Constant sizes let the compiler inline the copies, which matters for samples. */
    if (column->size == 8)
        memcpy(row + column->offset, &value, 8);
    else if (column->size == 4)
        memcpy(row + column->offset, &value, 4);
    else
        memcpy(row + column->offset, &value, 2);
}

static uint64_t zigzag(uint64_t difference)
{
    return difference << 1 ^ -(difference >> 63);
}

static uint64_t unzigzag(uint64_t stored)
{
    return stored >> 1 ^ -(stored & 1);
}

void columns_encode(const struct table_schema *schema, const void *rows, size_t count,
                    size_t first_id, struct buffer *out)
{
    struct buffer values = {0};
    buffer_append_varint(out, count);
    for (size_t id = 0; id < schema->column_count; id++) {
        const struct column *column = &schema->columns[id];
        uint64_t previous = 0, any_bits = 0;
        values.size = 0;
        for (size_t i = 0; i < count; i++) {
            uint64_t value = load_field((const uint8_t *)rows + i * schema->row_size, column);
            if (column->type == COLUMN_EARLIER && value)
                value = first_id + i - value;
            buffer_append_varint(&values, column->as_difference ? zigzag(value - previous) : value);
            any_bits |= previous = value;
        }
        if (!any_bits)
            continue;
        buffer_append_varint(out, id << 1);
        buffer_append_varint(out, values.size);
        buffer_append(out, values.data, values.size);
    }
    buffer_deinit(&values);
}

static bool translate(const struct column *column, size_t row_id,
                      const struct translation *translation, uint64_t *value)
{
    switch (column->type) {
    case COLUMN_TIME:
        *value += translation->time_offset_us;
        return *value >= translation->time_offset_us;
    case COLUMN_ENUM:
        return *value < column->argument;
    case COLUMN_REFERENCE:
        if (*value >= translation->id_count[column->argument])
            return false;
        *value = translation->ids[column->argument][*value];
        return true;
    case COLUMN_EARLIER:
        if (*value >= row_id)
            return false;
        *value = *value ? row_id - *value : 0;
        return true;
    default:
        return column->size == 8 || *value >> (8 * column->size) == 0;
    }
}

/* `values` is NULL for a column that was left out, which is all zeroes. */
static bool decode_column(const struct table_schema *schema, const struct column *column,
                          struct cursor *values, size_t first_id,
                          const struct translation *translation, struct buffer *rows)
{
    uint64_t previous = 0;
    for (size_t at = 0, row_id = first_id; at < rows->size; at += schema->row_size, row_id++) {
        uint64_t value = values ? cursor_varint(values) : 0;
        if (column->as_difference)
            value = previous += unzigzag(value);
        if (!translate(column, row_id, translation, &value))
            return false;
        store_field(rows->data + at, column, value);
    }
    return !values || (!values->failed && cursor_left(values) == 0);
}

bool columns_decode(const struct table_schema *schema, struct cursor *in, size_t first_id,
                    const struct translation *translation, struct buffer *rows, struct error *error)
{
    uint64_t count = cursor_varint(in);
    if (in->failed || count > MAX_ROWS_PER_CHUNK)
        return error_set(error, "bad row count");
    rows->size = 0;
    memset(buffer_extend(rows, count * schema->row_size), 0, count * schema->row_size);

    for (size_t id = 0; id < schema->column_count; id++)
        if (schema->columns[id].type == COLUMN_TIME && translation->time_offset_us)
            decode_column(schema, &schema->columns[id], NULL, first_id, translation, rows);

    while (cursor_left(in)) {
        uint64_t header = cursor_varint(in), id = header >> 1;
        struct cursor values = cursor_slice(in, cursor_varint(in));
        if (in->failed)
            return error_set(error, "a column is cut short");
        if (id >= schema->column_count) {
            if (!(header & COLUMN_OPTIONAL))
                return error_set(error, "unknown column %lu", id);
        } else if (!decode_column(schema, &schema->columns[id], &values, first_id, translation,
                                  rows)) {
            return error_set(error, "bad value in column %lu", id);
        }
    }
    return true;
}
