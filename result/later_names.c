#include "result/later_names.h"

#include <errno.h>

#include "common/cursor.h"
#include "common/text.h"
#include "result/finalize.h"
#include "result/schema.h"
#include "result/storage.h"

#define TAG_NAMES "NAME"
#define TAG_SOURCE_DIRS "SDIR"

enum {
    CHUNK_TARGET_SIZE = 1 << 20,
    /* Inlined frames may add so many stacks to a result however small, and more to a large one. */
    SPARE_STACKS = 1 << 20,
};

bool function_has_symbol(const char *name)
{
    return *name && !text_equals(name, FUNCTION_UNKNOWN) && !text_starts_with(name, "func@0x");
}

static uint32_t add_string(void *context, const char *text)
{
    struct result *result = context;
    CLEANUP(buffer_deinit) struct buffer printable = {0};
    text_append_printable(&printable, text, strnlen(text, MAX_STRING_SIZE));
    return string_table_intern(&result->strings, buffer_text(&printable));
}

static uint32_t add_row(void *context, enum table_id table, const void *row)
{
    return result_intern_row(context, table, row);
}

void later_names_set(struct result *result, uint32_t module, uint64_t vaddr,
                     const struct native_location *locations, size_t count)
{
    struct map *addresses = map_get(&result->storage->later_names, module);
    if (!addresses)
        map_put(&result->storage->later_names, module, addresses = NEW(struct map));
    const struct row_adder adder = {add_string, add_row, result};
    free(map_put(addresses, vaddr,
                 named_address_create(&adder, KIND_NATIVE, module, vaddr, locations, count)));
}

static const struct named_address *later_name_of(const struct result *result, uint32_t stack)
{
    const struct frame_row *frame = result_frame(result, result_stack(result, stack)->frame);
    const struct map *addresses = map_get(&result->storage->later_names, frame->module);
    return addresses && stack ? map_get(addresses, frame->address) : NULL;
}

bool later_names_apply(struct result *result, struct error *error)
{
    size_t count = result_row_count(result, TABLE_STACKS);
    AUTO_FREE uint32_t *new_ids = alloc_zeroed(count, sizeof(*new_ids));
    AUTO_FREE uint32_t *depths = alloc_zeroed(count, sizeof(*depths));
    size_t most_stacks = MIN(count + SPARE_STACKS + MAX_CHUNK_EXPANSION * result->stored_bytes,
                             (size_t)MAX_ROWS_PER_TABLE);
    CLEANUP(row_table_deinit) struct row_table stacks;
    row_table_init(&stacks, sizeof(struct stack_row), sizeof(struct stack_row));
    for (uint32_t id = 1; id < count; id++) {
        const struct stack_row *old = result_stack(result, id);
        const struct named_address *named = later_name_of(result, id);
        const uint32_t *frames = named ? named->frame_ids : &old->frame;
        uint32_t frame_count = named ? named->count : 1;
        /* The real frame of an address brings all that is inlined there. */
        if (named && result_frame(result, old->frame)->inlined &&
            later_name_of(result, old->caller) == named)
            frame_count = 0;
        new_ids[id] = new_ids[old->caller];
        for (uint32_t i = 0; i < frame_count; i++)
            new_ids[id] = row_table_intern(&stacks, &(struct stack_row){new_ids[id], frames[i]});
        depths[id] = depths[old->caller] + frame_count;
        if (depths[id] > MAX_STORED_DEPTH)
            return error_set(error, "a stack has more than %d frames", MAX_STORED_DEPTH);
        if (stacks.count > most_stacks)
            return error_set(error, "its inlined frames make more than %zu stacks", most_stacks);
    }
    array_for_each(segment, &result->storage->segments)
        array_for_each(id, &segment->ids[TABLE_STACKS])
            *id = new_ids[*id];
    struct row_table replaced = result->tables[TABLE_STACKS];
    result->tables[TABLE_STACKS] = stacks;
    stacks = replaced;
    return true;
}

void later_names_mend_flags(const struct result *result, struct sample_row *samples, size_t count)
{
    const struct result_storage *storage = result->storage;
    bool has_later_names = storage->later_names.count;
    array_for_each(other, &storage->merged)
        has_later_names |= (*other)->storage->later_names.count > 0;
    for (struct sample_row *sample = samples; has_later_names && sample < samples + count;
         sample++) {
        if (!(sample->flags & SAMPLE_BIT(SAMPLE_UNNAMED_NATIVE)))
            continue;
        const struct frame_row *leaf =
            result_frame(result, result_stack(result, sample->stack)->frame);
        const struct function_row *function = result_function(result, leaf->function);
        if (function->kind == KIND_NATIVE &&
            function_has_symbol(result_string(result, function->name)))
            sample->flags &= ~SAMPLE_BIT(SAMPLE_UNNAMED_NATIVE);
    }
}

static bool load_address(struct result *result, struct cursor *in)
{
    struct module_row module = {.name = add_string(result, cursor_string(in))};
    module.path = add_string(result, cursor_string(in));
    module.build_id = add_string(result, cursor_string(in));
    uint64_t vaddr = cursor_varint(in), count = cursor_varint(in);
    if (count == 0 || count > MAX_INLINED_DEPTH || !module.build_id ||
        result_row_count(result, TABLE_FRAMES) >= MAX_ROWS_PER_TABLE)
        return false;
    AUTO_FREE struct native_location *locations = alloc_zeroed(count, sizeof(*locations));
    for (struct native_location *location = locations; location < locations + count; location++) {
        location->function.name = cursor_string(in);
        location->function.full_name = cursor_string(in);
        location->function.file = cursor_string(in);
        location->function.start_vaddr = cursor_varint(in);
        location->file = cursor_string(in);
        location->line = cursor_varint(in);
    }
    if (!in->failed)
        later_names_set(result, result_intern_row(result, TABLE_MODULES, &module), vaddr, locations,
                        count);
    return !in->failed;
}

void result_set_later_source_dirs(struct result *result, const char *dirs)
{
    struct fact_row fact = {.key = add_string(result, FACT_LATER_SOURCE_DIRS)};
    fact.value = add_string(result, dirs);
    row_table_append(&result->tables[TABLE_FACTS], &fact);
    result_index_attributes(result);
}

static bool load_chunks(struct result *result, int fd, struct error *error)
{
    struct result_storage *storage = result->storage;
    bool has_source_dirs = false;
    for (struct chunk chunk = {0};;) {
        if (pread(fd, &chunk.header, sizeof(chunk.header), (off_t)chunk.file_offset) !=
            sizeof(chunk.header))
            return error_set(error, "the file is cut short");
        if (!chunk_decode(storage->codec, fd, &chunk, &storage->payload, error))
            return false;
        if (chunk_has_tag(&chunk, TAG_DONE))
            return true;
        if (!chunk_has_tag(&chunk, TAG_NAMES) && !(chunk.header.flags & CHUNK_OPTIONAL))
            return error_set(error, "unknown kind of chunk");
        if (chunk_has_tag(&chunk, TAG_SOURCE_DIRS) && !has_source_dirs) {
            result_set_later_source_dirs(result, buffer_text(&storage->payload));
            has_source_dirs = true;
        }
        struct cursor in = cursor_over(storage->payload.data, storage->payload.size);
        while (chunk_has_tag(&chunk, TAG_NAMES) && cursor_left(&in))
            if (!load_address(result, &in))
                return error_set(error, "bad entry");
        chunk.previous_crc = chunk.header.crc;
        chunk.file_offset += sizeof(chunk.header) + chunk.header.stored_size;
    }
}

bool later_names_load(struct result *result, struct error *error)
{
    AUTO_FREE char *path = string_format("%s/" NAMES_FILE, result->path);
    struct error failure = {0};
    AUTO_CLOSE int fd = result_files_open(&result->storage->layout.files, path, &failure);
    if (fd < 0 && failure.system_code == ENOENT)
        return true;
    if (fd < 0) {
        *error = failure;
        return false;
    }
    if (load_chunks(result, fd, error) && later_names_apply(result, error))
        return true;
    error_prefix(error, "the result is damaged: %s", path);
    return error_hint(error, "delete that file, which holds only what -finalize found");
}

static void put_string(const struct result *result, uint32_t id, struct buffer *out)
{
    const char *text = result_string(result, id);
    buffer_append(out, text, strlen(text) + 1);
}

static void put_address(const struct result *result, const struct named_address *named,
                        struct buffer *out)
{
    const struct frame_row *real = result_frame(result, named->frame_ids[0]);
    const struct module_row *module = result_module(result, real->module);
    put_string(result, module->name, out);
    put_string(result, module->path, out);
    put_string(result, module->build_id, out);
    buffer_append_varint(out, real->address);
    buffer_append_varint(out, named->count);
    for (uint32_t i = named->count; i-- > 0;) {
        const struct frame_row *frame = result_frame(result, named->frame_ids[i]);
        const struct function_row *function = result_function(result, frame->function);
        put_string(result, function->name, out);
        put_string(result, function->full_name, out);
        put_string(result, function->file, out);
        buffer_append_varint(out, function->start_address);
        put_string(result, frame->file ? frame->file : function->file, out);
        buffer_append_varint(out, frame->line);
    }
}

void later_names_encode(const struct result *result, struct buffer *out)
{
    struct result_storage *storage = result->storage;
    const char *source_dirs = result_fact(result, 0, FACT_LATER_SOURCE_DIRS);
    if (!storage->later_names.count && !source_dirs)
        return;
    CLEANUP(buffer_deinit) struct buffer payload = {0};
    uint32_t crc = 0;
    if (source_dirs) {
        buffer_append_text(&payload, source_dirs);
        chunk_encode(storage->codec, TAG_SOURCE_DIRS, CHUNK_OPTIONAL, &payload, &crc, out);
        payload.size = 0;
    }
    map_for_each(module, &storage->later_names) {
        map_for_each(address, (struct map *)module->value) {
            if (payload.size > CHUNK_TARGET_SIZE) {
                chunk_encode(storage->codec, TAG_NAMES, 0, &payload, &crc, out);
                payload.size = 0;
            }
            put_address(result, address->value, &payload);
        }
    }
    chunk_encode(storage->codec, TAG_NAMES, 0, &payload, &crc, out);
    payload.size = 0;
    chunk_encode(storage->codec, TAG_DONE, 0, &payload, &crc, out);
}

void later_names_deinit(struct result *result)
{
    map_for_each(module, &result->storage->later_names)
        map_deinit_values(module->value);
    map_deinit_values(&result->storage->later_names);
}
