/* Changes to a finished table: which columns and rows it shows, and in what order. */
#pragma once

#include "report/table.h"

/*
 * Leaves the keys and the columns whose titles `is_chosen` marks, by index. Text and CSV then show
 * those, even if they would not have.
 */
void table_keep_columns(struct table *table, const bool *is_chosen);

struct sort_key {
    size_t column;
    bool is_descending;
};

/* Stable. Empty cells come last. Rows with a depth are sorted among their siblings. */
void table_sort(struct table *table, const struct sort_key *keys, size_t key_count);

void table_keep_first_rows(struct table *table, size_t count);
