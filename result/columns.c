/* Turns rows into columns of varints, and back. */
#include "result/schema.h"

enum {
    COLUMN_OPTIONAL = 1,
    /* So many rows stay in the fastest cache while each of their columns is filled in. */
    BLOCK_ROWS = 256,
};

static uint64_t load_field(const uint8_t *row, const struct column *column)
{
    uint64_t value = 0;
    memcpy(&value, row + column->offset, column->size);
    return value;
}

static void store_fields(uint8_t *rows, size_t row_size, struct column column,
                         const uint64_t *values, size_t count)
{
    /* Constant sizes let the compiler inline the copies, which matters for samples. */
    for (size_t i = 0, at = column.offset; i < count; i++, at += row_size)
        if (column.size == 8)
            memcpy(rows + at, &values[i], 8);
        else if (column.size == 4)
            memcpy(rows + at, &values[i], 4);
        else
            memcpy(rows + at, &values[i], 2);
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

struct column_reader {
    struct cursor values; /* none for a column that was left out, which is all zeroes */
    uint64_t previous;
    bool is_stored;
};

/* Returns the largest. */
static uint64_t read_values(struct column_reader *reader, bool as_difference,
                            uint64_t *restrict values, size_t count)
{
    struct cursor in = reader->values;
    uint64_t previous = reader->previous, largest = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t value = reader->is_stored ? cursor_varint(&in) : 0;
        values[i] = previous = as_difference ? previous + unzigzag(value) : value;
        largest = MAX(largest, previous);
    }
    reader->values = in;
    reader->previous = previous;
    return largest;
}

static bool translate(struct column column, size_t first_id, const struct translation *translation,
                      uint64_t *restrict values, size_t count, uint64_t largest)
{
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
            values[i] = values[i] ? first_id + i - values[i] : 0;
        }
        return true;
    default:
        return column.size == 8 || largest >> (8 * column.size) == 0;
    }
}

static bool find_columns(const struct table_schema *schema, struct cursor *in,
                         struct column_reader *readers, struct error *error)
{
    while (cursor_left(in)) {
        uint64_t header = cursor_varint(in), id = header >> 1;
        struct cursor values = cursor_slice(in, cursor_varint(in));
        if (in->failed)
            return error_set(error, "a column is cut short");
        if (id < schema->column_count)
            readers[id] = (struct column_reader){values, .is_stored = true};
        else if (!(header & COLUMN_OPTIONAL))
            return error_set(error, "unknown column %lu", id);
    }
    return true;
}

bool columns_decode(const struct table_schema *schema, struct cursor *in, size_t first_id,
                    const struct translation *translation, struct buffer *rows, struct error *error)
{
    uint64_t count = cursor_varint(in);
    if (in->failed || count > MAX_ROWS_PER_CHUNK)
        return error_set(error, "bad row count");
    struct column_reader readers[MAX_COLUMNS] = {0};
    if (!find_columns(schema, in, readers, error))
        return false;
    rows->size = 0;
    buffer_extend(rows, count * schema->row_size);

    for (size_t first = 0; first < count; first += BLOCK_ROWS) {
        size_t size = MIN(count - first, (size_t)BLOCK_ROWS);
        uint8_t *block = memset(rows->data + first * schema->row_size, 0, size * schema->row_size);
        for (size_t id = 0; id < schema->column_count; id++) {
            struct column column = schema->columns[id];
            if (!readers[id].is_stored && column.type != COLUMN_TIME)
                continue;
            uint64_t values[BLOCK_ROWS];
            uint64_t largest = read_values(&readers[id], column.as_difference, values, size);
            if (!translate(column, first_id + first, translation, values, size, largest))
                return error_set(error, "bad value in column %lu", id);
            store_fields(block, schema->row_size, column, values, size);
        }
    }
    for (size_t id = 0; id < schema->column_count; id++)
        if (readers[id].values.failed || cursor_left(&readers[id].values))
            return error_set(error, "bad value in column %lu", id);
    return true;
}
