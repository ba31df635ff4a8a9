#include "report/formats/text_layout.h"

#include "report/formats/text_width.h"

enum {
    SECTION_MARGIN = 2,
    NARROWEST_TEXT = 8,
    NARROWEST_PROSE = 24,
    WIDEST_PROSE_LINE = 110,
    /* An optional column stays only if the names keep this much room. */
    COMFORTABLE_TEXT = 48,
    /* Without a terminal, a longer name pushes its own row to the right, not all rows. */
    WIDEST_PADDED_TEXT = 120,
};

static struct text_column measure(const struct table *table, size_t index, size_t indent_step)
{
    struct text_column column = {index, .is_optional = table->columns.items[index].is_optional};
    for (size_t i = 0; i < table->rows.count; i++) {
        const struct row *row = &table->rows.items[i];
        struct cell cell = table_cells(table, i)[index];
        if (row->is_minor || cell.type == CELL_EMPTY)
            continue;
        struct cell_scratch scratch;
        size_t width = row->depth * indent_step + text_width(cell_readable(cell, &scratch));
        column.is_numeric = cell_is_number(cell) && (column.is_numeric || !column.width);
        column.width = MAX(column.width, width);
    }
    if (column.width && table->layout == LAYOUT_GRID)
        column.width = MAX(column.width, text_width(column_heading(&table->columns.items[index])));
    return column;
}

/* The numbers move up next to the names, ahead of the optional columns. */
static void choose_columns(struct text_layout *layout, const struct table *table)
{
    for (int optional = 0; optional <= 1; optional++) {
        for (size_t i = 0; i < table->columns.count; i++) {
            const struct column *source = &table->columns.items[i];
            if (!(source->audience & IN_TEXT) || source->is_optional != optional)
                continue;
            struct text_column column =
                measure(table, i, layout->columns.count ? 0 : layout->indent_step);
            if (column.width)
                array_push(&layout->columns, column);
        }
    }
}

static size_t needed_width(const struct text_layout *layout, size_t widest_text)
{
    size_t width = layout->margin + (layout->columns.count - 1) * COLUMN_GAP;
    array_for_each(column, &layout->columns)
        width += column->is_numeric ? column->width : MIN(column->width, widest_text);
    return width;
}

static void narrow_texts(struct text_layout *layout, size_t widest_text)
{
    array_for_each(column, &layout->columns)
        if (!column->is_numeric)
            column->width = MIN(column->width, widest_text);
}

static void fit(struct text_layout *layout, size_t line_width)
{
    struct text_column *last = &layout->columns.items[layout->columns.count - 1];
    for (; layout->columns.count > 1 && last->is_optional; last--, layout->columns.count--)
        if (needed_width(layout, MAX(COMFORTABLE_TEXT, line_width / 2)) <= line_width)
            break;

    if (layout->ends_in_prose) {
        size_t others = needed_width(layout, SIZE_MAX) - last->width;
        size_t room = MAX(MIN(line_width, WIDEST_PROSE_LINE), others + NARROWEST_PROSE) - others;
        last->width = MIN(last->width, room);
    }
    size_t widest_text = line_width;
    while (widest_text > NARROWEST_TEXT && needed_width(layout, widest_text) > line_width)
        widest_text--;
    narrow_texts(layout, MAX(widest_text, NARROWEST_TEXT));
}

struct text_layout text_layout_plan(const struct table *table, size_t line_width)
{
    struct text_layout layout = {
        .margin = table->title ? SECTION_MARGIN : 0,
        .indent_step = table->layout == LAYOUT_ITEMS ? 2 : 1,
        .may_overflow = !line_width,
    };
    choose_columns(&layout, table);
    if (!layout.columns.count)
        return layout;
    layout.ends_in_prose =
        table->layout == LAYOUT_ITEMS && !layout.columns.items[layout.columns.count - 1].is_numeric;
    if (line_width)
        fit(&layout, line_width);
    else
        narrow_texts(&layout, WIDEST_PADDED_TEXT);
    return layout;
}

void text_layout_deinit(struct text_layout *layout)
{
    array_deinit(&layout->columns);
}
