#include "report/modes.h"

#include "report/source/loop_mode.h"
#include "report/source/loop_name.h"
#include "report/user_code.h"

void stack_map_rewrite(struct stack_map *map, stack_rewriter *rewrite, void *context)
{
    struct result *result = map->result;
    if (!map->of_stack) {
        map->of_stack = alloc_zeroed(map->count, sizeof(uint32_t));
        for (uint32_t id = 0; id < map->count; id++)
            map->of_stack[id] = id;
    }
    size_t count = result_row_count(result, TABLE_STACKS);
    AUTO_FREE bool *is_used = alloc_zeroed(count, sizeof(bool));
    for (size_t id = 0; id < map->count; id++)
        is_used[map->of_stack[id]] = true;
    for (size_t id = count - 1; id > 0; id--)
        is_used[result_stack(result, id)->caller] |= is_used[id];

    AUTO_FREE uint32_t *becomes = alloc_zeroed(count, sizeof(uint32_t));
    for (uint32_t id = 1; id < count; id++)
        if (is_used[id])
            becomes[id] = rewrite(context, result, id, becomes[result_stack(result, id)->caller]);
    for (size_t id = 0; id < map->count; id++)
        map->of_stack[id] = becomes[map->of_stack[id]];
}

static uint32_t drop_inlined(UNUSED void *context, struct result *result, uint32_t stack,
                             uint32_t new_caller)
{
    uint32_t id = result_stack(result, stack)->frame;
    const struct frame_row *frame = result_frame(result, id);
    if (!frame->inlined || !new_caller)
        return intern_stack(result, new_caller, id);
    if (!frame->address)
        return new_caller;
    /* In generated code, only the innermost frame has the address. */
    struct stack_row host = *result_stack(result, new_caller);
    struct frame_row located = *result_frame(result, host.frame);
    located.address = frame->address;
    located.compilation = frame->compilation;
    return intern_stack(result, host.caller,
                        row_table_intern(&result->tables[TABLE_FRAMES], &located));
}

struct system_pruning {
    bool keeps_entries; /* the system functions that user code calls */
    bool *is_user_frame;
    uint32_t outside; /* the frame of stacks without user code */
};

static uint32_t drop_system(void *context, struct result *result, uint32_t id, uint32_t new_caller)
{
    const struct system_pruning *pruning = context;
    struct stack_row stack = *result_stack(result, id);
    struct stack_row kept = *result_stack(result, new_caller);
    bool is_after_user_code = pruning->is_user_frame[kept.frame];

    if (pruning->is_user_frame[stack.frame] ||
        frame_function(result, stack.frame)->kind == KIND_MARKER)
        return intern_stack(result, kept.frame == pruning->outside ? kept.caller : new_caller,
                            stack.frame);
    if (is_after_user_code)
        return pruning->keeps_entries ? intern_stack(result, new_caller, stack.frame) : new_caller;
    if (new_caller &&
        (kept.frame == pruning->outside || frame_function(result, kept.frame)->kind != KIND_MARKER))
        return new_caller;
    return intern_stack(result, new_caller, pruning->outside);
}

static uint32_t intern_marker(struct result *result, const char *name)
{
    struct function_row function = {.kind = KIND_MARKER,
                                    .name = string_table_intern(&result->strings, name)};
    struct frame_row frame = {.function =
                                  row_table_intern(&result->tables[TABLE_FUNCTIONS], &function)};
    return row_table_intern(&result->tables[TABLE_FRAMES], &frame);
}

static void prune_system_frames(struct stack_map *map, enum call_stack_mode mode)
{
    struct system_pruning pruning = {
        .keeps_entries = mode == CALL_STACK_USER_PLUS_ONE,
        .outside = intern_marker(map->result, FUNCTION_NO_USER_CODE),
    };
    pruning.is_user_frame = find_user_frames(map->result);
    stack_map_rewrite(map, drop_system, &pruning);
    free(pruning.is_user_frame);
}

void stack_map_init(struct stack_map *map, const struct result *result, const struct query *query)
{
    *map = (struct stack_map){(struct result *)result,
                              .count = result_row_count(result, TABLE_STACKS)};
    if (query->loop_mode != LOOPS_HIDDEN)
        loop_mode_apply(
            map, query->loop_mode == LOOPS_ONLY ? intern_marker(map->result, FUNCTION_NO_LOOP) : 0,
            query->binary_dirs);
    if (query->hides_inlined)
        stack_map_rewrite(map, drop_inlined, NULL);
    if (query->call_stack_mode != CALL_STACK_ALL)
        prune_system_frames(map, query->call_stack_mode);
}

void stack_map_deinit(struct stack_map *map)
{
    free(map->of_stack);
}
