#include "result/segment_tables.h"

#include "common/text.h"
#include "result/prediction.h"
#include "result/stack_decoder.h"

enum {
    FEW_STACKS = 1 << 16
};

struct loading {
    struct result *result;
    struct loaded_segment *segment;
    enum table_id table; /* of the chunk at hand */
    struct prediction prediction;
    struct stack_decoder *stacks;
    /* A stack can be in the result already only if its caller and its frame are below these. */
    size_t old_stack_count, old_frame_count;
    bool merges_frames;
};

static void loading_deinit(struct loading *loading)
{
    stack_decoder_destroy(loading->stacks);
    prediction_deinit(&loading->prediction);
}

static bool load_strings(struct result *result, struct loaded_segment *segment, struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer printable = {0};
    struct cursor in = cursor_over(result->storage->payload.data, result->storage->payload.size);
    while (cursor_left(&in)) {
        const char *text = cursor_string(&in);
        size_t length = strlen(text);
        if (length > MAX_STRING_SIZE)
            return error_set(error, "a string has more than %d bytes", MAX_STRING_SIZE);
        if (in.failed || segment->ids[TABLE_STRINGS].count >= MAX_ROWS_PER_TABLE)
            return error_set(error, "bad string");
        printable.size = 0;
        text_append_printable(&printable, text, length);
        array_push(&segment->ids[TABLE_STRINGS],
                   string_table_intern(&result->strings, buffer_text(&printable)));
    }
    return true;
}

static uint32_t merge_stack(const struct loading *loading, struct stack_row stack)
{
    struct row_table *table = &loading->result->tables[TABLE_STACKS];
    if (stack.frame < loading->old_frame_count && stack.caller < loading->old_stack_count)
        return row_table_intern(table, &stack);
    *(struct stack_row *)row_table_add_unhashed(table, 1) = stack;
    return table->count - 1;
}

static bool load_stacks(struct loading *loading, struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer rows = {0};
    if (!stack_decoder_next(loading->stacks, &rows, error))
        return false;
    struct loaded_segment *segment = loading->segment;
    struct row_table *table = &loading->result->tables[TABLE_STACKS];
    const struct stack_row *stored = (const struct stack_row *)rows.data;
    size_t count = rows.size / sizeof(*stored), frame_count = segment->ids[TABLE_FRAMES].count;
    for (size_t i = 0; i < count; i++)
        if (stored[i].frame >= frame_count)
            return error_set(error, "a stack has an unknown frame");

    size_t first = segment->ids[TABLE_STACKS].count;
    array_splice(&segment->ids[TABLE_STACKS], first, 0, count);
    uint32_t *ids = segment->ids[TABLE_STACKS].items, next_id = table->count;
    const uint32_t *frame_ids = segment->ids[TABLE_FRAMES].items;
    struct stack_row *added =
        loading->old_stack_count ? NULL : row_table_add_unhashed(table, count);
    for (size_t i = 0; i < count; i++) {
        struct stack_row stack = {ids[stored[i].caller], frame_ids[stored[i].frame]};
        if (added)
            added[i] = stack;
        ids[first + i] = added ? next_id++ : merge_stack(loading, stack);
    }
    return true;
}

static void merge_rows(void *context, void *rows, size_t count)
{
    const struct loading *loading = context;
    struct loaded_segment *segment = loading->segment;
    enum table_id table = loading->table;
    if (table == TABLE_FRAMES && !loading->merges_frames) {
        struct row_table *frames = &loading->result->tables[table];
        for (size_t i = 0; i < count; i++)
            array_push(&segment->ids[table], frames->count + i);
        memcpy(row_table_add_unhashed(frames, count), rows, count * frames->row_size);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        void *row = (char *)rows + i * table_schemas[table].row_size;
        if (table == TABLE_PROCESSES)
            ((struct process_row *)row)->part = segment->part;
        else if (table == TABLE_FACTS)
            ((struct fact_row *)row)->part = segment->part;
        if (table >= FIRST_EVENT_TABLE)
            row_table_append(&loading->result->tables[table], row);
        else
            array_push(&segment->ids[table], result_intern_row(loading->result, table, row));
    }
}

static bool load_rows(struct loading *loading, enum table_id table, struct error *error)
{
    const struct loaded_segment *segment = loading->segment;
    size_t first_id = table < FIRST_EVENT_TABLE ? segment->ids[table].count : 0;
    if (MAX(result_row_count(loading->result, table), first_id) >= MAX_ROWS_PER_TABLE)
        return error_set(error, "more than %d rows in a table", MAX_ROWS_PER_TABLE);
    if (table == TABLE_STACKS)
        return load_stacks(loading, error);

    /* The ids that a table refers to are another's, so they stay in place while it grows. */
    struct translation translation = segment_translation(segment);
    translation.prediction = &loading->prediction;
    const struct buffer *payload = &loading->result->storage->payload;
    struct cursor in = cursor_over(payload->data, payload->size);
    loading->table = table;
    return columns_decode(&table_schemas[table], &in, first_id, &translation, merge_rows, loading,
                          error) &&
           (segment->ids[TABLE_THREADS].count <= MAX_THREADS_PER_SEGMENT + 1 ||
            error_set(error, "more than %d threads", MAX_THREADS_PER_SEGMENT));
}

static bool load_chunk(struct loading *loading, int fd, const struct chunk *chunk,
                       struct error *error)
{
    struct result_storage *storage = loading->result->storage;
    enum table_id table = table_of_chunk(chunk);
    if (table == TABLE_SAMPLES)
        return true;
    if (table != TABLE_STACKS && !chunk_decode(storage->codec, fd, chunk, &storage->payload, error))
        return false;
    if (table == TABLE_COUNT)
        return chunk->header.flags & CHUNK_OPTIONAL || chunk_has_tag(chunk, TAG_HEAD) ||
               chunk_has_tag(chunk, TAG_TICK) || chunk_has_tag(chunk, TAG_NEXT) ||
               chunk_has_tag(chunk, TAG_DONE) || error_set(error, "unknown kind of chunk");
    return table == TABLE_STRINGS ? load_strings(loading->result, loading->segment, error)
                                  : load_rows(loading, table, error);
}

/*
 * Stacks are most of a large result, and merging equal ones only saves room. So they are hashed
 * only while over twice as many are to come as are there: that leaves at most thrice the room.
 */
static void plan_merging(struct loading *loading)
{
    struct result *result = loading->result;
    size_t count = result_row_count(result, TABLE_STACKS), coming = result->storage->coming_stacks;
    /* A first segment's frames could only equal each other, and the writer has merged those. */
    loading->merges_frames =
        count + coming <= FEW_STACKS || result_row_count(result, TABLE_FRAMES) > 1;
    if (count + coming <= FEW_STACKS) {
        loading->old_stack_count = loading->old_frame_count = SIZE_MAX;
    } else if (count > 1 && coming > 2 * count) {
        loading->old_stack_count = count;
        loading->old_frame_count = result_row_count(result, TABLE_FRAMES);
    }
    size_t own = segment_most_stacks(loading->segment->layout);
    result->storage->coming_stacks -= own;
    struct row_table *table = &result->tables[TABLE_STACKS];
    table->rows = array_grown(table->rows, &table->capacity,
                              MIN(count + coming, (size_t)MOST_RESERVED_STACKS), table->row_size);
    array_reserve(&loading->segment->ids[TABLE_STACKS], MIN(own + 1, (size_t)MOST_RESERVED_STACKS));
}

bool segment_tables_load(struct result *result, struct loaded_segment *segment, struct error *error)
{
    for (enum table_id id = 0; id < FIRST_EVENT_TABLE; id++)
        array_push(&segment->ids[id], 0);
    result->stored_bytes += segment->layout->size;
    AUTO_CLOSE int fd = segment_open(segment->layout, error);
    if (fd < 0)
        return false;
    CLEANUP(loading_deinit)
    struct loading loading = {result, segment, .stacks = stack_decoder_create(segment->layout, fd)};
    plan_merging(&loading);
    chunk_codec_restart_stream(result->storage->codec);
    array_for_each(chunk, &segment->layout->chunks)
        if (!load_chunk(&loading, fd, chunk, error))
            return segment_damaged(segment->layout, chunk->file_offset, error);
    return true;
}

struct translation segment_translation(const struct loaded_segment *segment)
{
    struct translation translation = {.time_offset_us = segment->time_offset_us};
    for (enum table_id id = 0; id < FIRST_EVENT_TABLE; id++) {
        translation.ids[id] = segment->ids[id].items;
        translation.id_count[id] = segment->ids[id].count;
    }
    return translation;
}

enum table_id table_of_chunk(const struct chunk *chunk)
{
    enum table_id id = 0;
    while (id < TABLE_COUNT && !chunk_has_tag(chunk, table_schemas[id].tag))
        id++;
    return id;
}
