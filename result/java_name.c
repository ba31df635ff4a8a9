#include "result/java_name.h"

#include <string.h>

static const char primitive_codes[] = "BCDFIJSZ";
static const char *const primitive_names[] = {"byte", "char", "double", "float",
                                              "int",  "long", "short",  "boolean"};

static void append_dotted(struct buffer *out, const char *name, size_t length)
{
    uint8_t *dotted = buffer_extend(out, length);
    for (size_t i = 0; i < length; i++)
        dotted[i] = name[i] == '/' ? '.' : name[i];
}

/*
 * The length of a class's name without what changes from run to run: the address of a hidden
 * class (`+0x...` in HotSpot, `.0x...` or `/0x...` through JVMTI) and the number of a lambda.
 */
static size_t stable_length(const char *name)
{
    size_t length = strlen(name), end = length;
    while (end > 0 && strchr("0123456789abcdef", name[end - 1]))
        end--;
    if (end > 3 && end < length && memcmp(name + end - 2, "0x", 2) == 0 &&
        strchr("+./", name[end - 3]))
        length = end - 3;

    static const char lambda[] = "$$Lambda$";
    for (end = length; end > 0 && strchr("0123456789", name[end - 1]);)
        end--;
    if (end < length && end >= strlen(lambda) &&
        memcmp(name + end - strlen(lambda), lambda, strlen(lambda)) == 0)
        length = end - 1;
    return length;
}

/* Returns what follows the type in a signature, or NULL if none starts there. */
static const char *append_type(struct buffer *out, const char *signature)
{
    size_t dimensions = strspn(signature, "[");
    signature += dimensions;
    const char *end = *signature == 'L' ? strchr(signature, ';') : NULL;
    const char *primitive = *signature ? strchr(primitive_codes, *signature) : NULL;
    if (end)
        append_dotted(out, signature + 1, end - signature - 1);
    else if (primitive)
        buffer_append_text(out, primitive_names[primitive - primitive_codes]);
    else
        return NULL;
    while (dimensions--)
        buffer_append_text(out, "[]");
    return (end ? end : signature) + 1;
}

static bool append_parameters(struct buffer *out, const char *signature)
{
    if (*signature++ != '(')
        return false;
    buffer_append_byte(out, '(');
    while (*signature != ')') {
        signature = append_type(out, signature);
        if (!signature)
            return false;
        if (*signature != ')')
            buffer_append_text(out, ", ");
    }
    buffer_append_byte(out, ')');
    return signature[1] != '\0';
}

bool java_method_names(struct buffer *out, const struct java_method_spelling *spelling)
{
    size_t class_length = stable_length(spelling->class_name);
    if (class_length == 0 || !spelling->name[0])
        return false;

    for (int copy = 0; copy < 2; copy++) {
        if (copy > 0)
            buffer_append_byte(out, '\0');
        append_dotted(out, spelling->class_name, class_length);
        buffer_append_byte(out, '.');
        buffer_append_text(out, spelling->name);
    }
    if (!append_parameters(out, spelling->signature))
        return false;
    buffer_append_byte(out, '\0');

    const char *package_end = memrchr(spelling->class_name, '/', class_length);
    if (package_end && spelling->source_file[0])
        buffer_append(out, spelling->class_name, package_end + 1 - spelling->class_name);
    buffer_append(out, spelling->source_file, strlen(spelling->source_file) + 1);
    return true;
}

void java_class_name(struct buffer *out, const char *spelling)
{
    if (spelling[0] && (spelling[0] != '[' || !append_type(out, spelling)))
        append_dotted(out, spelling, stable_length(spelling));
}

static void append_slashed(struct buffer *out, const char *name, size_t length)
{
    for (size_t i = 0; i < length; i++)
        buffer_append_byte(out, name[i] == '.' ? '/' : name[i]);
}

static bool is_array(const char *name, size_t length)
{
    return length > 2 && memcmp(name + length - 2, "[]", 2) == 0;
}

static void append_type_spelling(struct buffer *out, const char *name, size_t length)
{
    for (; is_array(name, length); length -= 2)
        buffer_append_byte(out, '[');
    for (size_t i = 0; i < COUNT_OF(primitive_names); i++) {
        if (strlen(primitive_names[i]) == length && memcmp(primitive_names[i], name, length) == 0) {
            buffer_append_byte(out, primitive_codes[i]);
            return;
        }
    }
    buffer_append_byte(out, 'L');
    append_slashed(out, name, length);
    buffer_append_byte(out, ';');
}

void java_class_spelling(struct buffer *out, const char *name)
{
    size_t length = strlen(name);
    if (is_array(name, length))
        append_type_spelling(out, name, length);
    else
        append_slashed(out, name, length);
}

void java_signature_spelling(struct buffer *out, const char *full_name)
{
    buffer_append_byte(out, '(');
    for (const char *next = strrchr(full_name, '('); next && *next && *next != ')';) {
        next += 1 + (next[1] == ' ');
        size_t length = strcspn(next, ",)");
        if (length)
            append_type_spelling(out, next, length);
        next += length;
    }
    buffer_append_text(out, ")V");
}
