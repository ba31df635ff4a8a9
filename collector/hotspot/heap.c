#include "collector/hotspot/heap.h"

enum {
    MAX_THREADS = 1 << 18,
    CLASS_OFFSET = 8,
    COMPACT_CLASS_SHIFT = 42, /* in the mark word */
};

uint64_t heap_field_offset(struct hotspot *jvm, const char *symbol, const char *older_symbol)
{
    uint64_t address = jvm_library_symbol(&jvm->library, symbol);
    if (!address && older_symbol)
        address = jvm_library_symbol(&jvm->library, older_symbol);
    return target_read_uint(jvm->memory, address, sizeof(int32_t));
}

static bool is_on(struct hotspot *jvm, const char *flag)
{
    return hotspot_flag(jvm, flag, NULL) == FLAG_ON;
}

static struct heap_shape *read_shape(struct hotspot *jvm)
{
    struct heap_shape shape = {
        .name_offset = heap_field_offset(jvm, "_ZN16java_lang_Thread12_name_offsetE", NULL),
        .value_offset = heap_field_offset(jvm, "_ZN16java_lang_String13_value_offsetE",
                                          "_ZN16java_lang_String12value_offsetE"),
    };
    if (!shape.name_offset || !shape.value_offset)
        return NULL;
    shape.coder_offset = heap_field_offset(jvm, "_ZN16java_lang_String13_coder_offsetE",
                                           "_ZN16java_lang_String12coder_offsetE");
    shape.compresses = is_on(jvm, "UseCompressedOops");
    shape.relocates_lazily = is_on(jvm, "UseZGC");
    shape.colours_low_bits = shape.relocates_lazily && jvm->version >= 21 &&
                             hotspot_flag(jvm, "ZGenerational", NULL) != FLAG_OFF;
    if (shape.relocates_lazily)
        shape.bad_colours_address =
            jvm_library_symbol(&jvm->library, shape.colours_low_bits ? "ZPointerLoadBadMask"
                                              : jvm->version >= 21   ? "XAddressBadMask"
                                                                     : "ZAddressBadMask");
    shape.has_compact_header = is_on(jvm, "UseCompactObjectHeaders");
    shape.has_wide_class = hotspot_flag(jvm, "UseCompressedClassPointers", NULL) == FLAG_OFF;
    shape.length_offset = shape.has_compact_header ? 8 : shape.has_wide_class ? 16 : 12;
    /* Until JDK 23 the elements start at a whole word. */
    shape.data_offset = shape.length_offset + (shape.has_wide_class && jvm->version < 23 ? 8 : 4);
    return alloc_copy(&shape, sizeof(shape));
}

bool heap_has_shape(struct hotspot *jvm)
{
    return jvm->heap_shape || (jvm->heap_shape = read_shape(jvm));
}

/* Generational ZGC shifts an address left, to just above the one of bits 12 to 15 that is set. */
uint64_t heap_wide_reference(struct hotspot *jvm, uint64_t slot)
{
    uint64_t reference = target_read_word(jvm->memory, slot), remap_bits = reference & 0xf000;
    jvm->heap_shape->colours_seen |= reference;
    if (!jvm->heap_shape->colours_low_bits)
        return reference;
    return remap_bits ? reference >> (64 - __builtin_clzll(remap_bits)) : 0;
}

uint64_t heap_reference(struct hotspot *jvm, uint64_t object, uint64_t offset)
{
    if (!object)
        return 0;
    if (!jvm->heap_shape->compresses)
        return heap_wide_reference(jvm, object + offset);
    uint64_t narrow = target_read_uint(jvm->memory, object + offset, sizeof(uint32_t));
    return narrow ? jvm_static(jvm, jvm->layout.oop_base) +
                        (narrow << (jvm_static(jvm, jvm->layout.oop_shift) & 7))
                  : 0;
}

uint64_t heap_class_of(struct hotspot *jvm, uint64_t object)
{
    if (jvm->heap_shape->has_wide_class)
        return target_read_word(jvm->memory, object + CLASS_OFFSET);
    uint64_t narrow = jvm->heap_shape->has_compact_header
                          ? target_read_word(jvm->memory, object) >> COMPACT_CLASS_SHIFT
                          : target_read_uint(jvm->memory, object + CLASS_OFFSET, sizeof(uint32_t));
    return narrow ? jvm_static(jvm, jvm->layout.class_base) +
                        (narrow << (jvm_static(jvm, jvm->layout.class_shift) & 15))
                  : 0;
}

uint64_t heap_thread_object(struct hotspot *jvm, uint64_t thread)
{
    uint64_t slot = thread + jvm->layout.thread_object.place;
    return heap_wide_reference(
        jvm, jvm->layout.oop_handle.size ? target_read_word(jvm->memory, slot) : slot);
}

bool heap_is_collecting(struct hotspot *jvm)
{
    return jvm_read(jvm, jvm_static(jvm, jvm->layout.java_heap), jvm->layout.heap_is_collecting);
}

/* ZGC mends a reference when it is next used. Until then it may lead to a page that is reused. */
bool heap_saw_stale_reference(struct hotspot *jvm)
{
    const struct heap_shape *shape = jvm->heap_shape;
    uint64_t bad_colours;
    return shape->relocates_lazily &&
           (target_read_now(jvm->memory, shape->bad_colours_address, &bad_colours,
                            sizeof(bad_colours)) != sizeof(bad_colours) ||
            shape->colours_seen & bad_colours);
}

struct thread_addresses jvm_list_threads(struct hotspot *jvm)
{
    const struct vm_layout *layout = &jvm->layout;
    struct thread_addresses threads = {0};
    for (uint64_t thread = jvm_static(jvm, layout->first_thread);
         thread && threads.count < MAX_THREADS; thread = jvm_read(jvm, thread, layout->thread_next))
        array_push(&threads, thread);
    if (layout->first_thread.size)
        return threads;

    uint64_t list = jvm_static(jvm, layout->thread_list);
    size_t count = MIN(jvm_read(jvm, list, layout->threads_length), (uint64_t)MAX_THREADS);
    array_reserve(&threads, count);
    if (target_read(jvm->memory, jvm_read(jvm, list, layout->threads_data), threads.items,
                    count * sizeof(*threads.items)))
        threads.count = count;
    return threads;
}

uint32_t jvm_thread_tid(struct hotspot *jvm, uint64_t thread)
{
    return jvm_read(jvm, jvm_read(jvm, thread, jvm->layout.thread_os), jvm->layout.os_thread_id);
}
