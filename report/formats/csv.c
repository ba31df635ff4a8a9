/*
 * RFC 4180: one header, the same number of fields in each record, and CRLF. VTune's own kind has
 * tabs and LF, quotes less, and puts the indent before the quotes.
 */
#include "report/formats/format.h"

struct csv {
    struct sink *sink;
    const char *delimiter;
    bool is_like_vtune;
    bool is_mid_record;
};

/* A spreadsheet would run such a field as a formula. */
static bool looks_like_formula(const char *text)
{
    char first = text[strspn(text, " ")];
    return first && strchr("=+-@", first);
}

/* A spreadsheet may also split at `,` or `;` unasked, which only quotes at the very start prevent.
 */
static void put_escaped(struct csv *csv, const char *text, bool may_be_split)
{
    for (size_t size; text[size = strcspn(text, "\",;")];) {
        sink_write(csv->sink, text, size + 1);
        bool is_quote = text[size] == '"';
        text += size + 1;
        sink_repeat(csv->sink, '"', is_quote);
        sink_repeat(csv->sink, '\'', !is_quote && may_be_split && *text && strchr("=+-@", *text));
    }
    sink_text(csv->sink, text);
}

static void put_field(struct csv *csv, size_t indent, struct cell cell)
{
    if (csv->is_mid_record)
        sink_text(csv->sink, csv->delimiter);
    csv->is_mid_record = true;

    struct cell_scratch scratch;
    const char *text = cell_exact(cell, &scratch);
    bool is_formula = cell.type == CELL_TEXT && looks_like_formula(text);
    bool is_quoted = strpbrk(text, csv->is_like_vtune ? "\"" : "\",;") ||
                     strpbrk(text, csv->delimiter) || (indent && strchr(csv->delimiter, ' ')) ||
                     (is_formula && strchr(csv->delimiter, '\''));
    size_t outer_indent = csv->is_like_vtune ? indent : 0;

    sink_repeat(csv->sink, ' ', outer_indent);
    sink_repeat(csv->sink, '"', is_quoted);
    sink_repeat(csv->sink, ' ', indent - outer_indent);
    sink_repeat(csv->sink, '\'', is_formula);
    put_escaped(csv, text, !is_quoted || outer_indent);
    sink_repeat(csv->sink, '"', is_quoted);
}

static void end_record(struct csv *csv)
{
    sink_text(csv->sink, csv->is_like_vtune ? "\n" : "\r\n");
    csv->is_mid_record = false;
}

static void print_table(struct csv *csv, const struct table *table)
{
    array_for_each(column, &table->columns)
        if (column->audience & IN_CSV)
            put_field(csv, 0, cell_text(column->title));
    end_record(csv);

    for (size_t row = 0; row < table->rows.count && !csv->sink->failure; row++) {
        for (size_t i = 0; i < table->columns.count; i++)
            if (table->columns.items[i].audience & IN_CSV)
                put_field(csv, csv->is_mid_record ? 0 : table->rows.items[row].depth,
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
        put_field(csv, 0, cell_text(titles[i]));
    end_record(csv);

    array_for_each(entry, &report->tables) {
        const struct table *table = *entry;
        for (size_t row = 0; row < table->rows.count; row++) {
            struct cell value = cell_with_role(table, row, ROLE_VALUE);
            put_field(csv, 0, cell_text(table->id));
            put_field(csv, 0, cell_with_role(table, row, ROLE_ID));
            put_field(csv, 0, cell_with_role(table, row, ROLE_NAME));
            put_field(csv, 0, value);
            put_field(csv, 0, cell_text(cell_unit(value)));
            put_field(csv, 0, cell_with_role(table, row, ROLE_PERCENT));
            put_field(csv, 0, cell_with_role(table, row, ROLE_DETAIL));
            end_record(csv);
        }
    }
}

static void print(const struct report *report, const struct format_options *options, struct csv csv)
{
    if (options->csv_delimiter)
        csv.delimiter = options->csv_delimiter;
    if (report->tables.count == 1)
        print_table(&csv, report->tables.items[0]);
    else
        print_sections(&csv, report);
}

static void print_standard(const struct report *report, const struct format_options *options,
                           struct sink *sink)
{
    print(report, options, (struct csv){sink, .delimiter = ","});
}

static void print_like_vtune(const struct report *report, const struct format_options *options,
                             struct sink *sink)
{
    print(report, options, (struct csv){sink, "\t", .is_like_vtune = true});
}

const struct format format_csv = {"csv", "Comma-separated values, as in RFC 4180.", IN_CSV,
                                  print_standard};
const struct format format_vtune_csv = {
    "vtune-csv", "As VTune writes CSV: with tabs, and the indent outside the quotes.", IN_CSV,
    print_like_vtune};
