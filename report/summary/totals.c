/* The summary's lists of processes and of tasks: sampled time by name. */
#include <stddef.h>

#include "report/summary/summary.h"

enum {
    /* Text says nothing of a launcher script's or a helper's few samples. */
    DOMINANT_PERCENT = 98
};

struct total {
    const char *name; /* equal names have one address */
    uint64_t weight;
    uint32_t process_count;
    uint32_t pid;
};

static int heaviest_first(const void *left, const void *right)
{
    const struct total *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : strcmp(a->name, b->name);
}

static struct total *add_weight(struct row_table *totals, const char *name, uint64_t weight)
{
    uint32_t id = row_table_intern(totals, &(struct total){.name = name});
    struct total *total = row_table_at(totals, id);
    total->weight += weight;
    return total;
}

/* A build starts one program hundreds of times, so processes of one name are one row. */
static void sum_processes(struct row_table *totals, const struct profile *profile)
{
    const struct result *result = profile->result;
    size_t count = result_row_count(result, TABLE_PROCESSES);
    AUTO_FREE uint64_t *weights = alloc_zeroed(count, sizeof(uint64_t));
    array_for_each(weight, &profile->weights)
        weights[result_thread(result, profile_origin(profile, weight->origin).thread)->process] +=
            weight->weight;
    for (uint32_t id = 0; id < count; id++) {
        if (!weights[id])
            continue;
        struct total *total = add_weight(totals, process_name(result, id), weights[id]);
        total->pid = total->process_count++ ? 0 : result_process(result, id)->pid;
    }
}

static void sum_tasks(struct row_table *totals, const struct profile *profile)
{
    array_for_each(weight, &profile->weights) {
        uint32_t task = profile_origin(profile, weight->origin).traits.task;
        if (task)
            add_weight(totals, result_string(profile->result, task), weight->weight);
    }
}

static const struct total_list {
    const char *id;
    const char *title;
    const char *name_title;
    void (*sum)(struct row_table *totals, const struct profile *profile);
} lists[] = {
    {"top-processes", "Top Processes", "Process", sum_processes},
    {"top-tasks", "Top Tasks", "Task", sum_tasks},
};

static struct table *start_list(struct summary *summary, const struct total_list *list)
{
    const char *title = summary->profile->metric.title;
    const struct column columns[] = {
        {"name", list->name_title, .audience = IN_ALL, .role = ROLE_NAME},
        {"self", title, .audience = IN_ALL, .role = ROLE_VALUE},
        {"percent", describer_format(summary->describer, "%% of %s", title), .audience = IN_ALL,
         .role = ROLE_PERCENT},
        {"pid", "PID", .audience = IN_CSV | IN_DATA, .role = ROLE_ID},
        {"count", "Count", .audience = IN_DATA},
        {"pid", "PID", .audience = IN_TEXT},
    };
    struct table *table = report_add_table(summary->report, list->id, "share", list->title);
    table_add_columns(table, columns, COUNT_OF(columns));
    return table;
}

static struct row *add_row(struct summary *summary, struct table *table, const struct total *total)
{
    uint32_t count = total->process_count;
    const char *pids = count > 1    ? describer_format(summary->describer, "%u processes", count)
                       : total->pid ? describer_format(summary->describer, "%u", total->pid)
                                    : NULL;
    const struct cell cells[] = {
        cell_text(total->name),
        metric_cell(&summary->profile->metric, total->weight),
        cell_percent(total->weight, summary->profile->total),
        total->pid ? cell_number(CELL_INTEGER, total->pid) : EMPTY_CELL,
        count ? cell_number(CELL_COUNT, count) : EMPTY_CELL,
        cell_text(pids),
    };
    return table_add_row(table, cells);
}

static void add_list(struct summary *summary, const struct total_list *list)
{
    CLEANUP(row_table_deinit) struct row_table sums;
    row_table_init(&sums, sizeof(struct total), offsetof(struct total, weight));
    list->sum(&sums, summary->profile);
    struct total *totals = (struct total *)sums.rows + 1;
    size_t count = sums.count - 1;
    qsort(totals, count, sizeof(*totals), heaviest_first);

    bool is_one_process =
        count && totals->process_count == 1 && !summary_target_is(summary, "system") &&
        is_at_least_percent(totals->weight, summary->profile->total, DOMINANT_PERCENT);
    struct table *table = start_list(summary, list);
    for (size_t row = 0; row < MIN(count, summary_list_length(summary)); row++)
        add_row(summary, table, &totals[row])->is_minor =
            is_one_process ||
            summary_is_minor_rank(summary, row, totals[row].weight, summary->profile->total);
}

void summary_add_totals(struct summary *summary)
{
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        add_list(summary, &lists[i]);
}
