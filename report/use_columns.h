/* The three parts of CPU time, as columns that follow it. */
#pragma once

#include "report/profile.h"
#include "report/sheet.h"

struct use_name {
    const char *id;
    const char *title;
};

extern const struct use_name use_names[USE_COUNT];

/* Whether the profile has enough of this use for text to show it. */
bool use_is_notable(const struct profile *profile, enum cpu_use use);
/* Adds USE_COUNT values from `first_index` on, unless the metric is another. */
void use_columns_add(struct sheet *sheet, size_t first_index, const struct profile *profile);
/* Both arrays go by use. */
void use_columns_fill(struct cell *cells, const uint64_t *weights);
