/* Finds the source files that a result names, on this machine. */
#pragma once

#include "result/reader.h"

struct source_finder;

/* `search_dirs` is NULL-terminated, or NULL. They come before the recorded working directory. */
struct source_finder *source_finder_create(const struct result *result,
                                           const char *const *search_dirs);
/* Takes NULL too. */
void source_finder_destroy(struct source_finder *finder);

/* `file` is the id of a stored name. Returns an absolute path that the finder owns, or NULL. */
const char *source_finder_find(struct source_finder *finder, uint32_t file, bool is_java);
