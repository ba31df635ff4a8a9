/* Chooses the columns of a table that text shows, their order and their widths. */
#pragma once

#include "report/table.h"

enum {
    COLUMN_GAP = 2
};

struct text_column {
    size_t index; /* in the table */
    size_t width;
    bool is_numeric;
    bool is_optional;
};

struct text_layout {
    ARRAY(struct text_column) columns; /* none if the table has nothing to show */
    size_t margin;
    size_t indent_step;
    bool may_overflow;  /* there is no terminal to fit, so nothing is cut or wrapped */
    bool ends_in_prose; /* the last column wraps rather than being cut */
};

/* `line_width` is 0 for no limit. */
struct text_layout text_layout_plan(const struct table *table, size_t line_width);
void text_layout_deinit(struct text_layout *layout);
