#include "report/hot_sources.h"

enum {
    LEAST_SHARE = 1000
};

static void count_samples(void *context, const struct sample_row *samples, size_t count)
{
    uint64_t *by_stack = context;
    for (size_t i = 0; i < count; i++)
        by_stack[samples[i].stack]++;
}

static int compare_sources(const void *left, const void *right)
{
    const struct hot_source *a = left, *b = right;
    return a->samples != b->samples ? COMPARE(b->samples, a->samples) : COMPARE(a->file, b->file);
}

bool hot_sources_init(struct hot_sources *sources, const struct result *result, struct error *error)
{
    *sources = (struct hot_sources){0};
    size_t stack_count = result_row_count(result, TABLE_STACKS);
    AUTO_FREE uint64_t *by_stack = alloc_zeroed(stack_count, sizeof(*by_stack));
    if (!result_scan_samples(result, count_samples, by_stack, error))
        return false;

    /* A file counts once for each frame that it has in a stack, which errs towards keeping it. */
    size_t name_count = result->strings.strings.count;
    AUTO_FREE struct hot_source *by_name = alloc_zeroed(name_count, sizeof(*by_name));
    for (size_t id = stack_count - 1; id > 0; id--) {
        const struct stack_row *stack = result_stack(result, id);
        const struct frame_row *frame = result_frame(result, stack->frame);
        const struct function_row *function = result_function(result, frame->function);
        by_stack[stack->caller] += by_stack[id];
        const uint32_t files[] = {function->file, frame->file};
        for (size_t i = 0; i < COUNT_OF(files); i++)
            by_name[files[i]] = (struct hot_source){files[i], function->kind == KIND_JAVA,
                                                    by_name[files[i]].samples + by_stack[id]};
    }
    for (size_t file = 1; file < name_count; file++)
        if (by_name[file].samples && by_name[file].samples * LEAST_SHARE >= by_stack[0])
            array_push(&sources->list, by_name[file]);
    array_sort(&sources->list, compare_sources);
    return true;
}

void hot_sources_deinit(struct hot_sources *sources)
{
    array_deinit(&sources->list);
}
