/* Aligned columns for people. */
#include "report/formats/format.h"
#include "report/formats/text_layout.h"
#include "report/formats/text_width.h"

#define BOLD "\033[1m"
#define FAINT "\033[2m"
#define PLAIN "\033[0m"

struct page {
    struct sink *sink;
    const struct format_options *options;
    struct buffer line;
    bool has_content;
};

static void pad(struct page *page, char filler, size_t count)
{
    memset(buffer_extend(&page->line, count), filler, count);
}

static void end_line(struct page *page, const char *style)
{
    while (page->line.size && page->line.data[page->line.size - 1] == ' ')
        page->line.size--;
    bool is_styled = style && page->options->has_colour;
    sink_text(page->sink, is_styled ? style : "");
    sink_write(page->sink, page->line.data, page->line.size);
    sink_text(page->sink, is_styled ? PLAIN "\n" : "\n");
    page->line.size = 0;
    page->has_content = true;
}

static void start_paragraph(struct page *page)
{
    if (page->has_content)
        end_line(page, NULL);
}

/* Goes on at column `start` of further lines. A `width` of 0 is no limit. */
static void put_wrapped(struct page *page, const char *text, size_t start, size_t width)
{
    for (size_t size; width && text[size = text_fitting_size(text, MAX(width, 2))];) {
        const char *space = memrchr(text, ' ', size + 1);
        if (space && space > text)
            size = space - text;
        buffer_append(&page->line, text, size);
        end_line(page, NULL);
        pad(page, ' ', start);
        text += size + strspn(text + size, " ");
    }
    buffer_append_text(&page->line, text);
}

/* Where spaces would leave no room for the name, the depth is given as a number. */
static void put_indent(struct page *page, const struct text_layout *layout, uint32_t depth,
                       const char *name)
{
    size_t indent = depth * layout->indent_step, width = layout->columns.items[0].width;
    if (layout->may_overflow || indent <= width / 2 || indent + text_width(name) <= width) {
        pad(page, ' ', indent);
        return;
    }
    buffer_printf(&page->line, "%*u ", (int)(width / 2) - 1, depth);
}

static void put_cell(struct page *page, const struct text_layout *layout,
                     const struct text_column *column, const char *text, uint32_t depth)
{
    if (column->is_numeric) {
        pad(page, ' ', column->width - MIN(text_width(text), column->width));
        buffer_append_text(&page->line, text);
        return;
    }
    size_t start = page->line.size;
    if (depth)
        put_indent(page, layout, depth, text);
    size_t room = column->width - MIN(page->line.size - start, column->width);
    if (layout->may_overflow)
        buffer_append_text(&page->line, text);
    else
        text_append_shortened(&page->line, text, room);
    size_t used = text_width(buffer_text(&page->line) + start);
    pad(page, ' ', column->width - MIN(used, column->width));
}

static void print_header(struct page *page, const struct table *table,
                         const struct text_layout *layout)
{
    pad(page, ' ', layout->margin);
    array_for_each(column, &layout->columns) {
        put_cell(page, layout, column, column_heading(&table->columns.items[column->index]), 0);
        pad(page, ' ', COLUMN_GAP);
    }
    end_line(page, table->title ? FAINT : BOLD);

    pad(page, ' ', layout->margin);
    array_for_each(column, &layout->columns) {
        pad(page, '-', column->width);
        pad(page, ' ', COLUMN_GAP);
    }
    end_line(page, FAINT);
}

static void print_row(struct page *page, const struct table *table,
                      const struct text_layout *layout, size_t row)
{
    if (table->rows.items[row].starts_paragraph)
        end_line(page, NULL);
    if (table->rows.items[row].heading) {
        buffer_append_text(&page->line, table->rows.items[row].heading);
        end_line(page, BOLD);
    }
    size_t start = layout->margin;
    pad(page, ' ', start);
    for (size_t i = 0; i < layout->columns.count; i++) {
        const struct text_column *column = &layout->columns.items[i];
        struct cell_scratch scratch;
        const char *text = cell_readable(table_cells(table, row)[column->index], &scratch);
        if (layout->ends_in_prose && i + 1 == layout->columns.count)
            put_wrapped(page, text, start, layout->may_overflow ? 0 : column->width);
        else
            put_cell(page, layout, column, text, i ? 0 : table->rows.items[row].depth);
        pad(page, ' ', COLUMN_GAP);
        start += column->width + COLUMN_GAP;
    }
    end_line(page, NULL);
}

static void print_table(struct page *page, const struct table *table)
{
    CLEANUP(text_layout_deinit)
    struct text_layout layout = text_layout_plan(table, page->options->width);
    if (!layout.columns.count)
        return;
    start_paragraph(page);
    if (table->title) {
        buffer_append_text(&page->line, table->title);
        end_line(page, BOLD);
    }
    if (table->layout == LAYOUT_GRID)
        print_header(page, table, &layout);
    for (size_t row = 0; row < table->rows.count && !page->sink->failure; row++)
        if (!table->rows.items[row].is_minor)
            print_row(page, table, &layout, row);
}

static void print(const struct report *report, const struct format_options *options,
                  struct sink *sink)
{
    struct page page = {.sink = sink, .options = options};
    array_for_each(table, &report->tables)
        print_table(&page, *table);
    const char *note =
        page.has_content || report->note ? report->note : "The result has no samples.";
    if (note) {
        start_paragraph(&page);
        put_wrapped(&page, note, 0, options->width);
        end_line(&page, NULL);
    }
    buffer_deinit(&page.line);
}

const struct format format_text = {"text", "Columns that fit the terminal.", IN_TEXT, print};
