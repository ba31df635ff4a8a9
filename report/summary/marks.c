/* The moments that the user or the program has marked. */
#include "common/clock.h"
#include "report/summary/summary.h"

#define UNNAMED_MARK "[unnamed]"

static int earliest_first(const void *left, const void *right)
{
    const struct span_row *a = *(const struct span_row *const *)left;
    const struct span_row *b = *(const struct span_row *const *)right;
    return a->time_us != b->time_us ? COMPARE(a->time_us, b->time_us) : COMPARE(a, b);
}

static struct item describe_mark(struct summary *summary, const struct span_row *mark, size_t index)
{
    uint64_t time = mark->time_us * NS_PER_US;
    struct subject subject = {.thread = mark->thread};
    return (struct item){
        describer_format(summary->describer, "mark.%zu", index + 1),
        mark->name ? result_string(summary->result, mark->name) : UNNAMED_MARK,
        cell_seconds(time - MIN(summary->times.start, time)),
        .detail = mark->thread ? field_cell(summary->describer, FIELD_THREAD, subject).text : NULL,
        .is_minor = index >= summary_list_length(summary),
    };
}

void summary_add_marks(struct summary *summary)
{
    const struct result *result = summary->result;
    ARRAY(const struct span_row *) marks = {0};
    for (uint32_t id = 1; id < result_row_count(result, TABLE_SPANS); id++)
        if (result_span(result, id)->kind == SPAN_MARK)
            array_push(&marks, result_span(result, id));
    array_sort(&marks, earliest_first);

    struct table *section = summary_add_section(summary, "marks", "Marks");
    for (size_t i = 0; i < marks.count; i++)
        section_add(section, describe_mark(summary, marks.items[i], i));
    section_add(section, (struct item){"count", "Mark Count", cell_number(CELL_COUNT, marks.count),
                                       .is_minor = marks.count <= summary_list_length(summary)});
    array_deinit(&marks);
}
