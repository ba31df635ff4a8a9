/*
 * The table model: what every report yields and every format prints. Its texts are printable UTF-8
 * and are borrowed, from the result or from the report that holds the table.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/array.h"

enum cell_type {
    CELL_EMPTY,
    CELL_TEXT,
    CELL_INTEGER, /* identifies something: a line, a pid */
    CELL_COUNT,
    CELL_BYTES,
    CELL_SECONDS, /* in millionths */
    CELL_PERCENT, /* in millionths */
    CELL_DECIMAL, /* in millionths: a rate */
    CELL_ADDRESS,
};

struct cell {
    enum cell_type type;
    bool is_negative; /* in a difference */
    union {
        const char *text;
        uint64_t number;
    };
};

/* Each kind of output has its own needs, so a column says where it appears. */
enum audience {
    IN_TEXT = 1,
    IN_CSV = 2,
    IN_DATA = 4, /* JSON and XML */
    IN_ALL = IN_TEXT | IN_CSV | IN_DATA,
};

/* Where a column goes when tables of different shapes have to share one header. */
enum column_role {
    ROLE_NONE,
    ROLE_ID,
    ROLE_NAME,
    ROLE_VALUE,
    ROLE_PERCENT,
    ROLE_DETAIL,
};

struct column {
    const char *id;    /* the XML attribute and JSON key */
    const char *title; /* the header in text and CSV */
    unsigned audience;
    enum column_role role;
    bool is_optional;    /* text leaves it out when room is short */
    bool is_key;         /* says what the row is, so -column keeps it */
    const char *heading; /* takes the title's place in text; may be NULL */
};

static inline const char *column_heading(const struct column *column)
{
    return column->heading ? column->heading : column->title;
}

struct row {
    uint32_t depth; /* indents the first column */
    uint32_t first_detail;
    uint32_t detail_count;
    bool is_minor;         /* text leaves it out */
    bool starts_paragraph; /* text puts an empty line before it */
    const char *heading;   /* and then this, on a line of its own; may be NULL */
};

struct table_attribute {
    const char *id;
    struct cell value;
};

enum table_layout {
    LAYOUT_GRID,  /* columns under a header */
    LAYOUT_ITEMS, /* named values; the first cell of each row is an id that no other row has */
};

struct table {
    const char *id;
    const char *row_id; /* what one row is: its XML element */
    const char *title;  /* may be NULL */
    enum table_layout layout;
    ARRAY(struct table_attribute) attributes;
    ARRAY(struct column) columns;
    ARRAY(struct row) rows;
    ARRAY(struct cell) cells;
    struct table *details; /* rows nested in this table's, such as a function's lines; or NULL */
};

struct table *table_create(const char *id, const char *row_id, const char *title);
void table_destroy(struct table *table);

/* All columns come before the first row. */
void table_add_columns(struct table *table, const struct column *columns, size_t count);
void table_add_attribute(struct table *table, const char *id, struct cell value);
/* Takes one cell for each column. The row stays in place until the next is added. */
struct row *table_add_row(struct table *table, const struct cell *cells);

static inline const struct cell *table_cells(const struct table *table, size_t row)
{
    return table->cells.items + row * table->columns.count;
}

#define EMPTY_CELL ((struct cell){.type = CELL_EMPTY})

/* Empty for NULL or "". */
struct cell cell_text(const char *text);
struct cell cell_seconds(uint64_t ns);
/* Empty if `whole` is 0. */
struct cell cell_percent(uint64_t part, uint64_t whole);

/* For a type that counts in millionths, `value` is in whole units. */
struct cell cell_real(enum cell_type type, double value);

static inline bool cell_is_in_millionths(enum cell_type type)
{
    return type == CELL_SECONDS || type == CELL_PERCENT || type == CELL_DECIMAL;
}

static inline struct cell cell_number(enum cell_type type, uint64_t number)
{
    return (struct cell){.type = type, .number = number};
}

static inline bool cell_is_number(struct cell cell)
{
    return cell.type != CELL_EMPTY && cell.type != CELL_TEXT && cell.type != CELL_ADDRESS;
}

struct cell_scratch {
    char text[40];
};

/* For programs: six decimals and no unit. The result may point into `scratch`. */
const char *cell_exact(struct cell cell, struct cell_scratch *scratch);
/* For people: rounded, and with its unit. */
const char *cell_readable(struct cell cell, struct cell_scratch *scratch);
/* "s", "bytes" or NULL. */
const char *cell_unit(struct cell cell);
/* Any total order: texts by their bytes, numbers by value. */
int cell_compare(struct cell a, struct cell b);
