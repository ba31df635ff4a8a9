/* From a pc in a compiled method to its methods, inlined ones included, and their bytecodes. */
#include "collector/hotspot/blob.h"
#include "collector/hotspot/method.h"
#include "common/cleanup.h"

enum {
    MAX_DESCS_SIZE = 16 << 20,
    MAX_SCOPE_SIZE = 15,
    MAX_KEPT_METADATA = 128,
    MAX_DESCS_AFTER_CHECKS = 4,
    INVOKE_VIRTUAL = 0xb6,
    INVOKE_STATIC = 0xb8,
};

static uint32_t desc_field(struct cursor descs, size_t at, struct vm_field field)
{
    cursor_seek(&descs, at + field.place);
    return cursor_u32(&descs);
}

/* Its length is not known. What may be kept beyond its end is never asked for. */
static void keep_metadata(struct compiled_code *code,
                          const uint64_t words[static MAX_KEPT_METADATA])
{
    size_t count = 0;
    while (count < MAX_KEPT_METADATA && words[count] && words[count] % sizeof(*words) == 0)
        count++;
    code->kept_metadata = alloc_copy(words, count * sizeof(*words));
    code->kept_metadata_count = count;
}

bool descs_load(struct hotspot *jvm, struct blob *blob)
{
    struct compiled_code *code = &blob->compiled;
    if (code->descs_loaded)
        return true;
    size_t size = code->descs_end - code->descs_start, stride = jvm->layout.desc_size.place;
    if (size > MAX_DESCS_SIZE || size < stride)
        return false;
    AUTO_FREE uint8_t *bytes = alloc_resize(NULL, size, 1);
    struct cursor descs = cursor_over(bytes, size);
    uint32_t oop_map_count = 0;
    uint64_t metadata[MAX_KEPT_METADATA] = {0};
    const struct memory_range ranges[] = {{code->descs_start, bytes, size},
                                          {code->oop_maps, &oop_map_count, sizeof(oop_map_count)},
                                          {code->metadata, metadata, sizeof(metadata)}};
    /* They start with a sentinel, unless the method is still being installed. */
    if (target_read_ranges(jvm->memory, ranges, COUNT_OF(ranges)) < size ||
        desc_field(descs, 0, jvm->layout.desc_pc) != UINT32_MAX)
        return false;

    keep_metadata(code, metadata);
    array_reserve(&code->descs, size / stride);
    for (size_t at = stride; at + stride <= size; at += stride) {
        struct pc_desc desc = {(int32_t)desc_field(descs, at, jvm->layout.desc_pc),
                               desc_field(descs, at, jvm->layout.desc_scope)};
        if (desc.scope_offset)
            array_push(&code->descs, desc);
    }
    /* Each safepoint has one of each, so more descriptors than oop maps are the finer kind. */
    code->is_coarse = code->descs.count <= oop_map_count;
    return code->descs_loaded = true;
}

const struct pc_desc *desc_from(const struct blob *blob, uint64_t pc)
{
    const struct pc_desc *descs = blob->compiled.descs.items;
    size_t low = 0, high = blob->compiled.descs.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (blob->code_start + descs[middle].pc_offset < pc)
            low = middle + 1;
        else
            high = middle;
    }
    return low < blob->compiled.descs.count ? &descs[low] : NULL;
}

struct scope {
    uint32_t caller_offset; /* 0 unless it was inlined */
    int64_t bytecode_index;
    uint64_t method;
};

static bool read_scope(struct hotspot *jvm, const struct compiled_code *code, uint32_t offset,
                       struct scope *scope)
{
    uint8_t bytes[MAX_SCOPE_SIZE];
    if (!target_read(jvm->memory, code->scopes + offset, bytes, sizeof(bytes)))
        return false;
    struct cursor in = cursor_over(bytes, sizeof(bytes));
    scope->caller_offset = jvm_unpack(jvm, &in);
    uint64_t index = jvm_unpack(jvm, &in);
    scope->bytecode_index = (int64_t)jvm_unpack(jvm, &in) - 1;
    if (in.failed || index == 0)
        return false;
    scope->method =
        index <= code->kept_metadata_count
            ? code->kept_metadata[index - 1]
            : target_read_word(jvm->memory, code->metadata + (index - 1) * sizeof(uint64_t));
    return true;
}

static bool add_scopes(struct hotspot *jvm, const struct compiled_code *code, uint32_t offset,
                       uint64_t time_ns, struct frame_list *out, uint32_t *flags)
{
    struct scope scopes[MAX_INLINE_DEPTH];
    uint64_t methods[MAX_INLINE_DEPTH];
    size_t count = 0;
    do {
        if (count == MAX_INLINE_DEPTH || !read_scope(jvm, code, offset, &scopes[count]))
            return false;
        offset = scopes[count].caller_offset;
        methods[count] = scopes[count].method;
        count++;
    } while (offset);
    map_prefetch(&jvm->methods, methods, count, sizeof(struct method) + CACHE_LINE);
    for (size_t i = 0; i < count; i++) {
        struct frame frame = method_frame(jvm, method_find(jvm, methods[i], METHOD_COMPARE),
                                          scopes[i].bytecode_index, time_ns, flags);
        frame.tier = code->tier;
        frame.inlined = i + 1 < count;
        frame_list_add(out, frame);
    }
    return true;
}

static bool is_at_invoke(struct hotspot *jvm, const struct compiled_code *code,
                         const struct pc_desc *desc)
{
    struct scope scope;
    if (!read_scope(jvm, code, desc->scope_offset, &scope) || scope.bytecode_index < 0)
        return false;
    const struct method *method = method_find(jvm, scope.method, METHOD_COMPARE);
    uint64_t opcode =
        method ? target_read_uint(jvm->memory, method->code_start + scope.bytecode_index, 1) : 0;
    return opcode >= INVOKE_VIRTUAL && opcode <= INVOKE_STATIC;
}

static bool ends_in_arraycopy(const struct frame_list *callees)
{
    size_t count = callees->frames.count;
    const struct frame *callee = count ? &callees->frames.items[count - 1] : NULL;
    return callee && callee->kind == FRAME_NAMED && callee->name->kind == KIND_STUB &&
           strstr(callee->name->name, "arraycopy");
}

/*
 * After JDK 8, C2 adds its calls to the arraycopy stubs late and without a place, so the next
 * descriptor may be of whatever follows. The copy's checks come just before, and have its place.
 */
static const struct pc_desc *desc_of_copy(struct hotspot *jvm, const struct compiled_code *code,
                                          const struct pc_desc *next)
{
    size_t earlier = next - code->descs.items;
    for (size_t back = 0; back <= MIN(earlier, (size_t)MAX_DESCS_AFTER_CHECKS); back++)
        if (is_at_invoke(jvm, code, next - back))
            return next - back;
    return next;
}

void desc_add_frames(struct hotspot *jvm, const struct blob *blob, const struct pc_desc *desc,
                     uint64_t time_ns, struct frame_list *out, uint32_t *flags)
{
    const struct compiled_code *code = &blob->compiled;
    size_t first = out->frames.count;
    if (desc && add_scopes(jvm, code, desc->scope_offset, time_ns, out, flags))
        return;
    out->frames.count = first;
    struct frame frame = method_frame(
        jvm, desc ? NULL : method_find(jvm, code->method, METHOD_COMPARE), -1, time_ns, flags);
    frame.tier = code->tier;
    frame.line = 0;
    frame_list_add(out, frame);
}

static void decode_frames(struct hotspot *jvm, const struct site *site, uint64_t time_ns,
                          struct frame_list *out, uint32_t *flags)
{
    /* A descriptor covers the instructions before it. */
    const struct pc_desc *desc = desc_from(site->blob, site->pc + site->interrupted);
    if (desc && !site->interrupted && !site->has_own_desc && ends_in_arraycopy(out))
        desc = desc_of_copy(jvm, &site->blob->compiled, desc);
    desc_add_frames(jvm, site->blob, desc, time_ns, out, flags);
}

void site_add_frames(struct hotspot *jvm, struct site *site, uint64_t time_ns,
                     struct frame_list *out, uint32_t *flags)
{
    if (time_ns < site->blob->certain_from_ns) {
        *flags |= SAMPLE_BIT(SAMPLE_UNNAMED_UNLOADED);
        frame_list_add(out, (struct frame){.name = jvm->names->unknown_java,
                                           .tier = site->blob->compiled.tier});
        return;
    }
    if (site->frames) {
        for (uint32_t i = 0; i < site->frame_count; i++)
            frame_list_add(out, site->frames[i]);
        return;
    }

    size_t first = out->frames.count;
    uint32_t unnamed = 0;
    decode_frames(jvm, site, time_ns, out, &unnamed);
    *flags |= unnamed;
    if (unnamed || site->is_passing)
        return;
    site->frame_count = out->frames.count - first;
    site->frames = alloc_copy(out->frames.items + first, site->frame_count * sizeof(*site->frames));
    for (uint32_t i = 0; i < site->frame_count; i++)
        code_name_hold(site->frames[i].name);
}

bool hotspot_resolve(struct hotspot *jvm, uint64_t address, struct frame_list *out)
{
    struct site *site = site_find(jvm, address, true);
    if (!site || site->blob->kind != BLOB_METHOD)
        return false;
    uint32_t flags = 0;
    site_add_frames(jvm, site, UINT64_MAX, out, &flags);
    return true;
}
