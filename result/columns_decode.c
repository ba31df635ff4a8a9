#include "result/columns_decode.h"

#include "result/prediction.h"

enum {
    COLUMN_OPTIONAL = 1,
    MAX_ROW_SIZE = sizeof(struct sample_row),
};

/* All zeroes is a column that was left out. */
struct column_reader {
    struct cursor varints;
    const uint8_t *planes; /* at the next row's lowest byte */
    size_t plane_count;
    uint64_t base; /* of a column of differences, the value before */
    bool is_stored;
};

/* Most of a report's time goes to the loops here, so each is compiled for its constant arguments.
 */
#define SPECIALISED static inline __attribute__((always_inline))

/* Returns the largest value. */
SPECIALISED uint64_t sum_planes(struct column_reader *reader, size_t plane_count, size_t plane_size,
                                bool are_differences, uint64_t *restrict values, size_t count)
{
    const uint8_t *planes = reader->planes;
    uint64_t base = reader->base, largest = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t value = 0;
#pragma GCC unroll 3
        for (size_t plane = 0; plane < plane_count; plane++)
            value |= (uint64_t)planes[plane * plane_size + i] << 8 * plane;
        values[i] = are_differences ? base += unzigzag(value) : base + value;
        largest = MAX(largest, values[i]);
    }
    reader->base = base;
    if (plane_count)
        reader->planes += count;
    return largest;
}

SPECIALISED uint64_t read_planes(struct column_reader *reader, size_t plane_size,
                                 bool are_differences, uint64_t *values, size_t count)
{
    switch (reader->plane_count) {
    case 1:
        return sum_planes(reader, 1, plane_size, are_differences, values, count);
    case 2:
        return sum_planes(reader, 2, plane_size, are_differences, values, count);
    case 3:
        return sum_planes(reader, 3, plane_size, are_differences, values, count);
    default:
        return sum_planes(reader, reader->plane_count, plane_size, are_differences, values, count);
    }
}

/* Lengths vary at random, so up to 4 bytes are decoded without a branch on them. */
static void read_varints(struct cursor *stored, uint64_t *restrict values, size_t count)
{
    const uint64_t more_bits = 0x8080808080808080;
    struct cursor in = *stored;
    for (size_t i = 0; i < count;) {
        uint64_t word = more_bits;
        if (cursor_left(&in) >= sizeof(word))
            memcpy(&word, in.data + in.offset, sizeof(word));
        uint32_t ends = ~word & more_bits;
        if (!(word & more_bits) && count - i >= sizeof(word)) {
            for (size_t end = i + sizeof(word); i < end; word >>= 8)
                values[i++] = (uint8_t)word;
            in.offset += sizeof(word);
        } else if (ends) {
            word &= ends ^ (ends - 1);
            values[i++] = (word & 0x7f) | (word >> 1 & 0x7f << 7) | (word >> 2 & 0x7f << 14) |
                          (word >> 3 & 0x7f << 21);
            in.offset += __builtin_ctz(ends) / 8 + 1;
        } else {
            values[i++] = cursor_varint(&in);
        }
    }
    *stored = in;
}

struct decoding {
    const struct table_schema *schema;
    const struct translation *translation;
    struct column_reader readers[MAX_COLUMNS];
    size_t row_count;
    size_t next_id; /* of the block's first row */
    uint64_t keys[BLOCK_ROWS], values[BLOCK_ROWS];
};

static bool read_values(struct decoding *decoding, struct column_values run, uint64_t *largest,
                        struct error *error)
{
    struct column_reader *reader = &decoding->readers[run.column];
    bool are_differences = run.coding == CODING_DIFFERENCE;
    if (reader->varints.data) {
        read_varints(&reader->varints, run.values, run.count);
        for (size_t i = 0; are_differences && i < run.count; i++)
            run.values[i] = reader->base += unzigzag(run.values[i]);
    } else {
        size_t size = decoding->row_count;
        *largest = are_differences ? read_planes(reader, size, true, run.values, run.count)
                                   : read_planes(reader, size, false, run.values, run.count);
        if (run.coding < FIRST_PREDICTED_CODING)
            return true;
    }
    const struct translation *translation = decoding->translation;
    if (!prediction_decode(translation->prediction, run, translation->id_count[TABLE_FRAMES],
                           error))
        return false;
    /* The first is checked row by row, and the second by its prediction. */
    bool is_checked =
        decoding->schema->columns[run.column].type == COLUMN_EARLIER || run.coding == CODING_CALLEE;
    uint64_t most = 0;
    for (size_t i = 0; !is_checked && i < run.count; i++)
        most = MAX(most, run.values[i]);
    *largest = most;
    return true;
}

SPECIALISED void store_sums(uint8_t *restrict field, size_t size, size_t row_size,
                            const uint64_t *values, uint64_t addend, size_t count)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++, field += row_size)
        copy_field(field, &(uint64_t){values[i] + addend}, size);
}

static void store_values(uint8_t *field, size_t size, size_t row_size, const uint64_t *values,
                         uint64_t addend, size_t count)
{
    if (size == 8)
        store_sums(field, 8, row_size, values, addend, count);
    else if (size == 4)
        store_sums(field, 4, row_size, values, addend, count);
    else
        store_sums(field, 2, row_size, values, addend, count);
}

static bool store_translated(const struct decoding *decoding, struct column column,
                             const uint64_t *values, uint64_t largest, uint8_t *restrict rows,
                             size_t count)
{
    const struct translation *translation = decoding->translation;
    size_t row_size = decoding->schema->row_size;
    uint8_t *field = rows + column.offset;
    uint64_t addend = 0, limit = UINT64_MAX >> (64 - 8 * column.size);
    if (column.type == COLUMN_EARLIER) {
        for (size_t i = 0, id = decoding->next_id; i < count; i++, id++, field += row_size) {
            if (values[i] >= id)
                return false;
            memcpy(field, &(uint32_t){id - 1 - values[i]}, sizeof(uint32_t));
        }
        return true;
    }
    if (column.type == COLUMN_TIME)
        limit -= addend = translation->time_offset_us;
    else if (column.type == COLUMN_ENUM)
        limit = column.argument - 1;
    else if (column.type == COLUMN_REFERENCE)
        limit = translation->id_count[column.argument] - 1;
    if (largest > limit)
        return false;
    const uint32_t *ids =
        column.type == COLUMN_REFERENCE ? translation->ids[column.argument] : NULL;
    if (!ids)
        store_values(field, column.size, row_size, values, addend, count);
    for (size_t i = 0; ids && i < count; i++, field += row_size)
        memcpy(field, &ids[values[i]], sizeof(*ids));
    return true;
}

static bool decode_column(struct decoding *decoding, size_t id, uint8_t *rows, size_t count,
                          struct error *error)
{
    struct column column = decoding->schema->columns[id];
    uint64_t *values = id == 0 ? decoding->keys : decoding->values, largest;
    struct column_values run = {column.coding, id, decoding->keys, values, count};
    return read_values(decoding, run, &largest, error) &&
           (store_translated(decoding, column, values, largest, rows, count) ||
            error_set(error, "bad value in column %zu", id));
}

/* Column 0 never counts as one, since the predictions of the others need its values. */
static bool is_constant(const struct decoding *decoding, size_t id)
{
    const struct column_reader *reader = &decoding->readers[id];
    return id > 0 && !reader->varints.data && !reader->plane_count &&
           decoding->schema->columns[id].coding < FIRST_PREDICTED_CODING;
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
                    const struct translation *translation, row_block_visitor *visit, void *context,
                    struct error *error)
{
    uint64_t count = cursor_varint(in);
    if (count == 0 || count > MAX_ROWS_PER_CHUNK || count > cursor_left(in))
        return error_set(error, "bad row count");
    struct decoding decoding = {schema, translation, .row_count = count, .next_id = first_id};
    if (!find_columns(schema, in, count, decoding.readers, error))
        return false;

    uint8_t constants[MAX_ROW_SIZE] = {0};
    size_t constant_size = schema->row_size;
    for (size_t id = 0; id < schema->column_count; id++)
        if (!is_constant(&decoding, id))
            constant_size -= schema->columns[id].size;
        else if (!decode_column(&decoding, id, constants, 1, error))
            return false;
    _Alignas(MAX_ROW_SIZE) uint8_t rows[BLOCK_ROWS * MAX_ROW_SIZE];
    for (size_t left = count, size; left > 0; left -= size, decoding.next_id += size) {
        size = MIN(left, (size_t)BLOCK_ROWS);
        for (size_t at = 0, step = schema->row_size; constant_size && at < size * step; at += step)
            memcpy(rows + at, constants, sizeof(constants));
        for (size_t id = 0; id < schema->column_count; id++)
            if (!is_constant(&decoding, id) && !decode_column(&decoding, id, rows, size, error))
                return false;
        visit(context, rows, size);
    }
    for (size_t id = 0; id < schema->column_count; id++)
        if (decoding.readers[id].varints.failed || cursor_left(&decoding.readers[id].varints))
            return error_set(error, "bad value in column %zu", id);
    return true;
}
