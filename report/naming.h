/* The names of a result's frames and processes, and the parts of those names. */
#pragma once

#include "result/reader.h"

static inline const struct function_row *frame_function(const struct result *result, uint32_t frame)
{
    return result_function(result, result_frame(result, frame)->function);
}

/* These are never empty. */
const char *name_or_unknown(const struct result *result, uint32_t name);
const char *frame_kind_name(const struct result *result, uint32_t frame);
const char *frame_function_name(const struct result *result, uint32_t frame);
/* For a loop it starts with its function's name, and so with a package and class. */
const char *frame_owner_name(const struct result *result, uint32_t frame);
const char *process_name(const struct result *result, uint32_t process);
/* NULL outside an MPI job. */
const char *process_rank(const struct result *result, uint32_t process);

/* How much of the function's name is its class, with the package, or the package; 0 if none. */
size_t frame_class_length(const struct result *result, uint32_t frame);
size_t frame_package_length(const struct result *result, uint32_t frame);
/* The id of the name of the file that holds the frame's line. */
uint32_t frame_line_file(const struct result *result, uint32_t frame);
/* One of a fixed set of strings, which can be compared by address. */
const char *frame_tier_name(const struct result *result, uint32_t frame);
