/* Fills a table whose columns are fields of each row's subject, mixed with values of the report. */
#pragma once

#include "report/grouping.h"

struct sheet {
    struct table *table;
    struct describer *describer;
    /* By column: a field, or FIELD_COUNT plus the index of a value. */
    ARRAY(unsigned) contents;
    ARRAY(struct cell) cells;
};

void sheet_deinit(struct sheet *sheet);

/* Where an earlier column has the same id, a column is left out. */
void sheet_add_value(struct sheet *sheet, size_t index, struct column column);
/* The values from index 0 on. */
void sheet_add_values(struct sheet *sheet, const struct column *columns, size_t count);
/* The columns that say which group a row is. */
void sheet_add_keys(struct sheet *sheet, const struct grouping *grouping);
/* Optional columns with what else a group's members share: the module, and more for `audience`. */
void sheet_add_details(struct sheet *sheet, const struct grouping *grouping, unsigned audience);
void sheet_add_function_details(struct sheet *sheet, unsigned audience);

/* Without a subject, the fields stay empty. */
struct row *sheet_add_row(struct sheet *sheet, const struct subject *subject,
                          const struct cell *values);
