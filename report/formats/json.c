/* Jansson encodes each row; the frame around them is streamed, so that size is no limit. */
#include <errno.h>
#include <jansson.h>

#include "report/formats/format.h"

/* Enough for any value in millionths, and too few to show the error of a binary fraction. */
#define DUMP_FLAGS (JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

static int write_to_sink(const char *bytes, size_t size, void *sink)
{
    sink_write(sink, bytes, size);
    return 0;
}

/* Takes over the value. Jansson fails only for want of memory, since all text is valid. */
static void put_value(struct sink *sink, json_t *value)
{
    if (json_dump_callback(value, write_to_sink, sink, DUMP_FLAGS) != 0)
        sink->failure = ENOMEM;
    json_decref(value);
}

static void put_key(struct sink *sink, const char *before, const char *key)
{
    sink_text(sink, before);
    put_value(sink, json_string(key));
    sink_text(sink, ": ");
}

static json_t *encode_cell(struct cell cell)
{
    struct cell_scratch scratch;
    int sign = cell.is_negative ? -1 : 1;
    if (cell_is_in_millionths(cell.type))
        return json_real(sign * (double)cell.number / 1e6);
    if (cell_is_number(cell))
        return json_integer(sign * (json_int_t)MIN(cell.number, INT64_MAX));
    return json_string(cell_exact(cell, &scratch));
}

static json_t *encode_cells(const struct table *table, size_t row, size_t first_column)
{
    json_t *object = json_object();
    const struct cell *cells = table_cells(table, row);
    for (size_t i = first_column; i < table->columns.count; i++) {
        const struct column *column = &table->columns.items[i];
        if (column->audience & IN_DATA && cells[i].type != CELL_EMPTY &&
            json_object_set_new(object, column->id, encode_cell(cells[i])) != 0) {
            json_decref(object);
            return NULL;
        }
    }
    return object;
}

static json_t *encode_row(const struct table *table, size_t index)
{
    json_t *object = encode_cells(table, index, 0);
    if (!table->details)
        return object;
    const struct row *row = &table->rows.items[index];
    json_t *details = json_array();
    int failures = 0;
    for (size_t i = 0; i < row->detail_count; i++)
        failures |=
            json_array_append_new(details, encode_cells(table->details, row->first_detail + i, 0));
    if (json_object_set_new(object, table->details->id, details) != 0 || failures) {
        json_decref(object);
        return NULL;
    }
    return object;
}

static void print_items(struct sink *sink, const struct table *table)
{
    sink_text(sink, "{");
    for (size_t row = 0; row < table->rows.count; row++) {
        put_key(sink, row ? ",\n    " : "\n    ", table_cells(table, row)[0].text);
        put_value(sink, encode_cells(table, row, 1));
    }
    sink_text(sink, table->rows.count ? "\n  }" : "}");
}

static void print_grid(struct sink *sink, const struct table *table)
{
    sink_text(sink, "{");
    array_for_each(attribute, &table->attributes) {
        put_key(sink, "\n    ", attribute->id);
        put_value(sink, encode_cell(attribute->value));
        sink_text(sink, ",");
    }
    sink_text(sink, "\n    \"rows\": [");
    for (size_t row = 0; row < table->rows.count && !sink->failure; row++) {
        sink_text(sink, row ? ",\n      " : "\n      ");
        put_value(sink, encode_row(table, row));
    }
    sink_text(sink, table->rows.count ? "\n    ]\n  }" : "]\n  }");
}

static void print(const struct report *report, UNUSED const struct format_options *options,
                  struct sink *sink)
{
    put_key(sink, "{\n  ", "version");
    put_value(sink, json_integer(DOCUMENT_VERSION));
    put_key(sink, ",\n  ", "report");
    put_value(sink, json_string(report->type->name));
    if (report->note) {
        put_key(sink, ",\n  ", "note");
        put_value(sink, json_string(report->note));
    }
    array_for_each(table, &report->tables) {
        put_key(sink, ",\n  ", (*table)->id);
        if ((*table)->layout == LAYOUT_ITEMS)
            print_items(sink, *table);
        else
            print_grid(sink, *table);
    }
    sink_text(sink, "\n}\n");
}

const struct format format_json = {"json", "One JSON document.", IN_DATA, print};
