#include "collector/record/last_stacks.h"

void last_stacks_deinit(struct last_stacks *stacks)
{
    for (size_t i = 0; i < STACK_SLOTS; i++)
        array_deinit(&stacks->slots[i].frames);
}

static bool is_same(const struct frame *a, const struct frame *b)
{
    return a->name == b->name && a->address == b->address && a->line == b->line &&
           a->bytecode == b->bytecode && a->kind == b->kind && a->tier == b->tier &&
           a->inlined == b->inlined && a->compilation == b->compilation;
}

struct stack_news last_stacks_replace(struct last_stacks *stacks, uint32_t tid,
                                      const struct frame_list *stack)
{
    const struct frame *frames = stack->frames.items;
    size_t count = stack->frames.count, slot = tid % STACK_SLOTS;
    /* The leaf may add a flag, and the method that it is inlined into may bring a copy of code. */
    size_t leaf = 0;
    while (leaf < count && frames[leaf].inlined)
        leaf++;
    struct frame_list *last = &stacks->slots[slot];
    size_t shared = 0;
    while (shared + leaf + 1 < count && shared < last->frames.count &&
           is_same(&last->frames.items[shared], &frames[count - 1 - shared]))
        shared++;
    last->frames.count = MIN(count, (size_t)MAX_SHARED_FRAMES);
    array_reserve(&last->frames, last->frames.count);
    for (size_t i = shared; i < last->frames.count; i++)
        last->frames.items[i] = frames[count - 1 - i];
    return (struct stack_news){count - shared, shared, slot};
}
