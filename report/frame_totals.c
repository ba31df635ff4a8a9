#include "report/frame_totals.h"

enum {
    /* With a weight for one stack in so many, going through all is faster than finding paths. */
    STACKS_PER_PATH = 16,
};

void frame_totals_init(struct frame_totals *totals, const struct result *result,
                       const bool *is_outermost)
{
    size_t stack_count = result_row_count(result, TABLE_STACKS);
    size_t frame_count = result_row_count(result, TABLE_FRAMES);
    *totals = (struct frame_totals){
        .of_frame = alloc_zeroed(frame_count, sizeof(struct frame_total)),
        .stacks = result_stack(result, 0),
        .stack_count = stack_count,
        .frame_count = frame_count,
        .is_outermost = is_outermost,
        .is_on_path = alloc_zeroed(stack_count, sizeof(bool)),
        .from_branches = alloc_zeroed(stack_count, sizeof(uint64_t)),
    };
    totals->is_on_path[0] = true;
}

void frame_totals_deinit(struct frame_totals *totals)
{
    array_deinit(&totals->frames);
    free(totals->of_frame);
    free(totals->is_on_path);
    free(totals->from_branches);
}

static inline struct frame_total *total_of(struct frame_totals *totals, uint32_t frame)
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
    for (; !totals->is_on_path[stack]; stack = totals->stacks[stack].caller)
        totals->is_on_path[stack] = true;
    return stack;
}

/* The paths that branch off this one have been summed. Leaves no trace of it. */
static void sum_path(struct frame_totals *totals, uint32_t stack, uint32_t junction,
                     uint64_t weight)
{
    const struct stack_row *stacks = totals->stacks;
    uint64_t *from_branches = totals->from_branches;
    for (; stack != junction; stack = stacks[stack].caller) {
        weight += from_branches[stack];
        from_branches[stack] = 0;
        totals->is_on_path[stack] = false;
        if (totals->is_outermost[stack])
            total_of(totals, stacks[stack].frame)->total += weight;
    }
    from_branches[junction] += weight;
}

static void sum_by_paths(struct frame_totals *totals, const struct stack_weight *weights,
                         size_t count)
{
    AUTO_FREE uint32_t *junctions = alloc_resize(NULL, count, sizeof(uint32_t));
    for (size_t i = 0; i < count; i++)
        junctions[i] = mark_path(totals, weights[i].stack);
    for (size_t i = count; i-- > 0;)
        sum_path(totals, weights[i].stack, junctions[i], weights[i].weight);
}

static void sum_all_stacks(struct frame_totals *totals, const struct stack_weight *weights,
                           size_t count)
{
    const struct stack_row *stacks = totals->stacks;
    const bool *is_outermost = totals->is_outermost;
    uint64_t *from_branches = totals->from_branches;
    for (size_t i = 0; i < count; i++)
        from_branches[weights[i].stack] += weights[i].weight;
    AUTO_FREE uint64_t *of_frame = alloc_zeroed(totals->frame_count, sizeof(uint64_t));
    for (size_t id = totals->stack_count - 1; id > 0; id--) {
        uint64_t weight = from_branches[id];
        from_branches[id] = 0;
        from_branches[stacks[id].caller] += weight;
        of_frame[stacks[id].frame] += weight * is_outermost[id];
    }
    for (uint32_t frame = 0; frame < totals->frame_count; frame++)
        if (of_frame[frame])
            total_of(totals, frame)->total += of_frame[frame];
}

void frame_totals_sum(struct frame_totals *totals, const struct stack_weight *weights, size_t count)
{
    array_for_each(frame, &totals->frames)
        totals->of_frame[*frame] = (struct frame_total){0};
    totals->frames.count = 0;

    if (count * STACKS_PER_PATH >= totals->stack_count)
        sum_all_stacks(totals, weights, count);
    else
        sum_by_paths(totals, weights, count);
    for (size_t i = 0; i < count; i++) {
        struct frame_total *leaf = total_of(totals, totals->stacks[weights[i].stack].frame);
        leaf->self += weights[i].weight;
        leaf->count += weights[i].count;
        /* Stack 0 counts as one unknown frame. */
        leaf->total += weights[i].stack ? 0 : weights[i].weight;
    }
}
