#pragma once

#include "collector/code/frame.h"
#include "collector/collection.h"

/* Folds the Java frames of a stack away, or all the others. Markers stay. */
void runtime_mode_apply(enum runtime_mode mode, struct name_pool *names, struct frame_list *stack);

bool stack_has_java_frame(const struct frame_list *stack);
