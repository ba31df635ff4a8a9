/*
 * scrub_result DIR OWN_FOLDER: blanks what a result tells of its machine, and the machine code that
 * is not of a program in OWN_FOLDER or of a class without a package. Only strings change, in place.
 */
#include <fcntl.h>
#include <stdio.h>

#include "common/file.h"
#include "common/text.h"
#include "result/schema.h"
#include "result/storage.h"
#include "result/vocabulary.h"

static struct error error;

static bool is_own_code(const struct result *result, uint32_t code, const char *own_folder)
{
    uint32_t module = RESULT_ROW(result, TABLE_CODE, code_row, code)->module;
    if (module)
        return text_starts_with(result_string(result, result_module(result, module)->path),
                                own_folder);
    for (size_t id = 1; id < result_row_count(result, TABLE_CODE_PLACES); id++) {
        const struct code_place_row *place =
            RESULT_ROW(result, TABLE_CODE_PLACES, code_place_row, id);
        const char *name = result_string(result, place->name);
        if (place->code == code && place->depth == 0 && *name)
            return strchr(name, '.') == strrchr(name, '.');
    }
    return false;
}

/* By the result's id of each string. */
static bool *find_unwanted(const struct result *result, const char *own_folder)
{
    bool *unwanted = alloc_zeroed(result->strings.strings.count, sizeof(bool));
    for (size_t id = 1; id < result_row_count(result, TABLE_FACTS); id++) {
        const struct fact_row *fact = RESULT_ROW(result, TABLE_FACTS, fact_row, id);
        const char *key = result_string(result, fact->key);
        unwanted[fact->value] |= text_equals(key, FACT_KERNEL) || text_equals(key, FACT_OS) ||
                                 text_equals(key, FACT_CPU_MODEL);
    }
    for (size_t id = 1; id < result_row_count(result, TABLE_MODULES); id++) {
        const struct module_row *module = result_module(result, id);
        unwanted[module->build_id] |=
            !text_starts_with(result_string(result, module->path), own_folder);
    }
    for (size_t id = 1; id < result_row_count(result, TABLE_CODE_PIECES); id++) {
        const struct code_piece_row *piece =
            RESULT_ROW(result, TABLE_CODE_PIECES, code_piece_row, id);
        unwanted[piece->bytes] |= !is_own_code(result, piece->code, own_folder);
    }
    return unwanted;
}

/* `ids` is moved past the strings of this chunk. */
static void blank_strings(struct buffer *payload, const uint32_t **ids, const bool *unwanted)
{
    struct buffer kept = {0};
    for (struct cursor in = cursor_over(payload->data, payload->size); cursor_left(&in);) {
        const char *text = cursor_string(&in);
        buffer_append_text(&kept, unwanted[*++*ids] ? "" : text);
        buffer_append_byte(&kept, '\0');
    }
    buffer_deinit(payload);
    *payload = kept;
}

static bool rewrite(struct chunk_codec *codec, const struct loaded_segment *segment,
                    const bool *unwanted)
{
    CLEANUP(buffer_deinit) struct buffer payload = {0};
    CLEANUP(buffer_deinit) struct buffer out = {0};
    AUTO_CLOSE int fd = open(segment->layout->path, O_RDWR | O_CLOEXEC);
    const uint32_t *ids = segment->ids[TABLE_STRINGS].items;
    uint32_t crc = 0;
    chunk_codec_restart_stream(codec);
    array_for_each(chunk, &segment->layout->chunks) {
        if (!chunk_decode(codec, fd, chunk, &payload, &error))
            return false;
        if (chunk_has_tag(chunk, table_schemas[TABLE_STRINGS].tag))
            blank_strings(&payload, &ids, unwanted);
        chunk_encode(codec, chunk->header.tag, chunk->header.flags, &payload, &crc, &out);
    }
    return (ftruncate(fd, 0) == 0 && file_write_all(fd, out.data, out.size)) ||
           error_system(&error, "write to %s", segment->layout->path);
}

int main(int count, char **arguments)
{
    CLEANUP(result_closep)
    struct result *result = count == 3 ? result_open(arguments[1], &error) : NULL;
    AUTO_FREE bool *unwanted = result ? find_unwanted(result, arguments[2]) : NULL;
    bool is_done = result;
    for (size_t i = 0; is_done && i < result->storage->segments.count; i++)
        is_done = rewrite(result->storage->codec, &result->storage->segments.items[i], unwanted);
    if (!is_done)
        fprintf(stderr, "%s\n", count == 3 ? error.message : "usage: scrub_result DIR OWN_FOLDER");
    return !is_done;
}
