#include "collector/code/names.h"

#include "common/array.h"
#include "common/cleanup.h"
#include "common/hash.h"
#include "common/text.h"

/* `text` is the name, the full name and the file, each with its NUL. A module may follow. */
static struct code_name *intern(struct name_pool *pool, enum function_kind kind,
                                const struct buffer *text)
{
    const char *name = (const char *)text->data, *full_name = name + strlen(name) + 1;
    const char *file = full_name + strlen(full_name) + 1;
    size_t module_offset = file + strlen(file) + 1 - name;
    const char *module = module_offset < text->size ? name + module_offset : "";
    uint64_t key = hash_bytes(text->data, text->size) + kind;
    struct code_name *found;
    for (; (found = map_get(&pool->names, key)); key++)
        if (found->kind == kind && text_equals(found->full_name, full_name) &&
            text_equals(found->file, file) && text_equals(found->module, module))
            return found;

    found = alloc_zeroed(1, sizeof(*found) + text->size);
    memcpy(found->text, text->data, text->size);
    found->kind = kind;
    found->name = found->text;
    found->full_name = found->text + (full_name - name);
    found->file = found->text + (file - name);
    found->module = module[0] ? found->text + module_offset : "";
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

struct code_name *name_pool_get_in_module(struct name_pool *pool, const char *module,
                                          const char *name, const char *full_name, const char *file)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_printf(&text, "%s%c%s%c%s%c%s%c", name, 0, full_name, 0, file, 0, module, 0);
    return intern(pool, KIND_NATIVE, &text);
}

struct code_name *name_pool_get_java(struct name_pool *pool,
                                     const struct java_method_spelling *spelling)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    return java_method_names(&text, spelling) ? intern(pool, KIND_JAVA, &text) : NULL;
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
    pool->sweeps++;
    pool->kept_count = pool->names.count;
}
