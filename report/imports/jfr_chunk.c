#include "report/imports/jfr_chunk.h"

#include <endian.h>

#include "common/clock.h"
#include "common/text.h"
#include "result/import.h"

enum {
    HEADER_SIZE = 68,
    EVENT_METADATA = 0,
    EVENT_CONSTANTS = 1,
    MAX_ELEMENT_DEPTH = 8,
    MAX_FIELDS = 1024,
    MAX_ID_DIGITS = 20,
};

bool jfr_header_read(struct jfr_header *header, struct cursor *file, struct error *error)
{
    struct __attribute__((packed)) {
        char signature[4];
        uint16_t major, minor;
        uint64_t size, constants_offset, metadata_offset;
        uint64_t start_unix_ns, duration_ns, start_ticks, ticks_per_s;
        uint8_t generation, unused[3];
    } stored;
    struct cursor in = *file;
    if (!cursor_copy(&in, &stored, sizeof(stored)))
        return import_cut_short(error, "the header of a JFR chunk", file->size);
    if (memcmp(stored.signature, JFR_SIGNATURE, sizeof(JFR_SIGNATURE)) != 0)
        return error_set(error, "it is damaged: no JFR chunk starts at byte %zu", file->offset);
    if (be16toh(stored.major) != 1 && be16toh(stored.major) != 2) {
        error_set(error, "it is in version %u.%u of the JFR format", be16toh(stored.major),
                  be16toh(stored.minor));
        return error_hint(error, "record with OpenJDK 8u262 or later, or Oracle JDK 9 or later");
    }
    if (!stored.metadata_offset || !stored.constants_offset) {
        error_set(error, "the JFR chunk at byte %zu was never finished", file->offset);
        return error_hint(error, "stop or dump the recording before you copy it");
    }
    *header = (struct jfr_header){
        .metadata_offset = be64toh(stored.metadata_offset),
        .start_unix_ns = be64toh(stored.start_unix_ns),
        .duration_ns = be64toh(stored.duration_ns),
        .start_ticks = be64toh(stored.start_ticks),
        .ns_per_tick = (double)NS_PER_S / (double)MAX(be64toh(stored.ticks_per_s), 1U),
        .is_unfinished = stored.generation != 0,
    };
    header->bytes = cursor_slice(file, MAX(be64toh(stored.size), (uint64_t)HEADER_SIZE));
    return !file->failed || import_cut_short(error, "a JFR chunk", file->size);
}

/* What an element of the metadata says, of all that is needed. */
struct element {
    const char *tag;
    const char *name, *id, *class, *constant_pool, *dimension, *value;
};

static const char *read_string_index(const struct jfr_chunk *chunk, struct cursor *in)
{
    uint64_t index = jfr_varint(in);
    in->failed |= index >= chunk->strings.count;
    return in->failed ? "" : chunk->strings.items[index];
}

static struct element read_attributes(const struct jfr_chunk *chunk, struct cursor *in)
{
    struct element element = {read_string_index(chunk, in), "", "", "", "", "", ""};
    const struct {
        const char *key;
        const char **value;
    } wanted[] = {
        {"name", &element.name},           {"id", &element.id},
        {"class", &element.class},         {"constantPool", &element.constant_pool},
        {"dimension", &element.dimension}, {"value", &element.value},
    };
    for (uint64_t left = jfr_varint(in); left && !in->failed; left--) {
        const char *key = read_string_index(chunk, in), *value = read_string_index(chunk, in);
        for (size_t i = 0; i < COUNT_OF(wanted); i++)
            if (text_equals(key, wanted[i].key))
                *wanted[i].value = value;
    }
    return element;
}

static uint64_t id_from_text(const char *text)
{
    return strnlen(text, MAX_ID_DIGITS + 1) > MAX_ID_DIGITS ? UINT64_MAX : strtoull(text, NULL, 10);
}

static struct jfr_type *add_type(struct jfr_chunk *chunk, const struct element *element)
{
    static const struct {
        const char *name;
        enum jfr_encoding encoding;
    } primitives[] = {
        {"long", JFR_VARINT}, {"int", JFR_VARINT},    {"short", JFR_VARINT},
        {"char", JFR_VARINT}, {"byte", JFR_BYTE},     {"boolean", JFR_BYTE},
        {"float", JFR_FLOAT}, {"double", JFR_DOUBLE}, {"java.lang.String", JFR_STRING},
    };
    uint64_t id = id_from_text(element->id);
    if (map_get(&chunk->types, id))
        return NULL;
    struct jfr_type *type = NEW(struct jfr_type);
    type->name = element->name;
    type->budget = chunk->budget;
    import_keep(chunk->budget, sizeof(*type) + BYTES_PER_ENTRY);
    for (size_t i = 0; i < COUNT_OF(primitives); i++)
        if (text_equals(type->name, primitives[i].name))
            type->encoding = primitives[i].encoding;
    map_put(&chunk->types, id, type);
    return type;
}

/* These are the values of the annotation jdk.jfr.Timespan. */
static void read_unit(const struct jfr_chunk *chunk, const char *value, struct jfr_field *field)
{
    const struct {
        const char *name;
        double ns;
    } units[] = {{"TICKS", chunk->header.ns_per_tick},
                 {"NANOSECONDS", 1},
                 {"MICROSECONDS", NS_PER_US},
                 {"MILLISECONDS", NS_PER_MS},
                 {"SECONDS", NS_PER_S}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (text_equals(value, units[i].name))
            field->ns_per_unit = units[i].ns;
}

/* `type` is the class that the element lies in, and `parent_tag` that of the element above. */
// NOLINTNEXTLINE(misc-no-recursion)
static void read_element(struct jfr_chunk *chunk, struct cursor *in, struct jfr_type *type,
                         const char *parent_tag, int depth)
{
    struct element element = read_attributes(chunk, in);
    if (text_equals(element.tag, "class")) {
        type = add_type(chunk, &element);
    } else if (type && text_equals(element.tag, "field")) {
        array_push(&type->fields, (struct jfr_field){
                                      .name = element.name,
                                      .type_id = id_from_text(element.class),
                                      .is_constant = text_equals(element.constant_pool, "true"),
                                      .is_array = text_equals(element.dimension, "1"),
                                  });
        in->failed |= type->fields.count > MAX_FIELDS;
        import_keep(chunk->budget, sizeof(struct jfr_field));
    } else if (type && type->fields.count && text_equals(parent_tag, "field")) {
        read_unit(chunk, element.value, &type->fields.items[type->fields.count - 1]);
    }
    in->failed |= depth > MAX_ELEMENT_DEPTH || !import_spend(chunk->budget, STEPS_PER_ROW);
    for (uint64_t left = jfr_varint(in); left && !in->failed; left--)
        read_element(chunk, in, type, element.tag, depth + 1);
}

static void read_metadata(struct jfr_chunk *chunk, struct cursor *in)
{
    jfr_varint(in); /* the size */
    in->failed |= jfr_varint(in) != EVENT_METADATA;
    for (int i = 0; i < 3; i++)
        jfr_varint(in); /* the time, the duration and an id */
    for (uint64_t left = jfr_varint(in); left && !in->failed; left--) {
        struct buffer text = {0};
        jfr_read_string(in, NULL, &text);
        in->failed |= !import_keep(chunk->budget, text.size + BYTES_PER_ENTRY);
        array_push(&chunk->strings, buffer_take_text(&text));
    }
    read_element(chunk, in, NULL, "", 0);
    map_for_each(entry, &chunk->types)
        array_for_each(field, &((struct jfr_type *)entry->value)->fields)
            field->type = map_get(&chunk->types, field->type_id);
}

static void read_constants(struct jfr_chunk *chunk, struct cursor *in)
{
    for (int i = 0; i < 3; i++)
        jfr_varint(in);  /* the time, the duration and the distance to the previous such event */
    cursor_bytes(in, 1); /* why it was written */
    for (uint64_t pools = jfr_varint(in); pools && !in->failed; pools--) {
        struct jfr_type *type = map_get(&chunk->types, jfr_varint(in));
        in->failed |= !type;
        for (uint64_t left = jfr_varint(in); type && left && !in->failed; left--) {
            uint64_t id = jfr_varint(in);
            map_put(&type->constants, id, (void *)(in->data + in->offset));
            jfr_skip(in, type);
            in->failed |= !import_keep(chunk->budget, BYTES_PER_ENTRY);
        }
    }
}

/* Moves `offset` past an event. The cursor is at its fields, and has failed if it is too long. */
static struct cursor open_event(const struct jfr_chunk *chunk, size_t *offset, uint64_t *type_id)
{
    struct cursor in = chunk->header.bytes;
    cursor_seek(&in, *offset);
    uint64_t size = jfr_varint(&in);
    *type_id = jfr_varint(&in);
    in.failed |= size > in.size - *offset || *offset + size < in.offset;
    *offset += size;
    return in;
}

bool jfr_chunk_init(struct jfr_chunk *chunk, const struct jfr_header *header,
                    struct import_budget *budget, struct error *error)
{
    *chunk = (struct jfr_chunk){.header = *header, .budget = budget};
    struct cursor in = header->bytes;
    cursor_seek(&in, header->metadata_offset);
    read_metadata(chunk, &in);
    for (size_t offset = HEADER_SIZE; offset < header->bytes.size && !in.failed;) {
        uint64_t type_id;
        in = open_event(chunk, &offset, &type_id);
        in.size = in.failed ? in.size : offset;
        const struct jfr_type *type = map_get(&chunk->types, type_id);
        if (type_id == EVENT_CONSTANTS)
            read_constants(chunk, &in);
        else if (type_id != EVENT_METADATA && !type)
            in.failed = true;
    }
    return !in.failed || error_set(error, "it is damaged at byte %zu of a JFR chunk", in.offset);
}

void jfr_chunk_deinit(struct jfr_chunk *chunk)
{
    map_for_each(entry, &chunk->types) {
        struct jfr_type *type = entry->value;
        array_deinit(&type->fields);
        map_deinit(&type->constants);
    }
    map_deinit_values(&chunk->types);
    array_for_each(string, &chunk->strings)
        free(*string);
    array_deinit(&chunk->strings);
}

bool jfr_chunk_next_event(const struct jfr_chunk *chunk, size_t *offset, struct jfr_value *event)
{
    *offset = MAX(*offset, (size_t)HEADER_SIZE);
    while (*offset < chunk->header.bytes.size && import_spend(chunk->budget, STEPS_PER_ROW)) {
        uint64_t type_id;
        *event = (struct jfr_value){.in = open_event(chunk, offset, &type_id)};
        event->type = type_id > EVENT_CONSTANTS ? map_get(&chunk->types, type_id) : NULL;
        if (event->type)
            return true;
    }
    return false;
}
