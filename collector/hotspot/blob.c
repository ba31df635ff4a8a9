#include "collector/hotspot/blob.h"

#include "common/clock.h"
#include "common/text.h"

enum {
    MAX_HEADER_SIZE = 512,
    MAX_SEGMENT_HOPS = 1 << 16,
    FREE_SEGMENT = 0xff,
    MAX_FRAME_WORDS = 1 << 20,
    HIGHEST_C1_LEVEL = 3,
    CONFIRM_BATCH = 64,
};

static void mark_replaced(struct hotspot *jvm, struct blob *blob, uint64_t stood_ns)
{
    if (blob->kind == BLOB_METHOD)
        unloading_note_freed_code(jvm, stood_ns);
    blob->is_replaced = true;
    array_push(&jvm->replaced, blob);
    sites_withdraw(jvm, blob);
}

static void blob_destroy(void *value)
{
    struct blob *blob = value;
    map_for_each(entry, &blob->sites) {
        struct site *site = entry->value;
        for (uint32_t i = 0; i < site->frame_count; i++)
            code_name_release(site->frames[i].name);
        free(site->frames);
    }
    map_deinit_values(&blob->sites);
    map_deinit_values(&blob->decoded);
    array_deinit(&blob->compiled.descs);
    free(blob->compiled.kept_metadata);
    code_name_release(blob->name);
    free(blob);
}

void blobs_deinit(struct hotspot *jvm)
{
    hot_code_settle(jvm, false);
    range_list_deinit(&jvm->blobs, blob_destroy);
    array_for_each(blob, &jvm->replaced)
        blob_destroy(*blob);
    array_deinit(&jvm->replaced);
    array_deinit(&jvm->unconfirmed);
    free(jvm->sites);
}

static void add_heap(struct hotspot *jvm, uint64_t heap)
{
    const struct vm_layout *layout = &jvm->layout;
    struct code_heap found = {
        .start = jvm_read(jvm, heap + layout->heap_memory.place, layout->space_start),
        .end = jvm_read(jvm, heap + layout->heap_memory.place, layout->space_end),
        .segment_map = jvm_read(jvm, heap + layout->heap_segment_map.place, layout->space_start),
        .segment_bits = jvm_read(jvm, heap, layout->heap_segment_bits),
    };
    if (found.start && found.segment_map && found.segment_bits > 0 && found.segment_bits < 16)
        jvm->heaps[jvm->heap_count++] = found;
}

/* Heaps are added while the JVM starts, and all are there before its call stub is. */
static void read_heaps(struct hotspot *jvm)
{
    const struct vm_layout *layout = &jvm->layout;
    if (jvm->heaps_epoch == UINT64_MAX || jvm->heaps_epoch == jvm->memory->epoch)
        return;
    bool is_final = jvm_call_stub_return(jvm);
    uint64_t heaps = jvm_static(jvm, layout->heaps);
    if (!heaps)
        return;
    jvm->heap_count = 0;
    if (layout->single_heap.size) {
        add_heap(jvm, heaps);
    } else {
        uint64_t data = jvm_read(jvm, heaps, layout->array_data);
        uint64_t count = jvm_read(jvm, heaps, layout->array_length);
        for (uint64_t i = 0; i < MIN(count, (uint64_t)MAX_CODE_HEAPS); i++)
            add_heap(jvm, target_read_word(jvm->memory, data + i * sizeof(data)));
    }
    jvm->heaps_epoch = is_final && jvm->heap_count ? UINT64_MAX : jvm->memory->epoch;
}

static const struct code_heap *heap_of(struct hotspot *jvm, uint64_t address)
{
    read_heaps(jvm);
    for (size_t i = 0; i < jvm->heap_count; i++)
        if (address >= jvm->heaps[i].start && address < jvm->heaps[i].end)
            return &jvm->heaps[i];
    return NULL;
}

bool hotspot_contains(struct hotspot *jvm, uint64_t address)
{
    return heap_of(jvm, address);
}

/* Each byte of the segment map says how far back to look for the start of its block. */
static uint64_t find_block(struct hotspot *jvm, const struct code_heap *heap, uint64_t address)
{
    uint64_t segment = (address - heap->start) >> heap->segment_bits;
    for (unsigned hops = 0; hops < MAX_SEGMENT_HOPS; hops++) {
        uint8_t back;
        if (!target_read(jvm->memory, heap->segment_map + segment, &back, 1) ||
            back == FREE_SEGMENT || back > segment)
            break;
        if (back == 0)
            return heap->start + (segment << heap->segment_bits);
        segment -= back;
    }
    return 0;
}

static uint64_t header_field(struct cursor header, uint64_t base, struct vm_field field)
{
    cursor_seek(&header, base + field.place);
    return cursor_uint(&header, field.size);
}

static size_t identity_size(const struct vm_layout *layout, enum blob_kind kind)
{
    uint64_t last = MAX(layout->blob_name.place, layout->blob_size.place);
    if (kind == BLOB_METHOD)
        last = MAX(last, layout->nmethod_compile_id.place);
    return MIN(layout->block_size.place + last + sizeof(uint64_t), (uint64_t)MAX_HEADER_SIZE);
}

static struct blob_identity identify(const struct vm_layout *layout, enum blob_kind kind,
                                     const uint8_t *block)
{
    struct cursor header = cursor_over(block, identity_size(layout, kind));
    uint64_t blob = layout->block_size.place;
    return (struct blob_identity){
        .used = header_field(header, 0, layout->block_used),
        .name = header_field(header, blob, layout->blob_name),
        .size = header_field(header, blob, layout->blob_size),
        .compile_id =
            kind == BLOB_METHOD ? header_field(header, blob, layout->nmethod_compile_id) : 0,
    };
}

static int64_t read_signed(const struct hotspot *jvm, uint64_t address, struct vm_field field)
{
    uint64_t value = jvm_read(jvm, address, field);
    return field.size == 2 ? (int16_t)value : (int32_t)value;
}

/* Releases differ in whether they store such a place as an address or as an offset. */
static uint64_t read_place(const struct hotspot *jvm, uint64_t blob, struct vm_field address,
                           uint64_t base, struct vm_field offset)
{
    return address.size ? jvm_read(jvm, blob, address) : base + jvm_read(jvm, blob, offset);
}

static void read_compiled_code(struct hotspot *jvm, uint64_t address, bool is_native,
                               struct blob *blob)
{
    const struct vm_layout *layout = &jvm->layout;
    uint64_t level = jvm_read(jvm, address, layout->nmethod_level);
    uint64_t data = layout->nmethod_immutable_data.size
                        ? jvm_read(jvm, address, layout->nmethod_immutable_data)
                        : address;
    blob->compiled = (struct compiled_code){
        .method = jvm_read(jvm, address, layout->nmethod_method),
        .tier = is_native                   ? TIER_NATIVE_WRAPPER
                : level <= HIGHEST_C1_LEVEL ? TIER_C1
                                            : TIER_C2,
        .verified_entry = read_place(jvm, address, layout->nmethod_entry_address, blob->code_start,
                                     layout->nmethod_entry_offset),
        .frame_complete = blob->code_start + read_signed(jvm, address, layout->blob_frame_complete),
        .stubs_start =
            is_native ? blob->end : address + jvm_read(jvm, address, layout->nmethod_stub_offset),
        .deopt_handlers = {read_place(jvm, address, layout->nmethod_deopt_address, address,
                                      layout->nmethod_deopt_offset),
                           read_place(jvm, address, layout->nmethod_deopt_mh_address, address,
                                      layout->nmethod_deopt_mh_offset)},
        .original_pc_offset = (int32_t)read_signed(jvm, address, layout->nmethod_original_pc),
        .descs_start = data + jvm_read(jvm, address, layout->nmethod_descs_offset),
        .descs_end = data + jvm_read(jvm, address, layout->nmethod_descs_end),
        .scopes = read_place(jvm, address, layout->nmethod_scopes_address, data,
                             layout->nmethod_scopes_offset),
        .metadata = layout->blob_mutable_data.size
                        ? jvm_read(jvm, address, layout->blob_mutable_data) +
                              jvm_read(jvm, address, layout->blob_relocation_size)
                        : address + jvm_read(jvm, address, layout->nmethod_metadata_offset),
        .oop_maps = jvm_read(jvm, address, layout->blob_oop_maps),
        .descs_loaded = is_native,
    };
}

static enum blob_kind kind_by_name(const char *name)
{
    if (text_equals(name, "nmethod") || text_equals(name, "native nmethod"))
        return BLOB_METHOD;
    if (text_equals(name, "Interpreter"))
        return BLOB_INTERPRETER;
    return text_ends_with(name, " adapters") ? BLOB_ADAPTER : BLOB_STUB;
}

static bool is_never_freed(const char *name)
{
    return text_equals(name, "Interpreter") || text_equals(name, "vtable chunks") ||
           text_starts_with(name, "StubRoutines");
}

static struct blob *read_blob(struct hotspot *jvm, uint64_t pc)
{
    const struct vm_layout *layout = &jvm->layout;
    const struct code_heap *heap = heap_of(jvm, pc);
    uint64_t block = heap ? find_block(jvm, heap, pc) : 0,
             address = block + layout->block_size.place;
    char name[128];
    if (!block || !jvm_read(jvm, block, layout->block_used) ||
        !target_read_string(jvm->memory, jvm_read(jvm, address, layout->blob_name), name,
                            sizeof(name)))
        return NULL;

    int64_t frame_words = read_signed(jvm, address, layout->blob_frame_words);
    struct blob blob = {
        .kind = kind_by_name(name),
        .is_never_freed = is_never_freed(name),
        .block = block,
        .code_start =
            read_place(jvm, address, layout->blob_code_address, address, layout->blob_code_offset),
        .end = block + (jvm_read(jvm, block, layout->block_length) << heap->segment_bits),
        .frame_size =
            frame_words > 0 && frame_words < MAX_FRAME_WORDS ? frame_words * sizeof(pc) : 0,
        .confirmed_epoch = jvm->memory->epoch,
        .first_seen_ns = monotonic_ns(),
        .used_ns = jvm->round_ns,
    };
    uint8_t header[MAX_HEADER_SIZE];
    if (blob.code_start < address || pc < blob.code_start || pc >= blob.end ||
        blob.end > heap->end ||
        !target_read(jvm->memory, block, header, identity_size(layout, blob.kind)))
        return NULL;
    blob.identity = identify(layout, blob.kind, header);
    if (blob.kind == BLOB_METHOD)
        read_compiled_code(jvm, address, text_starts_with(name, "native"), &blob);
    else
        blob.name = code_name_hold(name_pool_get(jvm->names, KIND_STUB, name));
    return alloc_copy(&blob, sizeof(blob));
}

struct blob *blob_find(struct hotspot *jvm, uint64_t pc)
{
    struct blob *blob = range_list_value(&jvm->blobs, pc);
    if (blob) {
        blob_suspect(jvm, blob);
        return blob;
    }
    if (!(blob = read_blob(jvm, pc)))
        return NULL;
    /* What it overlaps has gone, but the stack in hand may still point to it. */
    struct range_list *blobs = &jvm->blobs;
    size_t first = range_list_search(blobs, blob->block), next = first;
    for (; next < blobs->ranges.count && blobs->ranges.items[next].start < blob->end; next++) {
        struct blob *gone = blobs->ranges.items[next].value;
        mark_replaced(jvm, gone, gone->used_ns);
    }
    blob->certain_from_ns = unloading_certain_from_ns(jvm);
    array_splice(&blobs->ranges, first, next - first, 1);
    blobs->ranges.items[first] = (struct range){blob->block, blob->end, blob};
    return blob;
}

static void keep_blob(UNUSED void *blob)
{
}

/* Returns whether all are as we knew them. */
static bool confirm_blobs(struct hotspot *jvm, struct blob **blobs, size_t count)
{
    uint8_t headers[CONFIRM_BATCH][MAX_HEADER_SIZE];
    struct memory_range ranges[CONFIRM_BATCH] = {0};
    for (size_t i = 0; i < count; i++)
        ranges[i] = (struct memory_range){blobs[i]->block, headers[i],
                                          identity_size(&jvm->layout, blobs[i]->kind)};
    /* A JVM that has gone has replaced nothing since. */
    size_t left = target_read_ranges(jvm->memory, ranges, count);
    bool all_stand = true;
    for (size_t i = 0; i < count && left >= ranges[i].size; left -= ranges[i++].size) {
        struct blob *blob = blobs[i];
        struct blob_identity now = identify(&jvm->layout, blob->kind, headers[i]);
        if (blob->is_replaced || memcmp(&now, &blob->identity, sizeof(now)) == 0)
            continue;
        range_list_remove(&jvm->blobs, blob->block, blob->end, keep_blob);
        mark_replaced(jvm, blob, blob->stood_ns);
        all_stand = false;
    }
    return all_stand;
}

bool hotspot_confirm(struct hotspot *jvm)
{
    bool all_stand = jvm->replaced.count == 0;
    if (jvm->flushing.quiet_epoch && monotonic_ns() > jvm->flushing.polled_ns + MIN_REUSE_NS)
        all_stand &= !flushing_poll(jvm);
    for (size_t first = 0; first < jvm->unconfirmed.count; first += CONFIRM_BATCH)
        all_stand &= confirm_blobs(jvm, jvm->unconfirmed.items + first,
                                   MIN(jvm->unconfirmed.count - first, (size_t)CONFIRM_BATCH));
    hot_code_settle(jvm, all_stand);
    array_for_each(blob, &jvm->replaced)
        blob_destroy(*blob);
    jvm->unconfirmed.count = jvm->replaced.count = 0;
    if (!all_stand)
        target_memory_refresh(jvm->memory);
    return all_stand;
}
