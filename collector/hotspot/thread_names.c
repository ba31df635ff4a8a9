/*
 * Reads each java.lang.Thread's name from the Java heap. The kernel keeps 15 bytes of it, and no
 * JVMTI event tells of a rename. The offsets of Java fields are not in the exported tables, so
 * this needs libjvm's symbol table, which the usual builds keep.
 */
#include "collector/hotspot/jvm.h"
#include "common/cleanup.h"
#include "common/text.h"

enum {
    MAX_THREADS = 1 << 18,
    MAX_NAME_BYTES = 1 << 14,
    CODER_UTF16 = 1
};

struct heap_shape {
    uint64_t name_offset;
    uint64_t value_offset;
    uint64_t coder_offset; /* 0 in JDK 8, whose strings are all UTF-16 */
    uint64_t length_offset;
    uint64_t data_offset;
    uint64_t bad_colours_address; /* with ZGC */
    uint64_t colours_seen;        /* in the references to the name in hand */
    bool relocates_lazily;
    bool compresses;
    bool colours_low_bits;
};

static uint64_t read_offset(struct hotspot *jvm, const char *symbol, const char *older_symbol)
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
        .name_offset = read_offset(jvm, "_ZN16java_lang_Thread12_name_offsetE", NULL),
        .value_offset = read_offset(jvm, "_ZN16java_lang_String13_value_offsetE",
                                    "_ZN16java_lang_String12value_offsetE"),
    };
    if (!shape.name_offset || !shape.value_offset)
        return NULL;
    shape.coder_offset = read_offset(jvm, "_ZN16java_lang_String13_coder_offsetE",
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
    bool has_wide_class = hotspot_flag(jvm, "UseCompressedClassPointers", NULL) == FLAG_OFF;
    shape.length_offset = is_on(jvm, "UseCompactObjectHeaders") ? 8 : has_wide_class ? 16 : 12;
    /* Until JDK 23 the elements start at a whole word. */
    shape.data_offset = shape.length_offset + (has_wide_class && jvm->version < 23 ? 8 : 4);
    return alloc_copy(&shape, sizeof(shape));
}

/* Generational ZGC shifts an address left, to just above the one of bits 12 to 15 that is set. */
static uint64_t read_wide_reference(struct hotspot *jvm, uint64_t slot)
{
    uint64_t reference = target_read_word(jvm->memory, slot), remap_bits = reference & 0xf000;
    jvm->heap_shape->colours_seen |= reference;
    if (!jvm->heap_shape->colours_low_bits)
        return reference;
    return remap_bits ? reference >> (64 - __builtin_clzll(remap_bits)) : 0;
}

static uint64_t read_reference(struct hotspot *jvm, uint64_t object, uint64_t offset)
{
    if (!object)
        return 0;
    if (!jvm->heap_shape->compresses)
        return read_wide_reference(jvm, object + offset);
    uint64_t narrow = target_read_uint(jvm->memory, object + offset, sizeof(uint32_t));
    return narrow ? jvm_static(jvm, jvm->layout.oop_base) +
                        (narrow << (jvm_static(jvm, jvm->layout.oop_shift) & 7))
                  : 0;
}

static void append_modified_utf8(struct buffer *out, uint16_t unit)
{
    if (unit > 0 && unit < 0x80) {
        buffer_append_byte(out, unit);
        return;
    }
    if (unit >= 0x800)
        buffer_append_byte(out, 0xe0 | unit >> 12);
    buffer_append_byte(out, unit >= 0x800 ? 0x80 | (unit >> 6 & 0x3f) : 0xc0 | unit >> 6);
    buffer_append_byte(out, 0x80 | (unit & 0x3f));
}

static char *read_name(struct hotspot *jvm, uint64_t thread)
{
    const struct heap_shape *shape = jvm->heap_shape;
    uint64_t slot = thread + jvm->layout.thread_object.place;
    uint64_t object = read_wide_reference(
        jvm, jvm->layout.oop_handle.size ? target_read_word(jvm->memory, slot) : slot);
    uint64_t string = read_reference(jvm, object, shape->name_offset);
    uint64_t array = read_reference(jvm, string, shape->value_offset);
    uint64_t coder = shape->coder_offset
                         ? target_read_uint(jvm->memory, string + shape->coder_offset, 1)
                         : CODER_UTF16;
    size_t size = target_read_uint(jvm->memory, array + shape->length_offset, sizeof(int32_t))
                  << !shape->coder_offset;
    uint8_t bytes[MAX_NAME_BYTES];
    if (!array || coder > CODER_UTF16 || size == 0 || size > sizeof(bytes) ||
        !target_read(jvm->memory, array + shape->data_offset, bytes, size))
        return NULL;
    struct buffer name = {0};
    for (struct cursor in = cursor_over(bytes, size); cursor_left(&in);)
        append_modified_utf8(&name, cursor_uint(&in, 1 + coder));
    return buffer_take_text(&name);
}

static uint32_t read_tid(struct hotspot *jvm, uint64_t thread)
{
    return jvm_read(jvm, jvm_read(jvm, thread, jvm->layout.thread_os), jvm->layout.os_thread_id);
}

/* In a pause, a reference may lead to where its object will be, and where another still is. */
static char *read_name_afresh(struct hotspot *jvm, uint64_t thread)
{
    target_memory_refresh(jvm->memory);
    uint64_t heap = jvm_static(jvm, jvm->layout.java_heap);
    return jvm_read(jvm, heap, jvm->layout.heap_is_collecting) ? NULL : read_name(jvm, thread);
}

/* ZGC mends a reference when it is next used. Until then it may lead to a page that is reused. */
static bool saw_stale_reference(struct hotspot *jvm)
{
    const struct heap_shape *shape = jvm->heap_shape;
    uint64_t bad_colours;
    return shape->relocates_lazily &&
           (target_read_now(jvm->memory, shape->bad_colours_address, &bad_colours,
                            sizeof(bad_colours)) != sizeof(bad_colours) ||
            shape->colours_seen & bad_colours);
}

static void visit_thread(struct hotspot *jvm, uint64_t thread,
                         const struct thread_name_visitor *visitor)
{
    uint32_t tid = read_tid(jvm, thread);
    if (!tid || !visitor->wants(visitor->context, tid))
        return;
    jvm->heap_shape->colours_seen = 0;
    /* While we read, a collection may begin, or the thread end and another take its memory. */
    AUTO_FREE char *name = read_name_afresh(jvm, thread);
    AUTO_FREE char *again = name ? read_name_afresh(jvm, thread) : NULL;
    if (again && text_equals(name, again) && read_tid(jvm, thread) == tid)
        visitor->found(visitor->context, tid, name, saw_stale_reference(jvm));
}

void hotspot_read_thread_names(struct hotspot *jvm, const struct thread_name_visitor *visitor)
{
    const struct vm_layout *layout = &jvm->layout;
    if (!jvm->heap_shape && !(jvm->heap_shape = read_shape(jvm)))
        return;
    uint64_t thread = jvm_static(jvm, layout->first_thread);
    for (size_t i = 0; thread && i < MAX_THREADS;
         i++, thread = jvm_read(jvm, thread, layout->thread_next))
        visit_thread(jvm, thread, visitor);
    if (layout->first_thread.size)
        return;

    uint64_t list = jvm_static(jvm, layout->thread_list);
    size_t count = MIN(jvm_read(jvm, list, layout->threads_length), (uint64_t)MAX_THREADS);
    AUTO_FREE uint64_t *threads = alloc_resize(NULL, count, sizeof(*threads));
    if (target_read(jvm->memory, jvm_read(jvm, list, layout->threads_data), threads,
                    count * sizeof(*threads)))
        for (size_t i = 0; i < count; i++)
            visit_thread(jvm, threads[i], visitor);
}
