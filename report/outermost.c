#include "report/outermost.h"

/* In depth-first order a stack's callees follow it in one run, which covers all its repetitions. */
static bool *mark_stacks(const struct result *result, const struct partition *groups)
{
    size_t count = result_row_count(result, TABLE_STACKS);
    const struct stack_row *stacks = result_stack(result, 0);
    AUTO_FREE uint32_t *places = alloc_zeroed(count, sizeof(uint32_t));
    for (size_t id = count - 1; id > 0; id--)
        places[stacks[id].caller] += places[id] + 1;

    /* Each stack's number of descendants gives way to the last place that they have taken. */
    AUTO_FREE struct run {
        uint32_t stack, group, last_place;
    } *runs = alloc_resize(NULL, count, sizeof(*runs));
    places[0] = 0;
    for (uint32_t id = 1; id < count; id++) {
        uint32_t place = places[stacks[id].caller] + 1, last_place = place + places[id];
        places[stacks[id].caller] = last_place;
        places[id] = place;
        runs[place] = (struct run){id, groups->group_of[stacks[id].frame], last_place};
    }

    AUTO_FREE uint32_t *covered_until = alloc_zeroed(groups->group_count, sizeof(uint32_t));
    bool *is_outermost = alloc_zeroed(count, sizeof(bool));
    for (uint32_t place = 1; place < count; place++) {
        struct run run = runs[place];
        is_outermost[run.stack] = place > covered_until[run.group];
        covered_until[run.group] = MAX(covered_until[run.group], run.last_place);
    }
    return is_outermost;
}

struct outermost outermost_find(const struct result *result, const struct grouping *grouping)
{
    struct partition frames = grouping_partition(grouping, result, SCOPE_FRAME);
    return (struct outermost){frames, mark_stacks(result, &frames)};
}

void outermost_deinit(struct outermost *outermost)
{
    partition_deinit(&outermost->frames);
    free(outermost->of_stack);
}
