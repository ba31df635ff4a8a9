#include "report/frame_totals.h"

enum {
    IS_OUTERMOST = 1, /* the stack's leaf is the first frame of its group, seen from the root */
    IS_ON_PATH = 2,
};

/* In depth-first order a stack's callees follow it in one run, which covers all its repetitions. */
static void mark_outermost(struct frame_totals *totals, size_t count,
                           const struct partition *groups)
{
    const struct stack_row *stacks = totals->stacks;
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
    uint8_t *marks = totals->marks;
    for (uint32_t place = 1; place < count; place++) {
        struct run run = runs[place];
        marks[run.stack] = place > covered_until[run.group] ? IS_OUTERMOST : 0;
        covered_until[run.group] = MAX(covered_until[run.group], run.last_place);
    }
}

void frame_totals_init(struct frame_totals *totals, const struct result *result,
                       const struct partition *groups)
{
    size_t count = result_row_count(result, TABLE_STACKS);
    *totals = (struct frame_totals){.stacks = result_stack(result, 0),
                                    .marks = alloc_zeroed(count, sizeof(uint8_t))};
    mark_outermost(totals, count, groups);
    totals->marks[0] = IS_ON_PATH;
    totals->from_branches = alloc_zeroed(count, sizeof(uint64_t));
    totals->of_frame =
        alloc_zeroed(result_row_count(result, TABLE_FRAMES), sizeof(struct frame_total));
}

void frame_totals_deinit(struct frame_totals *totals)
{
    array_deinit(&totals->frames);
    free(totals->of_frame);
    free(totals->marks);
    free(totals->from_branches);
}

static struct frame_total *total_of(struct frame_totals *totals, uint32_t frame)
{
    struct frame_total *total = &totals->of_frame[frame];
    if (!total->is_listed) {
        total->is_listed = true;
        array_push(&totals->frames, frame);
    }
    return total;
}

/* Marks the path from `stack` towards the root, and returns where it joins an earlier one. */
static uint32_t mark_path(const struct frame_totals *totals, uint32_t stack)
{
    const struct stack_row *stacks = totals->stacks;
    uint8_t *marks = totals->marks;
    for (; !(marks[stack] & IS_ON_PATH); stack = stacks[stack].caller)
        marks[stack] |= IS_ON_PATH;
    return stack;
}

/* The paths that branch off this one have been summed. Leaves no trace of it. */
static void sum_path(struct frame_totals *totals, uint32_t stack, uint32_t junction,
                     uint64_t weight)
{
    const struct stack_row *stacks = totals->stacks;
    uint8_t *marks = totals->marks;
    uint64_t *from_branches = totals->from_branches;
    for (; stack != junction; stack = stacks[stack].caller) {
        weight += from_branches[stack];
        from_branches[stack] = 0;
        uint8_t is_outermost = marks[stack] &= IS_OUTERMOST;
        total_of(totals, stacks[stack].frame)->total += weight * is_outermost;
    }
    from_branches[junction] += weight;
}

void frame_totals_sum(struct frame_totals *totals, const struct stack_weight *weights, size_t count)
{
    array_for_each(frame, &totals->frames)
        totals->of_frame[*frame] = (struct frame_total){0};
    totals->frames.count = 0;

    AUTO_FREE uint32_t *junctions = alloc_resize(NULL, count, sizeof(uint32_t));
    for (size_t i = 0; i < count; i++) {
        junctions[i] = mark_path(totals, weights[i].stack);
        struct frame_total *leaf = total_of(totals, totals->stacks[weights[i].stack].frame);
        leaf->self += weights[i].weight;
        leaf->count += weights[i].count;
        /* Stack 0 counts as one unknown frame. */
        leaf->total += weights[i].stack ? 0 : weights[i].weight;
    }
    for (size_t i = count; i-- > 0;)
        sum_path(totals, weights[i].stack, junctions[i], weights[i].weight);
}
