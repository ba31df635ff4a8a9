#include "cli/report_columns.h"

#include <strings.h>

#include "cli/suggest.h"
#include "common/text.h"
#include "report/table_edit.h"

static bool is_sort(const struct given_option *given)
{
    return text_starts_with(given->option->name, "sort-");
}

static bool names_columns(const struct given_option *given)
{
    return is_sort(given) || text_equals(given->option->name, "column");
}

bool report_is_sorted(const struct arguments *arguments)
{
    array_for_each(given, &arguments->options)
        if (is_sort(given))
            return true;
    return false;
}

bool report_columns_are_wanted(const struct arguments *arguments)
{
    array_for_each(given, &arguments->options)
        if (names_columns(given) && text_equals(given->value, "?"))
            return true;
    return false;
}

static struct word_list list_titles(const struct table *table)
{
    struct word_list titles = {0};
    array_for_each(column, &table->columns) {
        bool is_listed = false;
        array_for_each(title, &titles)
            is_listed |= text_equals(*title, column->title);
        if (!is_listed)
            array_push(&titles, column->title);
    }
    return titles;
}

void report_columns_print(const struct table *table)
{
    CLEANUP(word_list_deinit) struct word_list titles = list_titles(table);
    array_for_each(title, &titles)
        puts(*title);
}

static bool refuse_column(const struct table *table, const char *part, struct error *error)
{
    error_usage(error, "%s has no column '%s'", table->id, part);
    CLEANUP(word_list_deinit) struct word_list titles = list_titles(table);
    CLEANUP(word_list_deinit) struct word_list nearest = suggest_nearest(part, &titles);
    AUTO_FREE char *list = word_list_join(nearest.count ? &nearest : &titles, "");
    return error_hint(error, nearest.count ? "did you mean %s?" : "use %s", list);
}

/*
 * Marks the columns that have this title, or else those that have it as a part, in any case.
 * VTune's `CPU Time:Self` means `CPU Time` in a flat report.
 */
static bool match_columns(const struct table *table, const char *part, bool *matches)
{
    bool has_match = false;
    for (int is_whole = 1; is_whole >= 0 && !has_match && *part; is_whole--) {
        for (size_t i = 0; i < table->columns.count; i++) {
            const char *title = table->columns.items[i].title;
            AUTO_FREE char *as_self = string_format("%s:Self", title);
            if (is_whole ? strcasecmp(title, part) == 0 || strcasecmp(as_self, part) == 0
                         : strcasestr(title, part) != NULL)
                has_match = matches[i] = true;
        }
    }
    return has_match;
}

static bool find_sort_column(const struct table *table, const char *part, size_t *column,
                             struct error *error)
{
    AUTO_FREE bool *matches = alloc_zeroed(table->columns.count, sizeof(bool));
    if (!match_columns(table, part, matches))
        return refuse_column(table, part, error);
    for (*column = 0; !matches[*column];)
        ++*column;
    return true;
}

bool report_columns_apply(const struct arguments *arguments, struct table *table,
                          struct error *error)
{
    AUTO_FREE bool *is_chosen = alloc_zeroed(table->columns.count, sizeof(bool));
    ARRAY(struct sort_key) keys = {0};
    bool is_valid = true;
    array_for_each(given, &arguments->options) {
        AUTO_FREE char *parts = names_columns(given) ? string_copy(given->value) : NULL;
        for (char *rest = parts, *part; is_valid && (part = strsep(&rest, ","));) {
            part += strspn(part, " ");
            if (is_sort(given)) {
                struct sort_key key = {.is_descending =
                                           text_equals(given->option->name, "sort-desc")};
                is_valid = find_sort_column(table, part, &key.column, error);
                array_push(&keys, key);
            } else {
                is_valid =
                    match_columns(table, part, is_chosen) || refuse_column(table, part, error);
            }
        }
    }
    if (is_valid && keys.count)
        table_sort(table, keys.items, keys.count);
    if (is_valid && arguments_value(arguments, "column", NULL))
        table_keep_columns(table, is_chosen);
    array_deinit(&keys);
    return is_valid;
}
