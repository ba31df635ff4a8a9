#include "result/stack_decoder.h"

#include <pthread.h>

#include "result/columns_decode.h"
#include "result/prediction.h"

enum {
    FEWEST_STACKS_FOR_THREAD = 1 << 16
};

struct stack_decoder {
    /* The thread's, if there is one. */
    const struct segment_layout *segment;
    int fd;
    struct chunk_codec *codec;
    struct buffer payload;
    struct prediction prediction;
    size_t next_chunk;
    size_t most_frames; /* that the chunks before it can hold */
    struct error error;

    bool has_thread;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t progress;
    ARRAY(struct buffer) decoded; /* by chunk of stacks */
    size_t taken;
    bool is_over; /* after the last chunk or a failure, or since nobody wants more */
};

static bool holds(const struct chunk *chunk, enum table_id table)
{
    return chunk_has_tag(chunk, table_schemas[table].tag);
}

size_t segment_most_stacks(const struct segment_layout *segment)
{
    size_t bytes = 0;
    array_for_each(chunk, &segment->chunks)
        bytes += holds(chunk, TABLE_STACKS) ? chunk->header.raw_size : 0;
    return bytes / table_schemas[TABLE_STACKS].column_count;
}

/* NULL after the last. */
static const struct chunk *find_next_chunk(struct stack_decoder *decoder)
{
    while (decoder->next_chunk < decoder->segment->chunks.count) {
        const struct chunk *chunk = &decoder->segment->chunks.items[decoder->next_chunk++];
        if (holds(chunk, TABLE_STACKS))
            return chunk;
        if (holds(chunk, TABLE_FRAMES))
            decoder->most_frames += MIN(chunk->header.raw_size, (uint32_t)MAX_ROWS_PER_CHUNK);
    }
    return NULL;
}

static void keep_rows(void *rows, void *block, size_t count)
{
    buffer_append(rows, block, count * sizeof(struct stack_row));
}

static bool decode_chunk(struct stack_decoder *decoder, struct buffer *rows)
{
    const struct chunk *chunk = find_next_chunk(decoder);
    size_t first_id = decoder->prediction.stacks.count + 1;
    if (first_id >= MAX_ROWS_PER_TABLE)
        return error_set(&decoder->error, "more than %d rows in a table", MAX_ROWS_PER_TABLE);
    if (!chunk ||
        !chunk_decode(decoder->codec, decoder->fd, chunk, &decoder->payload, &decoder->error))
        return false;
    struct translation translation = {
        .id_count[TABLE_FRAMES] = MIN(decoder->most_frames + 1, (size_t)MAX_ROWS_PER_TABLE),
        .prediction = &decoder->prediction,
    };
    /* Room for all at once, to save copying. */
    buffer_extend(rows, MIN(decoder->payload.size / 2, (size_t)MAX_ROWS_PER_CHUNK) *
                            sizeof(struct stack_row));
    rows->size = 0;
    struct cursor in = cursor_over(decoder->payload.data, decoder->payload.size);
    return columns_decode(&table_schemas[TABLE_STACKS], &in, first_id, &translation, keep_rows,
                          rows, &decoder->error);
}

/* Returns whether to go on. */
static bool advance(struct stack_decoder *decoder)
{
    struct buffer rows = {0};
    bool is_decoded = decode_chunk(decoder, &rows);
    pthread_mutex_lock(&decoder->lock);
    if (is_decoded)
        array_push(&decoder->decoded, rows);
    else
        buffer_deinit(&rows);
    bool is_over = decoder->is_over |= !is_decoded;
    pthread_cond_signal(&decoder->progress);
    pthread_mutex_unlock(&decoder->lock);
    return !is_over;
}

static void *work_ahead(void *decoder)
{
    while (advance(decoder))
        continue;
    return NULL;
}

struct stack_decoder *stack_decoder_create(const struct segment_layout *segment, int fd)
{
    struct stack_decoder *decoder = NEW(struct stack_decoder);
    *decoder = (struct stack_decoder){segment, fd, .codec = chunk_codec_create()};
    pthread_mutex_init(&decoder->lock, NULL);
    pthread_cond_init(&decoder->progress, NULL);
    size_t most_stacks = segment_most_stacks(segment);
    array_reserve(&decoder->prediction.stacks, MIN(most_stacks, (size_t)MOST_RESERVED_STACKS));
    /* There are usually some ten stacks to a frame. */
    array_reserve(&decoder->prediction.callees, MIN(most_stacks, (size_t)MOST_RESERVED_STACKS) / 8);
    decoder->has_thread = most_stacks >= FEWEST_STACKS_FOR_THREAD &&
                          pthread_create(&decoder->thread, NULL, work_ahead, decoder) == 0;
    return decoder;
}

void stack_decoder_destroy(struct stack_decoder *decoder)
{
    pthread_mutex_lock(&decoder->lock);
    decoder->is_over = true;
    pthread_mutex_unlock(&decoder->lock);
    if (decoder->has_thread)
        pthread_join(decoder->thread, NULL);
    array_for_each(rows, &decoder->decoded)
        buffer_deinit(rows);
    array_deinit(&decoder->decoded);
    pthread_cond_destroy(&decoder->progress);
    pthread_mutex_destroy(&decoder->lock);
    prediction_deinit(&decoder->prediction);
    buffer_deinit(&decoder->payload);
    chunk_codec_destroy(decoder->codec);
    free(decoder);
}

bool stack_decoder_next(struct stack_decoder *decoder, struct buffer *rows, struct error *error)
{
    if (!decoder->has_thread)
        advance(decoder);
    buffer_deinit(rows);
    pthread_mutex_lock(&decoder->lock);
    while (decoder->taken == decoder->decoded.count && !decoder->is_over)
        pthread_cond_wait(&decoder->progress, &decoder->lock);
    bool is_decoded = decoder->taken < decoder->decoded.count;
    if (is_decoded) {
        *rows = decoder->decoded.items[decoder->taken];
        decoder->decoded.items[decoder->taken++] = (struct buffer){0};
    } else {
        *error = decoder->error;
    }
    pthread_mutex_unlock(&decoder->lock);
    return is_decoded;
}
