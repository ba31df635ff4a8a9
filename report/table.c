#include "report/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "common/clock.h"

#define MILLION UINT64_C(1000000)

struct table *table_create(const char *id, const char *row_id, const char *title)
{
    struct table *table = NEW(struct table);
    table->id = id;
    table->row_id = row_id;
    table->title = title;
    return table;
}

void table_destroy(struct table *table)
{
    while (table) {
        struct table *details = table->details;
        array_deinit(&table->attributes);
        array_deinit(&table->columns);
        array_deinit(&table->rows);
        array_deinit(&table->cells);
        free(table);
        table = details;
    }
}

void table_add_columns(struct table *table, const struct column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        array_push(&table->columns, columns[i]);
}

void table_add_attribute(struct table *table, const char *id, struct cell value)
{
    array_push(&table->attributes, (struct table_attribute){id, value});
}

struct row *table_add_row(struct table *table, const struct cell *cells)
{
    size_t first = table->cells.count;
    array_reserve(&table->cells, first + table->columns.count);
    for (size_t i = 0; i < table->columns.count; i++)
        table->cells.items[first + i] = cells[i];
    table->cells.count += table->columns.count;
    array_push(&table->rows, (struct row){0});
    return &table->rows.items[table->rows.count - 1];
}

static uint64_t divide_rounding(__uint128_t dividend, uint64_t divisor)
{
    return (uint64_t)((dividend + divisor / 2) / divisor);
}

struct cell cell_text(const char *text)
{
    return text && *text ? (struct cell){.type = CELL_TEXT, .text = text} : EMPTY_CELL;
}

struct cell cell_seconds(uint64_t ns)
{
    return cell_number(CELL_SECONDS, divide_rounding(ns, NS_PER_US));
}

struct cell cell_percent(uint64_t part, uint64_t whole)
{
    if (!whole)
        return EMPTY_CELL;
    return cell_number(CELL_PERCENT, divide_rounding((__uint128_t)part * 100 * MILLION, whole));
}

struct cell cell_real(enum cell_type type, double value)
{
    double size = round(fabs(value) * (cell_is_in_millionths(type) ? 1e6 : 1));
    return (struct cell){type, value < 0 && size > 0, .number = (uint64_t)fmin(size, 0x1p63)};
}

static const char *print_fixed(struct cell_scratch *scratch, uint64_t millionths, int decimals,
                               const char *unit)
{
    uint64_t scale = 1;
    for (int i = 0; i < decimals; i++)
        scale *= 10;
    uint64_t scaled = divide_rounding(millionths, MILLION / scale);
    /* Not by snprintf(), which would take a quarter of the time of a large report. */
    char *start = scratch->text + sizeof(scratch->text) - strlen(unit) - 1;
    memcpy(start, unit, strlen(unit) + 1);
    for (int digits = 0; scaled || digits <= decimals; digits++, scaled /= 10) {
        if (digits == decimals)
            *--start = '.';
        *--start = (char)('0' + scaled % 10);
    }
    return start;
}

static const char *print_thousands(struct cell_scratch *scratch, uint64_t number)
{
    char *start = scratch->text + sizeof(scratch->text) - 1;
    *start = '\0';
    for (int digits = 0; number || !digits; digits++, number /= 10) {
        if (digits && digits % 3 == 0)
            *--start = ',';
        *--start = (char)('0' + number % 10);
    }
    return start;
}

static const char *print_bytes(struct cell_scratch *scratch, uint64_t bytes)
{
    static const char *const units[] = {" kB", " MB", " GB", " TB", " PB", " EB"};
    if (bytes < 1000) {
        snprintf(scratch->text, sizeof(scratch->text), "%" PRIu64 " B", bytes);
        return scratch->text;
    }
    size_t unit = 0;
    for (; bytes >= 999950; bytes /= 1000)
        unit++;
    return print_fixed(scratch, bytes * 1000, 1, units[unit]);
}

/* A difference that rounds to nothing has no sign. */
static const char *add_sign(struct cell cell, const char *digits, struct cell_scratch *scratch)
{
    if (!cell.is_negative || !strpbrk(digits, "123456789"))
        return digits;
    memmove(scratch->text + 1, digits, strlen(digits) + 1);
    scratch->text[0] = '-';
    return scratch->text;
}

static const char *print_exact(struct cell cell, struct cell_scratch *scratch)
{
    switch (cell.type) {
    case CELL_EMPTY:
        return "";
    case CELL_TEXT:
        return cell.text;
    case CELL_SECONDS:
    case CELL_PERCENT:
    case CELL_DECIMAL:
        return print_fixed(scratch, cell.number, 6, "");
    case CELL_ADDRESS:
        snprintf(scratch->text, sizeof(scratch->text), "0x%" PRIx64, cell.number);
        break;
    case CELL_INTEGER:
    case CELL_COUNT:
    case CELL_BYTES:
        snprintf(scratch->text, sizeof(scratch->text), "%" PRIu64, cell.number);
        break;
    }
    return scratch->text;
}

const char *cell_exact(struct cell cell, struct cell_scratch *scratch)
{
    return add_sign(cell, print_exact(cell, scratch), scratch);
}

static const char *print_readable(struct cell cell, struct cell_scratch *scratch)
{
    switch (cell.type) {
    case CELL_SECONDS:
        return print_fixed(scratch, cell.number, 3, "s");
    case CELL_DECIMAL:
        return print_fixed(scratch, cell.number, 3, "");
    case CELL_BYTES:
        return print_bytes(scratch, cell.number);
    case CELL_PERCENT:
        if (cell.is_negative)
            return print_fixed(scratch, cell.number, 1, "%");
        /* Rounding must not make "some" look like "none" or "all". */
        if (cell.number > 0 && cell.number < MILLION / 20)
            return "<0.1%";
        if (cell.number < 100 * MILLION && cell.number >= 100 * MILLION - MILLION / 20)
            return ">99.9%";
        return print_fixed(scratch, cell.number, 1, "%");
    case CELL_COUNT:
        return print_thousands(scratch, cell.number);
    default:
        return print_exact(cell, scratch);
    }
}

const char *cell_readable(struct cell cell, struct cell_scratch *scratch)
{
    return add_sign(cell, print_readable(cell, scratch), scratch);
}

const char *cell_unit(struct cell cell)
{
    if (cell.type == CELL_BYTES)
        return "bytes";
    return cell.type == CELL_SECONDS ? "s" : NULL;
}

int cell_compare(struct cell a, struct cell b)
{
    if (a.type != b.type)
        return COMPARE(a.type, b.type);
    if (a.type == CELL_TEXT)
        return strcmp(a.text, b.text);
    if (a.is_negative != b.is_negative)
        return a.is_negative ? -1 : 1;
    return a.is_negative ? COMPARE(b.number, a.number) : COMPARE(a.number, b.number);
}
