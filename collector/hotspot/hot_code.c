/* Copies the compilations that get many samples, while the JVM still has them. */
#include <stdatomic.h>

#include "collector/hotspot/blob.h"
#include "collector/hotspot/method.h"
#include "native/disassembler.h"

static void add_place(struct hotspot *jvm, const struct blob *blob, const struct pc_desc *desc,
                      uint32_t offset, struct code_copy *copy)
{
    struct frame_list list = {0};
    uint32_t flags = 0;
    desc_add_frames(jvm, blob, desc, UINT64_MAX, &list, &flags);
    struct code_location chain[MAX_PLACE_DEPTH];
    size_t count = MIN(list.frames.count, (size_t)MAX_PLACE_DEPTH);
    for (size_t depth = 0; depth < count; depth++) {
        const struct frame *frame = &list.frames.items[list.frames.count - 1 - depth];
        chain[depth] =
            (struct code_location){frame->name->name, frame->name->full_name, frame->line};
    }
    code_copy_add_chain(copy, offset, chain, count);
    array_deinit(&list.frames);
}

static void add_places(struct hotspot *jvm, const struct blob *blob, struct code_copy *copy)
{
    /* A descriptor covers the instructions before it. */
    uint32_t offset = 0;
    array_for_each(desc, &blob->compiled.descs) {
        if (desc->pc_offset <= (int64_t)offset || offset >= copy->bytes.size)
            continue;
        add_place(jvm, blob, desc, offset, copy);
        offset = desc->pc_offset;
    }
    if (offset < copy->bytes.size)
        add_place(jvm, blob, NULL, offset, copy);
}

static const char *name_callee(struct hotspot *jvm, const struct blob *caller, uint64_t target)
{
    const struct blob *callee = hotspot_contains(jvm, target) ? blob_find(jvm, target) : NULL;
    if (!callee || target < callee->code_start)
        return NULL;
    if (callee->kind != BLOB_METHOD)
        return site_stub_name(jvm, site_find(jvm, target, true))->name;
    /* The caller's own stubs lead on to the interpreter. */
    if (callee == caller && target > caller->compiled.verified_entry)
        return NULL;
    const struct method *method = method_find(jvm, callee->compiled.method, METHOD_COMPARE);
    return method ? method->name->name : NULL;
}

/*
 * By their bytes, since disassembling takes many times as long. The few that lie inside another
 * instruction and still lead to code do no harm: a listing asks only where instructions start.
 */
static void add_calls(struct hotspot *jvm, const struct blob *blob, struct code_copy *copy)
{
    const uint8_t *code = copy->bytes.data;
    size_t size = copy->bytes.size;
    for (size_t at = 0; (at = find_far_transfer(code, size, at)) < size; at++) {
        struct machine_instruction transfer;
        if (!read_direct_transfer(code + at, size - at, copy->address + at, &transfer) ||
            (transfer.flow != FLOW_CALL && code_copy_holds(copy, transfer.target)))
            continue;
        const char *callee = name_callee(jvm, blob, transfer.target);
        if (callee)
            code_copy_add_call(copy, (struct code_call){at, .name = callee});
    }
}

static struct code_copy *copy_code(struct hotspot *jvm, const struct blob *blob)
{
    size_t size = blob->compiled.stubs_start - blob->code_start;
    if (size > MAX_CODE_COPY_SIZE || blob->compiled.tier == TIER_NATIVE_WRAPPER)
        return NULL;
    CLEANUP(code_copy_destroyp) struct code_copy *copy = code_copy_create(blob->code_start);
    copy->compile_id = blob->identity.compile_id;
    if (target_read_now(jvm->memory, copy->address, buffer_extend(&copy->bytes, size), size) < size)
        return NULL;
    copy->bytes.size = size_without_filling(copy->bytes.data, size);
    add_places(jvm, blob, copy);
    add_calls(jvm, blob, copy);
    return TAKE(copy);
}

void hotspot_count_sample(struct hotspot *jvm)
{
    jvm->samples++;
}

void hot_code_note_leaf(struct hotspot *jvm, struct blob *blob, uint64_t time_ns,
                        struct frame_list *frames)
{
    struct compiled_code *code = &blob->compiled;
    if (!code->compilation)
        code->compilation = ++jvm->names->last_compilation;
    frames->frames.items[0].compilation = code->compilation;

    struct code_name *name = frames->frames.items[frames->frames.count - 1].name;
    if (!warmth_add_sample(&code->warmth, ++jvm->compiled_samples, jvm->samples) ||
        jvm->fresh.copy || name == jvm->names->unknown_java ||
        (code->copied_ns && time_ns < code->copied_ns + CODE_COPY_LIFE_NS))
        return;
    code->copied_ns = time_ns;
    code->warmth.samples = 0;
    struct compiled_copy copy = {.code = copy_code(jvm, blob), .compilation = code->compilation};
    if (!copy.code)
        return;
    jvm->fresh = (struct fresh_copy){alloc_copy(&copy, sizeof(copy)), blob, name};
    /* It may have been replaced since it was last checked. */
    array_push(&jvm->unconfirmed, blob);
}

void hot_code_settle(struct hotspot *jvm, bool is_confirmed)
{
    struct compiled_copy *copy = TAKE(jvm->fresh.copy);
    if (!copy)
        return;
    if (is_confirmed) {
        copy->next = atomic_exchange(&jvm->fresh.name->copies, NULL);
        jvm->fresh.name->copies = copy;
    } else {
        jvm->fresh.blob->compiled.copied_ns = 0;
        compiled_copies_destroy(copy);
    }
}
