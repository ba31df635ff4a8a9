#include "result/segment_tables.h"

#include "common/text.h"
#include "result/prediction.h"
#include "result/segment_stacks.h"

enum {
    STRING_BATCH_SIZE = 16 << 10
};

struct loading {
    struct result *result;
    struct loaded_segment *segment;
    bool merges_frames;
    enum table_id table; /* of the chunk at hand */
    struct prediction prediction;
};

static void loading_deinit(struct loading *loading)
{
    prediction_deinit(&loading->prediction);
}

static bool load_strings(struct result *result, struct loaded_segment *segment, struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer printable = {0};
    struct cursor in = cursor_over(result->storage->payload.data, result->storage->payload.size);
    while (cursor_left(&in)) {
        size_t count = printable.size = 0;
        for (; cursor_left(&in) && printable.size < STRING_BATCH_SIZE; count++) {
            const char *text = cursor_string(&in);
            size_t length = strlen(text);
            if (length > MAX_STRING_SIZE)
                return error_set(error, "a string has more than %d bytes", MAX_STRING_SIZE);
            if (in.failed || segment->ids[TABLE_STRINGS].count + count >= MAX_ROWS_PER_TABLE)
                return error_set(error, "bad string");
            text_append_printable(&printable, text, length);
            buffer_append_byte(&printable, '\0');
        }
        string_table_intern_all(&result->strings, (const char *)printable.data, count,
                                segment_add_ids(segment, TABLE_STRINGS, count));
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
    }
    if (table < FIRST_EVENT_TABLE)
        result_intern_rows(loading->result, table, rows, count,
                           segment_add_ids(segment, table, count));
}

static bool load_rows(struct loading *loading, enum table_id table, struct error *error)
{
    const struct loaded_segment *segment = loading->segment;
    size_t first_id = table < FIRST_EVENT_TABLE ? segment->ids[table].count : 0;
    if (MAX(result_row_count(loading->result, table), first_id) >= MAX_ROWS_PER_TABLE)
        return error_set(error, "more than %d rows in a table", MAX_ROWS_PER_TABLE);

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
    if (table == TABLE_SAMPLES || table == TABLE_STACKS)
        return true;
    if (!chunk_decode(storage->codec, fd, chunk, &storage->payload, error))
        return false;
    if (table == TABLE_COUNT)
        return chunk->header.flags & CHUNK_OPTIONAL || chunk_has_tag(chunk, TAG_HEAD) ||
               chunk_has_tag(chunk, TAG_TICK) || chunk_has_tag(chunk, TAG_NEXT) ||
               chunk_has_tag(chunk, TAG_DONE) || error_set(error, "unknown kind of chunk");
    return table == TABLE_STRINGS ? load_strings(loading->result, loading->segment, error)
                                  : load_rows(loading, table, error);
}

static bool load_all_but_stacks(struct result *result, struct loaded_segment *segment, int fd,
                                struct error *error)
{
    for (enum table_id id = 0; id < FIRST_EVENT_TABLE; id++)
        array_push(&segment->ids[id], 0);
    result->stored_bytes += segment->layout->size;
    /* A first segment's frames could only equal each other, and the writer has merged those. */
    bool merges_frames =
        result_has_few_stacks(result) || result_row_count(result, TABLE_FRAMES) > 1;
    CLEANUP(loading_deinit)
    struct loading loading = {result, segment, .merges_frames = merges_frames};
    chunk_codec_restart_stream(result->storage->codec);
    array_for_each(chunk, &segment->layout->chunks)
        if (!load_chunk(&loading, fd, chunk, error))
            return segment_damaged(segment->layout, chunk->file_offset, error);
    return true;
}

/* A segment's stacks take the longest to decode, so the next one's other tables come first. */
bool segment_tables_load(struct result *result, struct loaded_segment *segments, size_t count,
                         struct error *error)
{
    CLEANUP(segment_stacks_deinit) struct segment_stacks earlier = {0};
    for (struct loaded_segment *segment = segments; segment < segments + count; segment++) {
        int fd = segment_open(segment->layout, error);
        if (fd < 0)
            return false;
        struct segment_stacks own = segment_stacks_begin(result, segment, fd);
        bool is_loaded = load_all_but_stacks(result, segment, fd, error) &&
                         segment_stacks_finish(&earlier, result, error);
        segment_stacks_deinit(&earlier);
        earlier = own;
        if (!is_loaded)
            return false;
    }
    return segment_stacks_finish(&earlier, result, error);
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
