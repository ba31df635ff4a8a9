#include "report/sheet.h"

#include "common/text.h"

void sheet_deinit(struct sheet *sheet)
{
    array_deinit(&sheet->contents);
    array_deinit(&sheet->cells);
}

static void add_column(struct sheet *sheet, unsigned content, struct column column)
{
    /* Keys share some details, and the first to bring one decides what it means. */
    array_for_each(earlier, &sheet->table->columns)
        if (text_equals(earlier->id, column.id))
            column.audience &= ~earlier->audience;
    if (!column.audience)
        return;
    array_push(&sheet->contents, content);
    table_add_columns(sheet->table, &column, 1);
}

void sheet_add_value(struct sheet *sheet, size_t index, struct column column)
{
    add_column(sheet, FIELD_COUNT + index, column);
}

void sheet_add_values(struct sheet *sheet, const struct column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sheet_add_value(sheet, i, columns[i]);
}

void sheet_add_keys(struct sheet *sheet, const struct grouping *grouping)
{
    for (size_t i = 0; i < grouping->count; i++) {
        const struct group_key *key = &group_keys[grouping->keys[i]];
        const enum field fields[] = {key->field, key->label};
        for (size_t j = 0; j < COUNT_OF(fields) && fields[j]; j++) {
            struct column column = field_column(fields[j]);
            column.is_key = true;
            add_column(sheet, fields[j], column);
        }
    }
}

static void add_details_of(struct sheet *sheet, enum key_id id, unsigned audience)
{
    const struct group_key *key = &group_keys[id];
    for (size_t i = 0; i < MAX_KEY_DETAILS && key->details[i]; i++) {
        struct column column = field_column(key->details[i]);
        column.is_optional = true;
        if (key->details[i] != FIELD_MODULE)
            column.audience &= audience;
        add_column(sheet, key->details[i], column);
    }
}

void sheet_add_details(struct sheet *sheet, const struct grouping *grouping, unsigned audience)
{
    /* A line's file comes before a function's, which may be another. */
    static const enum key_id first[] = {KEY_SOURCE_LINE, KEY_ADDRESS, KEY_SOURCE_FILE};
    for (size_t i = 0; i < COUNT_OF(first); i++)
        if (grouping_has(grouping, first[i]))
            add_details_of(sheet, first[i], audience);
    for (size_t i = 0; i < grouping->count; i++)
        add_details_of(sheet, grouping->keys[i], audience);
}

void sheet_add_function_details(struct sheet *sheet, unsigned audience)
{
    add_details_of(sheet, KEY_FUNCTION, audience);
}

struct row *sheet_add_row(struct sheet *sheet, const struct subject *subject,
                          const struct cell *values)
{
    sheet->cells.count = 0;
    array_for_each(content, &sheet->contents) {
        if (*content >= FIELD_COUNT)
            array_push(&sheet->cells, values[*content - FIELD_COUNT]);
        else
            array_push(&sheet->cells,
                       subject ? field_cell(sheet->describer, *content, *subject) : EMPTY_CELL);
    }
    return table_add_row(sheet->table, sheet->cells.items);
}
