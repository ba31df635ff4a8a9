#include <ctype.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "common/file.h"
#include "result/chunk.h"
#include "result/files.h"
#include "result/schema.h"
#include "result/writer.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/results.h"

/* The kinds of record that follow those of the tables. */
enum record_kind {
    RECORD_TICK = TABLE_COUNT,
    RECORD_NEXT,
    RECORD_DONE,
    RECORD_HEAD,
    RECORD_NAMES,
    RECORD_UNKNOWN,
    RECORD_BARE, /* bytes without a frame */
    RECORD_SOURCE_DIRS,
    RECORD_KIND_COUNT,
};

/* Reports open the files that a result names. These names stay below the empty working folder. */
static void confine_paths(uint8_t *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (text[i] == '/' ? i == 0 || !isalpha(text[i - 1])
                           : text[i] == '.' && i > 0 && text[i - 1] == '.')
            text[i] = '_';
}

struct chunk_file {
    struct buffer bytes;
    uint32_t crc;
};

/* Takes the path, and leaves the file empty. */
static void save(struct chunk_file *file, char *path)
{
    AUTO_CLOSE int fd = file->bytes.size ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
    FUZZ_CHECK(file_write_all(fd, file->bytes.data, file->bytes.size));
    buffer_deinit(&file->bytes);
    file->crc = 0;
    free(path);
}

static void save_segment(struct chunk_file *file, const char *dir, size_t part, size_t number)
{
    AUTO_FREE char *part_dir = string_format("%s/" PART_PREFIX "%zu", dir, part);
    if (file->bytes.size)
        mkdir(part_dir, 0700);
    save(file, segment_path(part_dir, number));
}

/* A record is its kind, the chunk's flags, and the payload with its size in two bytes before it. */
void fuzz_write_chunks(const char *dir, struct cursor in)
{
    static const char *const tags[] = {TAG_TICK, TAG_NEXT, TAG_DONE, TAG_HEAD,
                                       "NAME",   "NEW!",   "",       "SDIR"};
    static struct chunk_codec *codec;
    codec = codec ? codec : chunk_codec_create();
    chunk_codec_restart_stream(codec);
    struct chunk_file segment = {0}, names = {0};
    size_t part = 0, number = 0;
    while (cursor_left(&in)) {
        unsigned kind = cursor_u8(&in) % RECORD_KIND_COUNT, flags = cursor_u8(&in);
        size_t size = cursor_u16(&in);
        size = MIN(size, cursor_left(&in));
        CLEANUP(buffer_deinit) struct buffer payload = {0};
        cursor_copy(&in, buffer_extend(&payload, size), size);
        bool is_later = kind == RECORD_NAMES || kind == RECORD_SOURCE_DIRS;
        if (kind == TABLE_STRINGS || is_later)
            confine_paths(payload.data, size);
        struct chunk_file *file = is_later ? &names : &segment;
        if (kind == RECORD_BARE)
            buffer_append(&file->bytes, payload.data, size);
        else
            chunk_encode(codec,
                         kind < TABLE_COUNT ? table_schemas[kind].tag : tags[kind - TABLE_COUNT],
                         flags, &payload, &file->crc, &file->bytes);
        if (kind == RECORD_NEXT || kind == RECORD_DONE) {
            save_segment(&segment, dir, part, number++);
            part += kind == RECORD_DONE;
            chunk_codec_restart_stream(codec);
        }
    }
    save_segment(&segment, dir, part, number);
    if (names.bytes.size)
        chunk_encode(codec, TAG_DONE, 0, &(struct buffer){0}, &names.crc, &names.bytes);
    save(&names, string_format("%s/" NAMES_FILE, dir));
}

/* Returns its id. */
static uint32_t add_row(struct result_writer *writer, enum table_id table, const uint32_t *last_ids,
                        struct cursor *in)
{
    if (table == TABLE_STRINGS) {
        AUTO_FREE char *text = string_copy(cursor_string(in));
        confine_paths((uint8_t *)text, strlen(text));
        return result_writer_string(writer, text);
    }
    const struct table_schema *schema = &table_schemas[table];
    uint64_t row[MAX_COLUMNS] = {0};
    for (size_t id = 0; id < schema->column_count; id++) {
        struct column column = schema->columns[id];
        uint64_t value = cursor_varint(in);
        if (column.type == COLUMN_ENUM)
            value %= column.argument;
        else if (column.type == COLUMN_REFERENCE || column.type == COLUMN_EARLIER)
            value %= last_ids[column.type == COLUMN_EARLIER ? table : column.argument] + 1;
        copy_field((uint8_t *)row + column.offset, &value, column.size);
    }
    return result_writer_add(writer, table, row);
}

/* A record is its kind and then a string, a varint for each column, or a time. */
void fuzz_write_rows(const char *dir, struct cursor in)
{
    struct error error = {0};
    while (cursor_left(&in)) {
        CLEANUP(result_writer_destroyp)
        struct result_writer *writer = result_writer_create(dir, cursor_varint(&in), &error);
        FUZZ_CHECK(writer);
        uint32_t last_ids[TABLE_COUNT] = {0};
        for (unsigned kind = 0; kind != RECORD_DONE && cursor_left(&in);) {
            kind = cursor_u8(&in) % (RECORD_DONE + 1);
            if (kind < TABLE_COUNT) {
                uint32_t id = add_row(writer, kind, last_ids, &in);
                last_ids[kind] = MAX(last_ids[kind], id);
                continue;
            }
            FUZZ_CHECK((kind == RECORD_TICK ? result_writer_flush
                        : kind == RECORD_NEXT
                            ? result_writer_next_segment
                            : result_writer_close)(writer, cursor_varint(&in), &error));
            if (kind == RECORD_NEXT)
                memset(last_ids, 0, sizeof(last_ids));
        }
    }
}
