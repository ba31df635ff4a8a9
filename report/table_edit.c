#include "report/table_edit.h"

#include "common/cleanup.h"
#include "common/text.h"

/* The audiences of all columns that show the same thing, each in its own way. */
static unsigned audience_with_twins(const struct table *table, const struct column *column)
{
    unsigned audience = 0;
    array_for_each(twin, &table->columns)
        if (text_equals(twin->id, column->id))
            audience |= twin->audience;
    return audience;
}

void table_keep_columns(struct table *table, const bool *is_chosen)
{
    const struct column *first = table->columns.items;
    array_for_each(column, &table->columns) {
        if (is_chosen[column - first]) {
            column->audience |= (IN_TEXT | IN_CSV) & ~audience_with_twins(table, column);
            column->is_optional = false;
        } else if (!column->is_key && !text_equals(column->title, first->title)) {
            column->audience = 0;
        }
    }
}

struct ordering {
    const struct table *table;
    const struct sort_key *keys;
    size_t key_count;
    const uint32_t *parents; /* by row: the parent's row plus 1, or 0 */
};

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct ordering *by = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    if (by->parents[a] != by->parents[b])
        return COMPARE(by->parents[a], by->parents[b]);
    for (const struct sort_key *key = by->keys; key < by->keys + by->key_count; key++) {
        struct cell x = table_cells(by->table, a)[key->column];
        struct cell y = table_cells(by->table, b)[key->column];
        if ((x.type == CELL_EMPTY) != (y.type == CELL_EMPTY))
            return x.type == CELL_EMPTY ? 1 : -1;
        int order = key->is_descending ? cell_compare(y, x) : cell_compare(x, y);
        if (order)
            return order;
    }
    return COMPARE(a, b);
}

static uint32_t *find_parents(const struct table *table)
{
    const struct row *rows = table->rows.items;
    uint32_t *parents = alloc_zeroed(table->rows.count, sizeof(uint32_t));
    for (uint32_t row = 1; row < table->rows.count; row++) {
        uint32_t above = row;
        while (above && rows[above - 1].depth >= rows[row].depth)
            above = parents[above - 1];
        parents[row] = above;
    }
    return parents;
}

/* Where each row goes: after its parent, and after its earlier siblings with their descendants. */
static uint32_t *find_places(const struct ordering *by)
{
    size_t count = by->table->rows.count;
    AUTO_FREE uint32_t *sorted = alloc_zeroed(count, sizeof(uint32_t));
    AUTO_FREE uint32_t *descendants = alloc_zeroed(count + 1, sizeof(uint32_t));
    for (uint32_t row = count; row-- > 0;) {
        sorted[row] = row;
        descendants[by->parents[row]] += descendants[row + 1] + 1;
    }
    qsort_r(sorted, count, sizeof(*sorted), compare_rows, (void *)by);

    uint32_t *places = alloc_zeroed(count, sizeof(uint32_t));
    AUTO_FREE uint32_t *next_free = alloc_zeroed(count + 1, sizeof(uint32_t));
    for (size_t i = 0; i < count; i++) {
        uint32_t row = sorted[i];
        places[row] = next_free[by->parents[row]];
        next_free[by->parents[row]] += descendants[row + 1] + 1;
        next_free[row + 1] = places[row] + 1;
    }
    return places;
}

void table_sort(struct table *table, const struct sort_key *keys, size_t key_count)
{
    size_t count = table->rows.count, width = table->columns.count;
    if (!count)
        return;
    AUTO_FREE uint32_t *parents = find_parents(table);
    AUTO_FREE uint32_t *places = find_places(&(struct ordering){table, keys, key_count, parents});
    AUTO_FREE struct row *rows = alloc_copy(table->rows.items, count * sizeof(*rows));
    AUTO_FREE struct cell *cells = alloc_copy(table->cells.items, count * width * sizeof(*cells));
    for (size_t row = 0; row < count; row++) {
        table->rows.items[places[row]] = rows[row];
        memcpy(table->cells.items + places[row] * width, cells + row * width,
               width * sizeof(*cells));
    }
}

void table_keep_first_rows(struct table *table, size_t count)
{
    table->rows.count = MIN(table->rows.count, count);
    table->cells.count = table->rows.count * table->columns.count;
}
