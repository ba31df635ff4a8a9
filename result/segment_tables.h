/* Merges the tables of segments into those of the result. Internal to result/. */
#pragma once

#include "result/columns_decode.h"
#include "result/storage.h"

bool segment_tables_load(struct result *result, struct loaded_segment *segments, size_t count,
                         struct error *error);

/* Valid until more of the segment is loaded. */
struct translation segment_translation(const struct loaded_segment *segment);

/* TABLE_COUNT if it holds none. */
enum table_id table_of_chunk(const struct chunk *chunk);
