/* The summary's two lists of functions: the hottest, and the application's own. */
#include "common/text.h"
#include "report/ranking.h"
#include "report/summary/summary.h"
#include "report/user_code.h"

struct function_list {
    const char *id;
    const char *title;
    bool is_by_total;
    struct column measures[3]; /* what it is ranked by, its share, and the other time */
};

static const struct function_list hottest = {
    "top-hotspots",
    "Top Hotspots",
    .measures = {{"self", "CPU Time", .audience = IN_ALL, .role = ROLE_VALUE},
                 {"percent", "% of CPU Time", .audience = IN_ALL, .role = ROLE_PERCENT},
                 {"total", "Total Time", .audience = IN_DATA}},
};

static const struct function_list own = {
    "top-application",
    "Top Application Methods by Total Time",
    .is_by_total = true,
    .measures = {{"total", "Total Time", .audience = IN_ALL, .role = ROLE_VALUE},
                 {"percent", "% of CPU Time", .audience = IN_ALL, .role = ROLE_PERCENT},
                 {"self", "Self Time", .audience = IN_ALL}},
};

static const enum field fields[] = {FIELD_FUNCTION,  FIELD_FUNCTION_LABEL, FIELD_MODULE,
                                    FIELD_FULL_NAME, FIELD_KIND,           FIELD_FILE,
                                    FIELD_PATH};

static struct table *start_list(struct summary *summary, const struct function_list *list)
{
    struct table *table = report_add_table(summary->report, list->id, "function", list->title);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        struct column column = field_column(fields[i]);
        if (fields[i] == FIELD_FUNCTION)
            column.id = "name";
        if (fields[i] == FIELD_FILE || (fields[i] == FIELD_MODULE && list->is_by_total))
            column.audience &= ~IN_TEXT;
        column.is_optional = fields[i] == FIELD_MODULE;
        table_add_columns(table, &column, 1);
    }
    table_add_columns(table, list->measures, COUNT_OF(list->measures));
    return table;
}

static void add_list(struct summary *summary, const struct function_list *list,
                     const struct ranking *ranking)
{
    const struct profile *profile = summary->profile;
    struct table *table = start_list(summary, list);
    for (size_t row = 0; row < MIN(ranking->count, summary_list_length(summary)); row++) {
        const struct rank *rank = &ranking->items[row];
        uint64_t weight = list->is_by_total ? rank->total : rank->self;
        if (!weight)
            break;
        struct cell cells[COUNT_OF(fields) + COUNT_OF(list->measures)], *next = cells;
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            *next++ = field_cell(summary->describer, fields[i], rank->subject);
        *next++ = cell_seconds(weight);
        *next++ = cell_percent(weight, profile->total);
        *next = profile->has_stacks ? cell_seconds(list->is_by_total ? rank->self : rank->total)
                                    : EMPTY_CELL;
        table_add_row(table, cells)->is_minor = summary_is_minor_rank(summary, row, weight);
    }
}

static struct ranking rank_own_functions(const struct summary *summary, const struct ranking *all)
{
    AUTO_FREE bool *is_user = find_user_frames(summary->result);
    struct ranking chosen = {0};
    array_for_each(rank, all)
        if (is_user[rank->subject.frame] &&
            !text_starts_with(frame_function_name(summary->result, rank->subject.frame), "func@0x"))
            array_push(&chosen, *rank);
    ranking_order_by_total(&chosen);
    return chosen;
}

void summary_add_functions(struct summary *summary)
{
    struct grouping by_function = grouping_by(KEY_FUNCTION);
    CLEANUP(ranking_deinit)
    struct ranking all = ranking_compute(summary->profile, &by_function, summary->describer);
    add_list(summary, &hottest, &all);

    CLEANUP(ranking_deinit) struct ranking own_ranking = {0};
    if (summary->profile->has_stacks)
        own_ranking = rank_own_functions(summary, &all);
    add_list(summary, &own, &own_ranking);
}
