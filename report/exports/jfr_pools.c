#include "report/exports/jfr_pools.h"

#include "common/text.h"
#include "report/jfr_names.h"
#include "result/java_name.h"

enum frame_type {
    FRAME_INTERPRETED = 1,
    FRAME_COMPILED,
    FRAME_INLINED,
    FRAME_NATIVE,
};

enum {
    MODIFIER_NATIVE = 0x100
};

#define UNKNOWN_INT UINT32_MAX /* -1 */

static bool has_entry(const struct jfr_pools *pools, enum jfr_type_id type, uint64_t id)
{
    return map_get(&pools->of_type[type].ids, id);
}

/* Returns where its fields go. */
static struct buffer *add_entry(struct jfr_pools *pools, enum jfr_type_id type, uint64_t id)
{
    struct jfr_pool *pool = &pools->of_type[type];
    map_put(&pool->ids, id, pool);
    jfr_put_number(&pool->entries, id);
    return &pool->entries;
}

void jfr_pools_init(struct jfr_pools *pools, struct excerpt *excerpt)
{
    static const char *const frame_types[] = {
        [FRAME_INTERPRETED] = JFR_FRAME_INTERPRETED,
        [FRAME_COMPILED] = JFR_FRAME_COMPILED,
        [FRAME_INLINED] = JFR_FRAME_INLINED,
        [FRAME_NATIVE] = JFR_FRAME_NATIVE,
    };
    *pools = (struct jfr_pools){.excerpt = excerpt};
    string_table_init(&pools->symbols);
    for (size_t id = FRAME_INTERPRETED; id < COUNT_OF(frame_types); id++)
        jfr_put_string(add_entry(pools, JFR_TYPE_FRAME_TYPE, id), frame_types[id]);
    jfr_put_string(add_entry(pools, JFR_TYPE_THREAD_STATE, JFR_STATE_RUNNABLE), "STATE_RUNNABLE");
}

void jfr_pools_deinit(struct jfr_pools *pools)
{
    for (size_t type = 0; type < COUNT_OF(pools->of_type); type++) {
        buffer_deinit(&pools->of_type[type].entries);
        map_deinit(&pools->of_type[type].ids);
    }
    string_table_deinit(&pools->symbols);
}

static uint64_t add_symbol(struct jfr_pools *pools, const char *text)
{
    uint64_t id = string_table_intern(&pools->symbols, text) + 1;
    if (!has_entry(pools, JFR_TYPE_SYMBOL, id))
        jfr_put_string(add_entry(pools, JFR_TYPE_SYMBOL, id), text);
    return id;
}

/* A class and a package have the id of their name. */
static uint64_t add_class(struct jfr_pools *pools, const char *spelling)
{
    uint64_t id = add_symbol(pools, spelling), package = 0;
    if (has_entry(pools, JFR_TYPE_CLASS, id))
        return id;
    const char *slash = strrchr(spelling, '/');
    if (slash && spelling[0] != '[') {
        AUTO_FREE char *name = string_format("%.*s", (int)(slash - spelling), spelling);
        package = add_symbol(pools, name);
        if (!has_entry(pools, JFR_TYPE_PACKAGE, package))
            jfr_put_number(add_entry(pools, JFR_TYPE_PACKAGE, package), package);
    }
    JFR_PUT_NUMBERS(add_entry(pools, JFR_TYPE_CLASS, id), 0, id, package, 0);
    return id;
}

/* Readers take a class that starts with `[` for an array, so `[vdso]` loses its brackets. */
static uint64_t add_class_for(struct jfr_pools *pools, const char *name)
{
    size_t start = strspn(name, "[");
    AUTO_FREE char *bare = string_format(
        "%.*s", (int)(strlen(name + start) - (start && text_ends_with(name, "]"))), name + start);
    return add_class(pools, bare);
}

static uint64_t add_java_class(struct jfr_pools *pools, const char *name)
{
    if (name[0] == '[' || strchr(name, '/'))
        return add_class_for(pools, name);
    CLEANUP(buffer_deinit) struct buffer spelling = {0};
    java_class_spelling(&spelling, name);
    return add_class(pools, buffer_text(&spelling));
}

uint64_t jfr_pools_object_class(struct jfr_pools *pools, uint32_t name)
{
    return add_java_class(pools,
                          name ? result_string(pools->excerpt->result, name) : FUNCTION_UNKNOWN);
}

static uint64_t add_method(struct jfr_pools *pools, uint32_t frame)
{
    const struct result *result = pools->excerpt->result;
    uint64_t id = result_frame(result, frame)->function + 1;
    if (has_entry(pools, JFR_TYPE_METHOD, id))
        return id;
    const struct function_row *function = frame_function(result, frame);
    const char *name = frame_function_name(result, frame), *dot = strrchr(name, '.');
    bool is_java = function->kind == KIND_JAVA && dot && dot > name;
    CLEANUP(buffer_deinit) struct buffer signature = {0};
    uint64_t class;
    if (is_java) {
        AUTO_FREE char *class_name = string_format("%.*s", (int)(dot - name), name);
        class = add_java_class(pools, class_name);
        name = dot + 1;
        java_signature_spelling(&signature, result_string(result, function->full_name));
    } else {
        class = add_class_for(pools,
                              result_string(result, result_module(result, function->module)->name));
        name = excerpt_function(pools->excerpt, frame);
        buffer_append_text(&signature, function->kind == KIND_KERNEL ? JFR_KERNEL_SIGNATURE
                                                                     : JFR_NATIVE_SIGNATURE);
    }
    uint64_t name_id = add_symbol(pools, name);
    uint64_t signature_id = add_symbol(pools, buffer_text(&signature));
    JFR_PUT_NUMBERS(add_entry(pools, JFR_TYPE_METHOD, id), class, name_id, signature_id,
                    is_java ? 0 : MODIFIER_NATIVE, false);
    return id;
}

static enum frame_type type_of(const struct result *result, uint32_t frame_id)
{
    const struct frame_row *frame = result_frame(result, frame_id);
    if (frame_function(result, frame_id)->kind != KIND_JAVA || frame->tier == TIER_NATIVE_WRAPPER)
        return FRAME_NATIVE;
    if (frame->inlined)
        return FRAME_INLINED;
    return frame->tier == TIER_INTERPRETED ? FRAME_INTERPRETED : FRAME_COMPILED;
}

uint64_t jfr_pools_stack(struct jfr_pools *pools, uint32_t stack)
{
    const struct result *result = pools->excerpt->result;
    if (!stack || has_entry(pools, JFR_TYPE_STACK, stack))
        return stack;
    size_t depth = 0;
    uint32_t root = 0;
    for (uint32_t id = stack; id; id = result_stack(result, id)->caller, depth++)
        root = result_stack(result, id)->frame;
    bool is_truncated =
        depth > 1 && text_equals(frame_function_name(result, root), FUNCTION_TRUNCATED);
    depth -= is_truncated;

    struct buffer *out = add_entry(pools, JFR_TYPE_STACK, stack);
    JFR_PUT_NUMBERS(out, is_truncated, depth);
    for (uint32_t id = stack; depth--; id = result_stack(result, id)->caller) {
        uint32_t frame_id = result_stack(result, id)->frame;
        const struct frame_row *frame = result_frame(result, frame_id);
        JFR_PUT_NUMBERS(out, add_method(pools, frame_id), frame->line ?: UNKNOWN_INT,
                        frame->bytecode ? frame->bytecode - 1U : UNKNOWN_INT,
                        type_of(result, frame_id));
    }
    return stack;
}

uint64_t jfr_pools_thread(struct jfr_pools *pools, uint32_t thread)
{
    if (!thread || has_entry(pools, JFR_TYPE_THREAD, thread))
        return thread;
    const char *name = excerpt_thread_name(pools->excerpt, thread);
    struct buffer *out = add_entry(pools, JFR_TYPE_THREAD, thread);
    jfr_put_string(out, name);
    jfr_put_number(out, result_thread(pools->excerpt->result, thread)->tid);
    jfr_put_string(out, name);
    jfr_put_number(out, thread); /* Java's own id is not known, but readers need one */
    return thread;
}

void jfr_pools_put(const struct jfr_pools *pools, struct buffer *out)
{
    size_t count = 0;
    for (size_t type = 0; type < COUNT_OF(pools->of_type); type++)
        count += pools->of_type[type].ids.count > 0;
    CLEANUP(buffer_deinit) struct buffer fields = {0};
    /* The time, the duration, no earlier such event, and that it ends a flush. */
    JFR_PUT_NUMBERS(&fields, 0, 0, 0, true, count);
    for (size_t type = 0; type < COUNT_OF(pools->of_type); type++) {
        const struct jfr_pool *pool = &pools->of_type[type];
        if (!pool->ids.count)
            continue; /* the JDK refuses an empty pool */
        JFR_PUT_NUMBERS(&fields, type, pool->ids.count);
        buffer_append(&fields, pool->entries.data, pool->entries.size);
    }
    jfr_put_event(out, JFR_TYPE_CONSTANTS, &fields);
}
