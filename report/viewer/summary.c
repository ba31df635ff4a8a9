/* The summary goes to a page as text shows it, so that a new table needs no new code there. */
#include "report/report.h"
#include "report/viewer/dataset.h"

static json_t *describe_columns(const struct table *table)
{
    json_t *columns = json_array();
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct column *column = &table->columns.items[i];
        bool is_number = true;
        for (size_t row = 0; row < table->rows.count; row++)
            is_number &= table_cells(table, row)[i].type != CELL_TEXT;
        if (column->audience & IN_TEXT)
            json_array_append_new(columns, json_pack("{s:s,s:s,s:b}", "id", column->id, "title",
                                                     column->title, "isNumber", is_number));
    }
    return columns;
}

static json_t *describe_row(const struct table *table, size_t index)
{
    const struct cell *cells = table_cells(table, index);
    const struct row *row = &table->rows.items[index];
    json_t *texts = json_array();
    for (size_t i = 0; i < table->columns.count; i++) {
        struct cell_scratch scratch;
        if (table->columns.items[i].audience & IN_TEXT)
            json_array_append_new(texts, json_string(cell_readable(cells[i], &scratch)));
    }
    return json_pack("{s:s?,s:i,s:o}", "id", table->layout == LAYOUT_ITEMS ? cells[0].text : NULL,
                     "depth", row->depth, "cells", texts);
}

json_t *summary_describe(const struct result *result, const struct query *query,
                         struct error *error)
{
    struct query plain = *query;
    plain.grouping.count = 0;
    plain.finds_sources = false;
    CLEANUP(report_destroyp)
    struct report *report = report_create(&report_summary, result, &plain, error);
    if (!report)
        return NULL;
    json_t *tables = json_array();
    array_for_each(item, &report->tables) {
        const struct table *table = *item;
        json_t *rows = json_array();
        for (size_t row = 0; row < table->rows.count; row++)
            if (!table->rows.items[row].is_minor)
                json_array_append_new(rows, describe_row(table, row));
        json_array_append_new(tables,
                              json_pack("{s:s,s:s?,s:b,s:o,s:o}", "id", table->id, "title",
                                        table->title, "isItems", table->layout == LAYOUT_ITEMS,
                                        "columns", describe_columns(table), "rows", rows));
    }
    return tables;
}
