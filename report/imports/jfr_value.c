#include "report/imports/jfr_value.h"

#include "common/modified_utf8.h"
#include "common/text.h"
#include "result/limits.h"

enum {
    MAX_NESTING = 16,
    STEPS_PER_CHAR = 2,
};

enum string_form {
    STRING_NULL,
    STRING_EMPTY,
    STRING_CONSTANT,
    STRING_UTF8,
    STRING_CHARS,
    STRING_LATIN1,
};

uint64_t jfr_varint(struct cursor *in)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 56; shift += 7) {
        uint8_t byte = cursor_u8(in);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return value;
    }
    return value | (uint64_t)cursor_u8(in) << 56;
}

/* Reads a constant's id, and returns a cursor at its value, which has failed if there is none. */
static struct cursor follow(struct cursor *in, const struct jfr_type *type)
{
    uint64_t id = jfr_varint(in);
    const uint8_t *start = type && !in->failed ? map_get(&type->constants, id) : NULL;
    return (struct cursor){in->data, in->size, start ? start - in->data : 0, !start};
}

void jfr_read_string(struct cursor *in, const struct jfr_type *string_type, struct buffer *out)
{
    struct cursor constant;
    enum string_form form = cursor_u8(in);
    if (form == STRING_CONSTANT) {
        constant = follow(in, out ? string_type : NULL);
        in = &constant;
        form = cursor_u8(in);
    }
    in->failed |= form > STRING_LATIN1;
    uint64_t length = form >= STRING_UTF8 ? jfr_varint(in) : 0;
    if (form == STRING_CHARS) {
        if (in == &constant)
            length = MIN(length, (uint64_t)MAX_STRING_SIZE); /* nothing reads on from its end */
        for (uint64_t i = 0; i < length && !in->failed; i++) {
            uint16_t unit = jfr_varint(in);
            if (out && i < MAX_STRING_SIZE)
                append_modified_utf8(out, unit);
        }
        return;
    }
    const uint8_t *bytes = cursor_bytes(in, length);
    for (size_t i = 0; out && bytes && i < MIN(length, (uint64_t)MAX_STRING_SIZE); i++) {
        if (form == STRING_LATIN1)
            append_modified_utf8(out, bytes[i]);
        else
            buffer_append_byte(out, bytes[i]);
    }
}

static void read_string(struct cursor *in, const struct jfr_type *type, struct buffer *out)
{
    size_t start = in->offset;
    jfr_read_string(in, type, out);
    import_spend(type->budget, STEPS_PER_CHAR * (in->offset - start + (out ? out->size : 0)));
}

/* Steps over the first `count` fields. */
// NOLINTNEXTLINE(misc-no-recursion)
static void skip_value(struct cursor *in, const struct jfr_type *type, size_t count, int depth)
{
    static const uint8_t sizes[] = {[JFR_BYTE] = 1, [JFR_FLOAT] = 4, [JFR_DOUBLE] = 8};
    if (type->encoding == JFR_VARINT)
        jfr_varint(in);
    else if (type->encoding == JFR_STRING)
        read_string(in, type, NULL);
    else if (type->encoding != JFR_STRUCT)
        cursor_bytes(in, sizes[type->encoding]);
    else if (depth > MAX_NESTING || type->fields.count == 0)
        in->failed = true;

    for (size_t i = 0; type->encoding == JFR_STRUCT && i < count && !in->failed; i++) {
        const struct jfr_field *field = &type->fields.items[i];
        uint64_t left = field->is_array ? jfr_varint(in) : 1;
        in->failed |=
            left > cursor_left(in) || !import_spend(type->budget, STEPS_PER_FIELD * MAX(left, 1U));
        for (; left && !in->failed; left--) {
            if (field->is_constant)
                jfr_varint(in);
            else if (field->type)
                skip_value(in, field->type, field->type->fields.count, depth + 1);
            else
                in->failed = true;
        }
    }
}

void jfr_skip(struct cursor *in, const struct jfr_type *type)
{
    skip_value(in, type, type->fields.count, 0);
}

static struct jfr_value field_at(struct jfr_value value, size_t index)
{
    const struct jfr_field *field = &value.type->fields.items[index];
    skip_value(&value.in, value.type, index, 0);
    if (field->is_constant && !field->is_array)
        value.in = follow(&value.in, field->type);
    return value.in.failed ? (struct jfr_value){0}
                           : (struct jfr_value){field->type, field, value.in};
}

struct jfr_value jfr_get(struct jfr_value value, const char *field_name)
{
    if (!value.type || !import_spend(value.type->budget, STEPS_PER_CHAR * value.type->fields.count))
        return (struct jfr_value){0};
    for (size_t i = 0; field_name && i < value.type->fields.count; i++)
        if (text_equals(value.type->fields.items[i].name, field_name))
            return field_at(value, i);
    return (struct jfr_value){0};
}

int64_t jfr_number(struct jfr_value value)
{
    if (value.type && value.type->encoding == JFR_VARINT)
        return (int64_t)jfr_varint(&value.in);
    return value.type && value.type->encoding == JFR_BYTE ? cursor_u8(&value.in) : 0;
}

char *jfr_text(struct jfr_value value, struct buffer *out)
{
    out->size = 0;
    if (value.type && value.type->fields.count == 1)
        value = field_at(value, 0);
    if (value.type && value.type->encoding == JFR_STRING)
        read_string(&value.in, value.type, out);
    return buffer_text(out);
}
