/* What an opened result keeps beside its tables. Internal to result/. */
#pragma once

#include "common/map.h"
#include "result/layout.h"
#include "result/reader.h"

/* What it takes to read a segment's samples later. */
struct loaded_segment {
    const struct segment_layout *layout;
    uint32_t part;
    uint64_t time_offset_us;
    ARRAY(uint32_t) ids[FIRST_EVENT_TABLE]; /* the result's id for each of the segment's */
};

/* Makes room for the result's ids of the segment's next rows. */
static inline uint32_t *segment_add_ids(struct loaded_segment *segment, enum table_id table,
                                        size_t count)
{
    size_t first = segment->ids[table].count;
    array_splice(&segment->ids[table], first, 0, count);
    return segment->ids[table].items + first;
}

struct result_storage {
    struct result_layout layout;
    struct chunk_codec *codec;
    ARRAY(struct loaded_segment) segments;
    ARRAY(struct result *) merged; /* kept for the layouts of their segments */
    uint32_t *thread_names;        /* by thread: the row that stands */
    struct map process_facts;      /* the last row, by process and the hash of the key */
    struct map later_names;        /* by module: a map of named_address by vaddr */
    size_t coming_stacks;          /* at most, in the segments that are still to be loaded */
    struct buffer payload;
};

/* Finds the thread names and facts that stand, once their tables have changed. */
void result_index_attributes(struct result *result);
/* Adds a row to one of the tables that have ids, unless its equal is there. */
uint32_t result_intern_row(struct result *result, enum table_id table, const void *row);
void result_intern_rows(struct result *result, enum table_id table, const void *rows, size_t count,
                        uint32_t *ids);
