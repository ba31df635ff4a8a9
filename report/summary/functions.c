/* The summary's two lists of functions: the hottest, and the application's own. */
#include "common/text.h"
#include "report/ranking.h"
#include "report/summary/summary.h"
#include "report/user_code.h"

struct function_list {
    const char *id;
    const char *title;
    bool is_by_total;
};

enum {
    MEASURE_COUNT = 3 /* what a list is ranked by, its share, and the other weight */
};

static const struct function_list hottest = {"top-hotspots", "Top Hotspots", false};
static const struct function_list own = {"top-application", "Top Application Methods", true};

static void add_measures(struct table *table, struct summary *summary, bool is_by_total)
{
    const struct metric *metric = &summary->profile->metric;
    const char *self_title = metric->type == CELL_SECONDS ? "Self Time" : "Self";
    struct column self = {"self", is_by_total ? self_title : metric->title, .audience = IN_ALL};
    struct column total = {"total", metric->total_title,
                           .audience = is_by_total ? IN_ALL : IN_DATA};
    struct column measures[MEASURE_COUNT] = {
        is_by_total ? total : self,
        {"percent", describer_format(summary->describer, "%% of %s", metric->title), IN_ALL,
         .role = ROLE_PERCENT},
        is_by_total ? self : total,
    };
    measures[0].role = ROLE_VALUE;
    table_add_columns(table, measures, MEASURE_COUNT);
    if (is_by_total)
        table->title =
            describer_format(summary->describer, "%s by %s", table->title, metric->total_title);
}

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
    add_measures(table, summary, list->is_by_total);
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
        struct cell cells[COUNT_OF(fields) + MEASURE_COUNT], *next = cells;
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            *next++ = field_cell(summary->describer, fields[i], rank->subject);
        *next++ = metric_cell(&profile->metric, weight);
        *next++ = cell_percent(weight, profile->total);
        *next = profile->has_stacks
                    ? metric_cell(&profile->metric, list->is_by_total ? rank->self : rank->total)
                    : EMPTY_CELL;
        table_add_row(table, cells)->is_minor =
            summary_is_minor_rank(summary, row, weight, profile->total);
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
