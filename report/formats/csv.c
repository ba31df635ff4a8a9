/* RFC 4180: one header, the same number of fields in each record, and CRLF. */
#include "report/formats/format.h"

struct csv {
    struct sink *sink;
    const char *delimiter;
    bool is_mid_record;
};

static void put_field(struct csv *csv, size_t indent, const char *text)
{
    if (csv->is_mid_record)
        sink_text(csv->sink, csv->delimiter);
    csv->is_mid_record = true;

    /* A spreadsheet would run the field as a formula. It may also split at `,` or `;` unasked. */
    char first = text[strspn(text, " ")];
    bool is_formula = first && strchr("=+-@", first);
    bool is_quoted = strpbrk(text, "\",;") || strpbrk(text, csv->delimiter) ||
                     (indent && strchr(csv->delimiter, ' ')) ||
                     (is_formula && strchr(csv->delimiter, '\''));

    sink_repeat(csv->sink, '"', is_quoted);
    sink_repeat(csv->sink, ' ', indent);
    sink_repeat(csv->sink, '\'', is_formula);
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
        sink_write(csv->sink, text, quote + 1 - text);
        sink_text(csv->sink, "\"");
    }
    sink_text(csv->sink, text);
    sink_repeat(csv->sink, '"', is_quoted);
}

static void put_cell(struct csv *csv, size_t indent, struct cell cell)
{
    struct cell_scratch scratch;
    put_field(csv, indent, cell_exact(cell, &scratch));
}

static void end_record(struct csv *csv)
{
    sink_text(csv->sink, "\r\n");
    csv->is_mid_record = false;
}

static void print_table(struct csv *csv, const struct table *table)
{
    array_for_each(column, &table->columns)
        if (column->audience & IN_CSV)
            put_field(csv, 0, column->title);
    end_record(csv);

    for (size_t row = 0; row < table->rows.count && !csv->sink->failure; row++) {
        for (size_t i = 0; i < table->columns.count; i++)
            if (table->columns.items[i].audience & IN_CSV)
                put_cell(csv, csv->is_mid_record ? 0 : table->rows.items[row].depth,
                         table_cells(table, row)[i]);
        end_record(csv);
    }
}

static struct cell cell_with_role(const struct table *table, size_t row, enum column_role role)
{
    for (size_t i = 0; i < table->columns.count; i++)
        if (table->columns.items[i].role == role)
            return table_cells(table, row)[i];
    return EMPTY_CELL;
}

/* Several tables become sections of one. */
static void print_sections(struct csv *csv, const struct report *report)
{
    static const char *const titles[] = {"Section", "Id",      "Name",  "Value",
                                         "Unit",    "Percent", "Detail"};
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        put_field(csv, 0, titles[i]);
    end_record(csv);

    array_for_each(entry, &report->tables) {
        const struct table *table = *entry;
        for (size_t row = 0; row < table->rows.count; row++) {
            struct cell value = cell_with_role(table, row, ROLE_VALUE);
            put_field(csv, 0, table->id);
            put_cell(csv, 0, cell_with_role(table, row, ROLE_ID));
            put_cell(csv, 0, cell_with_role(table, row, ROLE_NAME));
            put_cell(csv, 0, value);
            put_cell(csv, 0, cell_text(cell_unit(value)));
            put_cell(csv, 0, cell_with_role(table, row, ROLE_PERCENT));
            put_cell(csv, 0, cell_with_role(table, row, ROLE_DETAIL));
            end_record(csv);
        }
    }
}

static void print(const struct report *report, const struct format_options *options,
                  struct sink *sink)
{
    struct csv csv = {sink, .delimiter = options->csv_delimiter ? options->csv_delimiter : ","};
    if (report->tables.count == 1)
        print_table(&csv, report->tables.items[0]);
    else
        print_sections(&csv, report);
}

const struct format format_csv = {"csv", "Comma-separated values, as in RFC 4180.", IN_CSV, print};
