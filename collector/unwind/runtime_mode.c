#include "collector/unwind/runtime_mode.h"

bool stack_has_java_frame(const struct frame_list *stack)
{
    array_for_each(frame, &stack->frames)
        if (frame->tier != TIER_NONE)
            return true;
    return false;
}

static bool is_marker(const struct frame *frame)
{
    return frame->kind == FRAME_NAMED && frame->name->kind == KIND_MARKER;
}

void runtime_mode_apply(enum runtime_mode mode, struct name_pool *names, struct frame_list *stack)
{
    if (mode == RUNTIME_MIXED)
        return;
    bool hides_java = mode == RUNTIME_NATIVE;
    bool needs_stand_in = hides_java || !stack_has_java_frame(stack);
    struct frame stand_in = {
        .name = name_pool_get(names, KIND_STUB, hides_java ? "[Java code]" : "[Non-Java code]")};
    size_t kept = 0;
    bool last_was_hidden = false;
    array_for_each(frame, &stack->frames) {
        bool is_hidden = !is_marker(frame) && (frame->tier != TIER_NONE) == hides_java;
        if (!is_hidden)
            stack->frames.items[kept++] = *frame;
        else if (needs_stand_in && !last_was_hidden)
            stack->frames.items[kept++] = stand_in;
        last_was_hidden = is_hidden;
    }
    stack->frames.count = kept;
}
