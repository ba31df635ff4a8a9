#include "result/code.h"

enum {
    PIECE_SIZE = 16 << 10
};

static const char hex_digits[] = "0123456789abcdef";

static void store_pieces(struct result_writer *writer, uint32_t code, const struct buffer *bytes)
{
    CLEANUP(buffer_deinit) struct buffer hex = {0};
    for (size_t offset = 0; offset < bytes->size; offset += PIECE_SIZE) {
        hex.size = 0;
        for (size_t i = offset; i < MIN(offset + PIECE_SIZE, bytes->size); i++) {
            buffer_append_byte(&hex, hex_digits[bytes->data[i] >> 4]);
            buffer_append_byte(&hex, hex_digits[bytes->data[i] & 15]);
        }
        struct code_piece_row row = {code, offset, result_writer_string(writer, buffer_text(&hex))};
        result_writer_add(writer, TABLE_CODE_PIECES, &row);
    }
}

void code_store(struct result_writer *writer, const struct code_copy *copy, uint32_t module,
                uint16_t compilation)
{
    uint32_t code = result_writer_add(
        writer, TABLE_CODE,
        &(struct code_row){copy->address, copy->bytes.size, module, compilation, copy->compile_id});
    store_pieces(writer, code, &copy->bytes);
    array_for_each(place, &copy->places) {
        struct code_place_row row = {code, place->offset, place->depth,
                                     .line = place->location.line};
        row.name = result_writer_string(writer, place->location.name);
        row.full_name = result_writer_string(writer, place->location.full_name);
        result_writer_add(writer, TABLE_CODE_PLACES, &row);
    }
    array_for_each(call, &copy->calls) {
        struct code_call_row row = {code, call->offset, result_writer_string(writer, call->name),
                                    call->never_returns};
        result_writer_add(writer, TABLE_CODE_CALLS, &row);
    }
}

/* The rows about one piece of code follow each other in these tables, and start with its id. */
static const enum table_id part_tables[] = {TABLE_CODE_PIECES, TABLE_CODE_PLACES, TABLE_CODE_CALLS};

struct code_entry {
    struct code_row row;
    uint32_t id;
    uint32_t first_rows[COUNT_OF(part_tables)];
    struct code_copy *copy; /* once it was asked for */
};

struct stored_code {
    const struct result *result;
    ARRAY(struct code_entry) entries; /* by module, compilation and address */
};

static int compare_rows(const void *left, const void *right)
{
    const struct code_row *a = left, *b = right;
    if (a->module != b->module)
        return COMPARE(a->module, b->module);
    return a->compilation != b->compilation ? COMPARE(a->compilation, b->compilation)
                                            : COMPARE(a->address, b->address);
}

static uint32_t code_of_row(const struct row_table *table, size_t id)
{
    return id < table->count ? *(const uint32_t *)row_table_at(table, id) : 0;
}

struct stored_code *stored_code_create(const struct result *result)
{
    struct stored_code *stored = NEW(struct stored_code);
    stored->result = result;
    array_push(&stored->entries, (struct code_entry){0});
    for (uint32_t id = 1; id < result_row_count(result, TABLE_CODE); id++)
        array_push(&stored->entries,
                   (struct code_entry){*RESULT_ROW(result, TABLE_CODE, code_row, id), .id = id});
    for (size_t part = 0; part < COUNT_OF(part_tables); part++) {
        const struct row_table *table = &result->tables[part_tables[part]];
        for (size_t id = table->count; id-- > 1;)
            stored->entries.items[code_of_row(table, id)].first_rows[part] = id;
    }
    array_sort(&stored->entries, compare_rows);
    return stored;
}

void stored_code_destroy(struct stored_code *stored)
{
    array_for_each(entry, &stored->entries)
        code_copy_destroyp(&entry->copy);
    array_deinit(&stored->entries);
    free(stored);
}

static void load_piece(struct code_copy *copy, const char *hex)
{
    for (size_t digits = strspn(hex, hex_digits); digits >= 2; digits -= 2, hex += 2)
        buffer_append_byte(&copy->bytes, (strchr(hex_digits, hex[0]) - hex_digits) << 4 |
                                             (strchr(hex_digits, hex[1]) - hex_digits));
}

static void load_row(const struct result *result, enum table_id table, const void *row,
                     struct code_copy *copy)
{
    const struct code_piece_row *piece = row;
    const struct code_place_row *place = row;
    const struct code_call_row *call = row;
    if (table == TABLE_CODE_CALLS)
        code_copy_add_call(copy, (struct code_call){call->offset, call->never_returns,
                                                    result_string(result, call->name)});
    else if (table == TABLE_CODE_PLACES)
        code_copy_add_place(copy, place->offset, place->depth,
                            (struct code_location){result_string(result, place->name),
                                                   result_string(result, place->full_name),
                                                   place->line});
    else if (piece->offset == copy->bytes.size && piece->offset < MAX_CODE_COPY_SIZE)
        load_piece(copy, result_string(result, piece->bytes));
}

static struct code_copy *load(const struct result *result, const struct code_entry *entry)
{
    struct code_copy *copy = code_copy_create(entry->row.address);
    copy->compile_id = entry->row.compile_id;
    for (size_t part = 0; part < COUNT_OF(part_tables); part++) {
        const struct row_table *table = &result->tables[part_tables[part]];
        for (size_t id = entry->first_rows[part]; code_of_row(table, id) == entry->id; id++)
            load_row(result, part_tables[part], row_table_at(table, id), copy);
    }
    return copy;
}

const struct code_copy *stored_code_find(struct stored_code *stored, const struct frame_row *frame)
{
    struct code_row key = {.address = frame->address,
                           .module = frame->compilation ? 0 : frame->module,
                           .compilation = frame->compilation};
    size_t low = 0, high = stored->entries.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_rows(&stored->entries.items[middle], &key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    struct code_entry *entry = low ? &stored->entries.items[low - 1] : NULL;
    if (!entry || !entry->id || entry->row.module != key.module ||
        entry->row.compilation != key.compilation ||
        key.address - entry->row.address >= entry->row.size)
        return NULL;
    if (!entry->copy)
        entry->copy = load(stored->result, entry);
    return code_copy_holds(entry->copy, key.address) ? entry->copy : NULL;
}
