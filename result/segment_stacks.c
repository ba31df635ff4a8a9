/*
 * Stacks are most of a large result, and merging equal ones only saves room. So they are hashed
 * only while over twice as many are to come as are there, which takes at most thrice the room.
 */
#include "result/segment_stacks.h"

#include "result/schema.h"

enum {
    FEW_STACKS = 1 << 16
};

struct merging {
    struct row_table *table;
    struct loaded_segment *segment;
    /* A stack is looked for only if its caller and its frame are below these. */
    size_t old_stack_count, old_frame_count;
};

bool result_has_few_stacks(const struct result *result)
{
    return result_row_count(result, TABLE_STACKS) + result->storage->coming_stacks <= FEW_STACKS;
}

struct segment_stacks segment_stacks_begin(const struct result *result,
                                           struct loaded_segment *segment, int fd)
{
    return (struct segment_stacks){segment, fd, stack_decoder_create(segment->layout, fd),
                                   result_row_count(result, TABLE_FRAMES)};
}

void segment_stacks_deinit(struct segment_stacks *stacks)
{
    if (!stacks->decoder)
        return;
    stack_decoder_destroy(stacks->decoder);
    closep(&stacks->fd);
    *stacks = (struct segment_stacks){0};
}

static struct merging plan_merging(const struct segment_stacks *stacks, struct result *result)
{
    struct row_table *table = &result->tables[TABLE_STACKS];
    struct merging merging = {table, .segment = stacks->segment};
    size_t coming = result->storage->coming_stacks;
    if (result_has_few_stacks(result)) {
        merging.old_stack_count = merging.old_frame_count = SIZE_MAX;
    } else if (table->count > 1 && coming > 2 * table->count) {
        merging.old_stack_count = table->count;
        merging.old_frame_count = stacks->old_frame_count;
    }
    size_t own = segment_most_stacks(stacks->segment->layout);
    result->storage->coming_stacks -= own;
    table->rows =
        array_grown(table->rows, &table->capacity,
                    MIN(table->count + coming, (size_t)MOST_RESERVED_STACKS), table->row_size);
    array_reserve(&stacks->segment->ids[TABLE_STACKS], MIN(own + 1, (size_t)MOST_RESERVED_STACKS));
    return merging;
}

static uint32_t merge_stack(const struct merging *merging, struct stack_row stack)
{
    if (stack.frame < merging->old_frame_count && stack.caller < merging->old_stack_count)
        return row_table_intern(merging->table, &stack);
    *(struct stack_row *)row_table_add_unhashed(merging->table, 1) = stack;
    return merging->table->count - 1;
}

static bool add_chunk(const struct merging *merging, const struct buffer *rows, struct error *error)
{
    struct loaded_segment *segment = merging->segment;
    struct row_table *table = merging->table;
    if (table->count >= MAX_ROWS_PER_TABLE)
        return error_set(error, "more than %d rows in a table", MAX_ROWS_PER_TABLE);
    const struct stack_row *stored = (const struct stack_row *)rows->data;
    size_t count = rows->size / sizeof(*stored), frame_count = segment->ids[TABLE_FRAMES].count;
    for (size_t i = 0; i < count; i++)
        if (stored[i].frame >= frame_count)
            return error_set(error, "a stack has an unknown frame");

    uint32_t *new_ids = segment_add_ids(segment, TABLE_STACKS, count), next_id = table->count;
    const uint32_t *ids = segment->ids[TABLE_STACKS].items;
    const uint32_t *frame_ids = segment->ids[TABLE_FRAMES].items;
    struct stack_row *added =
        merging->old_stack_count ? NULL : row_table_add_unhashed(table, count);
    for (size_t i = 0; i < count; i++) {
        struct stack_row stack = {ids[stored[i].caller], frame_ids[stored[i].frame]};
        if (added)
            added[i] = stack;
        new_ids[i] = added ? next_id++ : merge_stack(merging, stack);
    }
    return true;
}

bool segment_stacks_finish(const struct segment_stacks *stacks, struct result *result,
                           struct error *error)
{
    if (!stacks->decoder)
        return true;
    struct merging merging = plan_merging(stacks, result);
    CLEANUP(buffer_deinit) struct buffer rows = {0};
    const struct segment_layout *layout = stacks->segment->layout;
    array_for_each(chunk, &layout->chunks)
        if (chunk_has_tag(chunk, table_schemas[TABLE_STACKS].tag) &&
            !(stack_decoder_next(stacks->decoder, &rows, error) &&
              add_chunk(&merging, &rows, error)))
            return segment_damaged(layout, chunk->file_offset, error);
    return true;
}
