#include "collector/code/names.h"

#include "common/array.h"
#include "common/cleanup.h"
#include "common/hash.h"
#include "common/text.h"

/* `text` is the name, the full name and the file, each with its NUL. */
static struct code_name *intern(struct name_pool *pool, enum function_kind kind,
                                const struct buffer *text)
{
    const char *name = (const char *)text->data, *full_name = name + strlen(name) + 1;
    const char *file = full_name + strlen(full_name) + 1;
    uint64_t key = hash_bytes(text->data, text->size) + kind;
    struct code_name *found;
    for (; (found = map_get(&pool->names, key)); key++)
        if (found->kind == kind && text_equals(found->full_name, full_name) &&
            text_equals(found->file, file))
            return found;

    found = alloc_zeroed(1, sizeof(*found) + text->size);
    memcpy(found->text, text->data, text->size);
    found->kind = kind;
    found->name = found->text;
    found->full_name = found->text + (full_name - name);
    found->file = found->text + (file - name);
    map_put(&pool->names, key, found);
    return found;
}

struct code_name *name_pool_get(struct name_pool *pool, enum function_kind kind, const char *name)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_append(&text, name, strlen(name) + 1);
    buffer_append(&text, name, strlen(name) + 1);
    buffer_append_byte(&text, '\0');
    return intern(pool, kind, &text);
}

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

static const char *primitive_name(char code)
{
    static const char codes[] = "BCDFIJSZ";
    static const char *const names[] = {"byte", "char", "double", "float",
                                        "int",  "long", "short",  "boolean"};
    const char *found = code ? strchr(codes, code) : NULL;
    return found ? names[found - codes] : NULL;
}

static bool append_parameters(struct buffer *out, const char *signature)
{
    if (*signature++ != '(')
        return false;
    buffer_append_byte(out, '(');
    while (*signature != ')') {
        size_t dimensions = strspn(signature, "[");
        signature += dimensions;
        const char *end = *signature == 'L' ? strchr(signature, ';') : NULL;
        const char *primitive = primitive_name(*signature);
        if (end)
            append_dotted(out, signature + 1, end - signature - 1);
        else if (primitive)
            buffer_append_text(out, primitive);
        else
            return false;
        signature = (end ? end : signature) + 1;
        while (dimensions--)
            buffer_append_text(out, "[]");
        if (*signature != ')')
            buffer_append_text(out, ", ");
    }
    buffer_append_byte(out, ')');
    return signature[1] != '\0';
}

struct code_name *name_pool_get_java(struct name_pool *pool,
                                     const struct java_method_spelling *spelling)
{
    size_t class_length = stable_length(spelling->class_name);
    if (class_length == 0 || !spelling->name[0])
        return NULL;

    CLEANUP(buffer_deinit) struct buffer text = {0};
    for (int copy = 0; copy < 2; copy++) {
        if (copy > 0)
            buffer_append_byte(&text, '\0');
        append_dotted(&text, spelling->class_name, class_length);
        buffer_append_byte(&text, '.');
        buffer_append_text(&text, spelling->name);
    }
    if (!append_parameters(&text, spelling->signature))
        return NULL;
    buffer_append_byte(&text, '\0');

    const char *package_end = memrchr(spelling->class_name, '/', class_length);
    if (package_end && spelling->source_file[0])
        buffer_append(&text, spelling->class_name, package_end + 1 - spelling->class_name);
    buffer_append(&text, spelling->source_file, strlen(spelling->source_file) + 1);
    return intern(pool, KIND_JAVA, &text);
}

void name_pool_init(struct name_pool *pool)
{
    *pool = (struct name_pool){0};
    pool->unknown = code_name_hold(name_pool_get(pool, KIND_STUB, FUNCTION_UNKNOWN));
    pool->unknown_java = code_name_hold(name_pool_get(pool, KIND_JAVA, FUNCTION_UNKNOWN));
    pool->truncated = code_name_hold(name_pool_get(pool, KIND_MARKER, FUNCTION_TRUNCATED));
    pool->broken = code_name_hold(name_pool_get(pool, KIND_MARKER, FUNCTION_BROKEN));
    pool->heap_frames = code_name_hold(name_pool_get(pool, KIND_MARKER, FUNCTION_HEAP_FRAMES));
}

static void code_name_destroy(struct code_name *name)
{
    free(name->loops);
    compiled_copies_destroy(name->copies);
    free(name);
}

void name_pool_deinit(struct name_pool *pool)
{
    map_for_each(entry, &pool->names)
        code_name_destroy(entry->value);
    map_deinit(&pool->names);
}

void name_pool_sweep(struct name_pool *pool)
{
    ARRAY(uint64_t) unused = {0};
    map_for_each(entry, &pool->names)
        if (((struct code_name *)entry->value)->references == 0)
            array_push(&unused, entry->key);
    array_for_each(key, &unused)
        code_name_destroy(map_remove(&pool->names, *key));
    array_deinit(&unused);
}
