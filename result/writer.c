#include "result/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/hash.h"
#include "common/intern.h"
#include "result/chunk.h"
#include "result/directory.h"
#include "result/prediction.h"

enum {
    CALLEE_BATCH = 32
};

struct carried_fact {
    char *key;
    char *value;
};

struct result_writer {
    char *part_dir;
    uint64_t anchor_unix_ns;
    uint64_t stored_bytes;
    struct chunk_codec *codec;
    ARRAY(struct carried_fact) part_facts;

    struct ended_segment {
        uint64_t end_us;
        uint64_t size;
    } segment;                         /* the current one, so far */
    ARRAY(struct ended_segment) ended; /* those still on disk, oldest first */
    uint64_t segment_number;
    int fd;
    uint32_t crc;

    struct string_table strings;
    size_t string_bytes;
    struct row_table tables[TABLE_COUNT];
    size_t first_unstored[TABLE_COUNT];
    struct prediction prediction;

    struct buffer payload;
    struct buffer output;
};

static void tables_init(struct result_writer *writer)
{
    string_table_init(&writer->strings);
    writer->string_bytes = 0;
    for (enum table_id id = 0; id < TABLE_COUNT; id++) {
        /* The whole row is the key here, so that the reader learns a late start address. */
        row_table_init(&writer->tables[id], table_schemas[id].row_size, table_schemas[id].row_size);
        writer->first_unstored[id] = 1;
    }
}

static void tables_deinit(struct result_writer *writer)
{
    string_table_deinit(&writer->strings);
    prediction_deinit(&writer->prediction);
    for (enum table_id id = 0; id < TABLE_COUNT; id++)
        row_table_deinit(&writer->tables[id]);
}

static void emit_chunk(struct result_writer *writer, const char *tag)
{
    uint32_t flags = tag == table_schemas[TABLE_STRINGS].tag ? CHUNK_STREAMED : 0;
    chunk_encode(writer->codec, tag, flags, &writer->payload, &writer->crc, &writer->output);
    writer->payload.size = 0;
}

static void emit_strings(struct result_writer *writer)
{
    size_t *next = &writer->first_unstored[TABLE_STRINGS];
    while (*next < writer->strings.strings.count) {
        const char *text = string_table_at(&writer->strings, (*next)++);
        buffer_append(&writer->payload, text, strnlen(text, MAX_STRING_SIZE));
        buffer_append_byte(&writer->payload, '\0');
        if (*next == writer->strings.strings.count || writer->payload.size > MAX_CHUNK_SIZE / 2)
            emit_chunk(writer, table_schemas[TABLE_STRINGS].tag);
    }
}

static void emit_rows(struct result_writer *writer, enum table_id id)
{
    struct row_table *table = &writer->tables[id];
    size_t *next = &writer->first_unstored[id];
    writer->prediction.stack_rows = writer->tables[TABLE_STACKS].rows;
    while (*next < table->count) {
        size_t count = MIN(table->count - *next, (size_t)MAX_ROWS_PER_CHUNK);
        columns_encode(&table_schemas[id], row_table_at(table, *next), count, *next,
                       &writer->prediction, &writer->payload);
        emit_chunk(writer, table_schemas[id].tag);
        *next += count;
    }
    if (id >= FIRST_EVENT_TABLE)
        *next = table->count = 1;
}

static bool fail_to_write(const struct result_writer *writer, struct error *error)
{
    error_system(error, "write to %s", writer->part_dir);
    return result_hint_other_place(error);
}

static bool store(struct result_writer *writer, const char *tag, uint64_t now_us,
                  struct error *error)
{
    emit_strings(writer);
    for (enum table_id id = TABLE_STRINGS + 1; id < TABLE_COUNT; id++)
        emit_rows(writer, id);
    buffer_append_varint(&writer->payload, now_us);
    emit_chunk(writer, tag);

    size_t size = writer->output.size;
    writer->output.size = 0;
    if (!file_write_all(writer->fd, writer->output.data, size))
        return fail_to_write(writer, error);
    writer->stored_bytes += size;
    writer->segment.size += size;
    writer->segment.end_us = now_us;
    return true;
}

static bool begin_segment(struct result_writer *writer, uint64_t now_us, struct error *error)
{
    AUTO_FREE char *path = segment_path(writer->part_dir, writer->segment_number);
    writer->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (writer->fd < 0)
        return error_system(error, "create %s", path);
    writer->crc = 0;
    chunk_codec_restart_stream(writer->codec);
    writer->segment.size = 0;
    buffer_append_varint(&writer->payload, writer->anchor_unix_ns);
    buffer_append_varint(&writer->payload, writer->segment_number);
    buffer_append_varint(&writer->payload, now_us);
    emit_chunk(writer, TAG_HEAD);
    array_for_each(fact, &writer->part_facts)
        result_writer_add(writer, TABLE_FACTS,
                          &(struct fact_row){.key = result_writer_string(writer, fact->key),
                                             .value = result_writer_string(writer, fact->value)});
    return store(writer, TAG_TICK, now_us, error);
}

static char *create_part_dir(const char *dir, struct error *error)
{
    AUTO_FREE char *host = result_host_name();
    for (unsigned attempt = 0;; attempt++) {
        AUTO_FREE char *path =
            string_format("%s/" PART_PREFIX "%s-%d-%u", dir, host, getpid(), attempt);
        if (mkdir(path, 0777) == 0)
            return TAKE(path);
        if (errno != EEXIST) {
            error_system(error, "create %s", path);
            return NULL;
        }
    }
}

struct result_writer *result_writer_create(const char *dir, uint64_t anchor_unix_ns,
                                           struct error *error)
{
    CLEANUP(result_writer_destroyp) struct result_writer *writer = NEW(struct result_writer);
    writer->fd = -1;
    writer->anchor_unix_ns = anchor_unix_ns;
    writer->codec = chunk_codec_create();
    tables_init(writer);
    writer->part_dir = create_part_dir(dir, error);
    if (writer->part_dir && begin_segment(writer, 0, error))
        return TAKE(writer);
    if (writer->part_dir) {
        AUTO_FREE char *segment = segment_path(writer->part_dir, 0);
        unlink(segment);
        rmdir(writer->part_dir);
    }
    result_hint_other_place(error);
    return NULL;
}

void result_writer_destroy(struct result_writer *writer)
{
    closep(&writer->fd);
    tables_deinit(writer);
    array_for_each(fact, &writer->part_facts) {
        free(fact->key);
        free(fact->value);
    }
    array_deinit(&writer->part_facts);
    array_deinit(&writer->ended);
    buffer_deinit(&writer->payload);
    buffer_deinit(&writer->output);
    chunk_codec_destroy(writer->codec);
    free(writer->part_dir);
    free(writer);
}

uint32_t result_writer_string(struct result_writer *writer, const char *text)
{
    size_t count = writer->strings.strings.count;
    uint32_t id = string_table_intern(&writer->strings, text);
    if (id == count)
        writer->string_bytes += strlen(text);
    return id;
}

/*
 * A new stack's frames come one after another, so most rows are the callee of the row before. Those
 * are found there, and only the others need a place in the index.
 */
static uint32_t add_stack(struct row_table *stacks, const struct stack_row *row, uint32_t hash)
{
    size_t next = (size_t)row->caller + 1;
    if (next == stacks->count && row->frame)
        return row_table_append(stacks, row);
    if (next < stacks->count && memcmp(row_table_at(stacks, next), row, sizeof(*row)) == 0)
        return next;
    return row_table_intern_hashed(stacks, row, hash);
}

uint32_t result_writer_add(struct result_writer *writer, enum table_id table, const void *row)
{
    if (table == TABLE_STACKS)
        return add_stack(&writer->tables[table], row, hash_bytes(row, sizeof(struct stack_row)));
    if (table < FIRST_EVENT_TABLE)
        return row_table_intern(&writer->tables[table], row);
    row_table_append(&writer->tables[table], row);
    return 0;
}

void result_writer_add_frames(struct result_writer *writer, const struct frame_row *rows,
                              size_t count, uint32_t *ids)
{
    row_table_intern_all(&writer->tables[TABLE_FRAMES], rows, count, ids);
}

/* A hash of the frames is known before their ids are, so all can wait for memory side by side. */
void result_writer_add_callees(struct result_writer *writer, struct written_stack stack,
                               const uint32_t *frames, size_t count, struct written_stack *stacks)
{
    struct row_table *table = &writer->tables[TABLE_STACKS];
    for (size_t first = 0; first < count; first += CALLEE_BATCH) {
        uint32_t hashes[CALLEE_BATCH];
        size_t size = MIN(count - first, COUNT_OF(hashes));
        for (size_t i = 0; i < size; i++)
            hashes[i] = stack.hash = hash_word((uint64_t)stack.hash << 32 | frames[first + i]);
        row_table_prefetch(table, hashes, size);
        for (size_t i = 0; i < size; i++) {
            stack.id =
                add_stack(table, &(struct stack_row){stack.id, frames[first + i]}, hashes[i]);
            stacks[first + i] = (struct written_stack){stack.id, hashes[i]};
        }
    }
}

void result_writer_fact(struct result_writer *writer, uint32_t process, const char *key,
                        const char *value)
{
    struct fact_row fact = {.process = process, .key = result_writer_string(writer, key)};
    fact.value = result_writer_string(writer, value);
    result_writer_add(writer, TABLE_FACTS, &fact);
    if (!process)
        array_push(&writer->part_facts,
                   (struct carried_fact){string_copy(key), string_copy(value ? value : "")});
}

bool result_writer_flush(struct result_writer *writer, uint64_t now_us, struct error *error)
{
    return store(writer, TAG_TICK, now_us, error);
}

static bool end_segment(struct result_writer *writer, const char *tag, uint64_t now_us,
                        struct error *error)
{
    if (!store(writer, tag, now_us, error))
        return false;
    /* Network filesystems report a failed write only here. */
    if (close(take_fd(&writer->fd)) < 0)
        return fail_to_write(writer, error);
    return true;
}

bool result_writer_next_segment(struct result_writer *writer, uint64_t now_us, struct error *error)
{
    if (!end_segment(writer, TAG_NEXT, now_us, error))
        return false;
    array_push(&writer->ended, writer->segment);
    writer->segment_number++;
    tables_deinit(writer);
    tables_init(writer);
    return begin_segment(writer, now_us, error);
}

bool result_writer_restart_segment(struct result_writer *writer, uint64_t now_us,
                                   struct error *error)
{
    AUTO_FREE char *path = segment_path(writer->part_dir, writer->segment_number);
    closep(&writer->fd);
    if (unlink(path) < 0)
        return error_system(error, "remove %s", path);
    writer->stored_bytes -= writer->segment.size;
    tables_deinit(writer);
    tables_init(writer);
    return begin_segment(writer, now_us, error);
}

bool result_writer_close(struct result_writer *writer, uint64_t now_us, struct error *error)
{
    return end_segment(writer, TAG_DONE, now_us, error);
}

static bool copy_segment(const char *from, const char *to, const struct buffer *ending,
                         struct error *error)
{
    AUTO_CLOSE int source = open(from, O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int copy = source < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    char bytes[1 << 16];
    ssize_t got = -1;
    while (copy >= 0 && (got = read(source, bytes, sizeof(bytes))) > 0 &&
           file_write_all(copy, bytes, got))
        continue;
    if (got != 0 || !file_write_all(copy, ending->data, ending->size) || close(take_fd(&copy)) < 0)
        return error_system(error, "copy %s to %s", from, to);
    return true;
}

bool result_writer_snapshot(struct result_writer *writer, const char *dir, struct error *error)
{
    AUTO_FREE char *part_dir = create_part_dir(dir, error);
    if (!part_dir)
        return false;
    CLEANUP(buffer_deinit) struct buffer ending = {0};
    for (uint64_t number = writer->segment_number - writer->ended.count;
         number <= writer->segment_number; number++) {
        AUTO_FREE char *from = segment_path(writer->part_dir, number);
        AUTO_FREE char *to = segment_path(part_dir, number);
        if (number == writer->segment_number) {
            uint32_t crc = writer->crc;
            buffer_append_varint(&writer->payload, writer->segment.end_us);
            chunk_encode(writer->codec, TAG_DONE, 0, &writer->payload, &crc, &ending);
            writer->payload.size = 0;
        } else if (link(from, to) == 0) {
            continue; /* an ended segment never changes */
        }
        if (!copy_segment(from, to, &ending, error))
            return false;
    }
    return true;
}

void result_writer_drop_before(struct result_writer *writer, uint64_t time_us)
{
    while (writer->ended.count && writer->ended.items[0].end_us < time_us) {
        AUTO_FREE char *path =
            segment_path(writer->part_dir, writer->segment_number - writer->ended.count);
        if (unlink(path) < 0 && errno != ENOENT)
            return;
        writer->stored_bytes -= writer->ended.items[0].size;
        array_splice(&writer->ended, 0, 1, 0);
    }
}

uint64_t result_writer_stored_bytes(const struct result_writer *writer)
{
    return writer->stored_bytes;
}

size_t result_writer_table_bytes(const struct result_writer *writer)
{
    size_t bytes = writer->string_bytes + prediction_bytes(&writer->prediction);
    for (enum table_id id = 0; id < FIRST_EVENT_TABLE; id++) {
        const struct row_table *table = &writer->tables[id];
        bytes += table->count * table->row_size + table->index.capacity * sizeof(uint64_t);
    }
    return bytes;
}
