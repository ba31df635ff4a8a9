#include "collector/hotspot/method.h"

#include "collector/hotspot/bytecode.h"
#include "common/cleanup.h"

enum {
    HAS_LINE_TABLE = 1,
    MAX_LINE_TABLE_SIZE = 1 << 19,
    LINE_ESCAPE = 0xff
};

static void method_destroy(struct method *method)
{
    if (!method)
        return;
    code_name_release(method->name);
    free(method);
}

void methods_deinit(struct hotspot *jvm)
{
    map_for_each(entry, &jvm->methods)
        method_destroy(entry->value);
    map_deinit(&jvm->methods);
    map_deinit_values(&jvm->classes.by_pool);
}

void hotspot_sweep(struct hotspot *jvm)
{
    if (jvm->swept_epoch == jvm->unloading.epoch)
        return;
    jvm->swept_epoch = jvm->unloading.epoch;
    ARRAY(uint64_t) stale = {0};
    map_for_each(entry, &jvm->methods)
        if (((struct method *)entry->value)->unloading_epoch + 1 < jvm->unloading.epoch)
            array_push(&stale, entry->key);
    array_for_each(address, &stale)
        method_destroy(map_remove(&jvm->methods, *address));
    array_deinit(&stale);
}

/* Symbols hold modified UTF-8, which has no NUL. */
char *jvm_read_symbol(struct hotspot *jvm, uint64_t symbol)
{
    size_t length = jvm_read(jvm, symbol, jvm->layout.symbol_length) & UINT16_MAX;
    AUTO_FREE char *text = alloc_zeroed(length + 1, 1);
    return length > 0 &&
                   target_read(jvm->memory, symbol + jvm->layout.symbol_body.place, text, length) &&
                   strlen(text) == length
               ? TAKE(text)
               : NULL;
}

static uint64_t pool_slot(const struct hotspot *jvm, uint64_t pool, uint64_t index)
{
    return pool + jvm->layout.pool_size.place + index * sizeof(uint64_t);
}

static uint64_t pool_symbol(struct hotspot *jvm, uint64_t pool, uint64_t index)
{
    /* JDK 8 may tag a symbol in the lowest bit. */
    return index ? target_read_word(jvm->memory, pool_slot(jvm, pool, index)) & ~UINT64_C(1) : 0;
}

struct java_class {
    uint64_t pool_cache;
    const char *source_file;
    char name[];
};

static struct java_class *read_class(struct hotspot *jvm, uint64_t pool)
{
    const struct vm_layout *layout = &jvm->layout;
    uint64_t holder = jvm_read(jvm, pool, layout->pool_holder);
    /* A method handle's intrinsic has a pool of its own, without the file's name. */
    uint64_t class_pool = jvm_read(jvm, holder, layout->class_pool);
    uint64_t symbols[] = {jvm_read(jvm, holder, layout->class_name),
                          pool_symbol(jvm, class_pool,
                                      layout->pool_source_file.size
                                          ? jvm_read(jvm, class_pool, layout->pool_source_file)
                                          : jvm_read(jvm, holder, layout->class_source_file))};
    target_prefetch(jvm->memory, symbols, COUNT_OF(symbols));
    AUTO_FREE char *name = jvm_read_symbol(jvm, symbols[0]);
    AUTO_FREE char *file = jvm_read_symbol(jvm, symbols[1]);
    if (!name)
        return NULL;
    size_t name_size = strlen(name) + 1, file_length = file ? strlen(file) : 0;
    struct java_class *class = alloc_zeroed(1, sizeof(*class) + name_size + file_length + 1);
    class->pool_cache = jvm_read(jvm, pool, layout->pool_cache);
    memcpy(class->name, name, name_size);
    class->source_file = memcpy(class->name + name_size, file ? file : "", file_length);
    return class;
}

static const struct java_class *find_class(struct hotspot *jvm, uint64_t pool,
                                           enum method_check check)
{
    struct class_cache *classes = &jvm->classes;
    const struct unloading *unloading = &jvm->unloading;
    /* Once classes are known to go, a pool is trusted no longer than any other memory. */
    bool is_lasting = unloading->is_never_redefined && unloading->unloaded.value == 0;
    uint64_t version = is_lasting ? 0 : jvm->memory->epoch;
    if (classes->version != version)
        map_deinit_values(&classes->by_pool);
    classes->version = version;

    struct java_class *class = map_get(&classes->by_pool, pool);
    if (class && class->pool_cache && check != METHOD_REREAD)
        return class;
    free(map_remove(&classes->by_pool, pool));
    if ((class = read_class(jvm, pool)))
        map_put(&classes->by_pool, pool, class);
    return class;
}

static struct code_name *read_name(struct hotspot *jvm, const struct method *method,
                                   const struct java_class *class)
{
    uint64_t indexes[] = {method->name_index,
                          jvm_read(jvm, method->const_method, jvm->layout.const_signature)};
    uint64_t slots[] = {pool_slot(jvm, method->pool, indexes[0]),
                        pool_slot(jvm, method->pool, indexes[1])};
    target_prefetch(jvm->memory, slots, COUNT_OF(slots));
    uint64_t symbols[] = {pool_symbol(jvm, method->pool, indexes[0]),
                          pool_symbol(jvm, method->pool, indexes[1])};
    target_prefetch(jvm->memory, symbols, COUNT_OF(symbols));
    AUTO_FREE char *name = jvm_read_symbol(jvm, symbols[0]);
    AUTO_FREE char *signature = jvm_read_symbol(jvm, symbols[1]);
    if (!name || !signature)
        return NULL;
    return name_pool_get_java(jvm->names, &(struct java_method_spelling){
                                              class->name, name, signature, class->source_file});
}

static int32_t unpack_signed(const struct hotspot *jvm, struct cursor *in)
{
    uint32_t value = jvm_unpack(jvm, in);
    return (int32_t)(value >> 1 ^ -(value & 1));
}

/* Steps of bytecode index and line, most of them packed in one byte, up to a zero. */
static bool unpack_lines(const struct hotspot *jvm, struct cursor in, struct method *method)
{
    struct line_start next = {0};
    method->lines.count = 0;
    for (uint8_t byte; (byte = cursor_u8(&in));) {
        next.bytecode_index += byte == LINE_ESCAPE ? unpack_signed(jvm, &in) : byte >> 3;
        next.line += byte == LINE_ESCAPE ? unpack_signed(jvm, &in) : byte & 7;
        array_push(&method->lines, next);
    }
    return !in.failed;
}

static void read_lines(struct hotspot *jvm, struct method *method)
{
    if (!(jvm_read(jvm, method->const_method, jvm->layout.const_flags) & HAS_LINE_TABLE))
        return;
    /* Its length is not stored, and what follows it need not be readable. */
    uint64_t table = method->code_start + method->code_size;
    for (size_t reach = 256; reach <= MAX_LINE_TABLE_SIZE; reach *= 2) {
        size_t size = reach - table % 256;
        AUTO_FREE uint8_t *bytes = alloc_resize(NULL, size, 1);
        if (!target_read(jvm->memory, table, bytes, size))
            size = target_read_now(jvm->memory, table, bytes, size);
        if (unpack_lines(jvm, cursor_over(bytes, size), method))
            return;
    }
    method->lines.count = 0;
}

static uint32_t line_at(const struct method *method, uint32_t bytecode_index)
{
    /* The table need not be sorted. */
    const struct line_start *best = NULL;
    array_for_each(start, &method->lines)
        if (start->bytecode_index <= bytecode_index &&
            (!best || start->bytecode_index > best->bytecode_index))
            best = start;
    return best ? best->line : 0;
}

/* A name keeps the loops of the first method that had it and had any. */
static void read_loops(struct hotspot *jvm, const struct method *method)
{
    if (method->name->loops || method->code_size > UINT16_MAX)
        return;
    AUTO_FREE uint8_t *code = alloc_resize(NULL, method->code_size + 1, 1);
    if (!target_read(jvm->memory, method->code_start, code, method->code_size))
        return;
    struct method_loops *loops = bytecode_find_loops(code, method->code_size);
    for (size_t i = 0; loops && i < loops->count; i++) {
        /* A compiler puts the loop's test at either end. */
        struct method_loop *loop = &loops->items[i];
        loop->line = MIN(line_at(method, loop->first), line_at(method, loop->last));
    }
    method->name->loops = loops;
}

static void read_header(struct hotspot *jvm, uint64_t address, struct method *method)
{
    const struct vm_layout *layout = &jvm->layout;
    method->const_method = jvm_read(jvm, address, layout->method_const);
    method->pool = jvm_read(jvm, method->const_method, layout->const_pool);
    method->name_index = jvm_read(jvm, method->const_method, layout->const_name);
    method->code_size = jvm_read(jvm, method->const_method, layout->const_code_size);
    method->code_start = method->const_method + layout->const_size.place;
}

static struct method *read_method(struct hotspot *jvm, uint64_t address, enum method_check check)
{
    struct method method = {0};
    read_header(jvm, address, &method);
    const struct java_class *class = find_class(jvm, method.pool, check);
    if (!class || !(method.name = code_name_hold(read_name(jvm, &method, class))))
        return NULL;
    method.pool_cache = class->pool_cache;
    read_lines(jvm, &method);
    /* In one block, since each frame needs both. */
    size_t lines_size = method.lines.count * sizeof(*method.lines.items);
    struct method *whole = alloc_resize(NULL, 1, sizeof(method) + lines_size);
    *whole = method;
    whole->lines.items = (struct line_start *)(whole + 1);
    if (lines_size)
        memcpy(whole->lines.items, method.lines.items, lines_size);
    array_deinit(&method.lines);
    return whole;
}

static bool is_still_there(struct hotspot *jvm, uint64_t address, struct method *method,
                           enum method_check check)
{
    if (method->memory_epoch == jvm->memory->epoch && check != METHOD_REREAD)
        return true;
    if (method->unloading_epoch != jvm->unloading.epoch ||
        method->reuses != jvm->unloading.reuses || check == METHOD_REREAD)
        return false;
    if (check == METHOD_TRUST || jvm->unloading.is_never_redefined)
        return true;
    struct method now;
    read_header(jvm, address, &now);
    if (now.const_method != method->const_method || now.pool != method->pool ||
        now.name_index != method->name_index || now.code_size != method->code_size)
        return false;
    method->memory_epoch = jvm->memory->epoch;
    return true;
}

const struct method *method_find(struct hotspot *jvm, uint64_t address, enum method_check check)
{
    struct method *old = map_get(&jvm->methods, address);
    if (old && is_still_there(jvm, address, old, check))
        return old;
    if (address % sizeof(uint64_t))
        return NULL;

    struct method *method = read_method(jvm, address, check);
    if (method && unloading_poll(jvm)) {
        method_destroy(method);
        method = read_method(jvm, address, METHOD_REREAD);
    }
    /* The last samples of a class that has just gone, or of a JVM that has, keep their names. */
    if (!method)
        return old && (jvm->memory->refusal || old->unloading_epoch + 1 == jvm->unloading.epoch)
                   ? old
                   : NULL;

    read_loops(jvm, method);
    method->unloading_epoch = jvm->unloading.epoch;
    method->reuses = jvm->unloading.reuses;
    method->memory_epoch = jvm->memory->epoch;
    method->certain_from_ns =
        old && old->name == method->name ? old->certain_from_ns : unloading_certain_from_ns(jvm);
    method_destroy(map_put(&jvm->methods, address, method));
    return method;
}

struct frame method_frame(const struct hotspot *jvm, const struct method *method,
                          int64_t bytecode_index, uint64_t time_ns, uint32_t *flags)
{
    bool is_gone = method && method->unloading_epoch != jvm->unloading.epoch &&
                   !jvm->memory->refusal && time_ns > jvm->unloading.unreplaced_until_ns;
    if (!method || is_gone || time_ns < method->certain_from_ns) {
        *flags |= SAMPLE_BIT(method ? SAMPLE_UNNAMED_UNLOADED : SAMPLE_UNNAMED_JAVA);
        return (struct frame){.name = jvm->names->unknown_java};
    }
    bool is_placed = bytecode_index >= 0 && bytecode_index < method->code_size;
    return (struct frame){
        .name = method->name,
        .line = line_at(method, is_placed ? bytecode_index : 0),
        .bytecode = is_placed ? bytecode_index + 1 : 0,
    };
}
