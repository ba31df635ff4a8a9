/*
 * Reads each java.lang.Thread's name from the Java heap. The kernel keeps 15 bytes of it, and no
 * JVMTI event tells of a rename.
 */
#include "collector/hotspot/heap.h"
#include "common/cleanup.h"
#include "common/modified_utf8.h"
#include "common/text.h"

enum {
    MAX_NAME_BYTES = 1 << 14,
    CODER_UTF16 = 1
};

static char *read_name(struct hotspot *jvm, uint64_t thread)
{
    const struct heap_shape *shape = jvm->heap_shape;
    uint64_t string = heap_reference(jvm, heap_thread_object(jvm, thread), shape->name_offset);
    uint64_t array = heap_reference(jvm, string, shape->value_offset);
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

/* In a pause, a reference may lead to where its object will be, and where another still is. */
static char *read_name_afresh(struct hotspot *jvm, uint64_t thread)
{
    target_memory_refresh(jvm->memory);
    return heap_is_collecting(jvm) ? NULL : read_name(jvm, thread);
}

static void visit_thread(struct hotspot *jvm, uint64_t thread, uint32_t tid,
                         const struct thread_name_visitor *visitor)
{
    if (!tid || !visitor->wants(visitor->context, tid))
        return;
    jvm->heap_shape->colours_seen = 0;
    /* While we read, a collection may begin, or the thread end and another take its memory. */
    AUTO_FREE char *name = read_name_afresh(jvm, thread);
    if (!name || visitor->knows(visitor->context, tid, name))
        return;
    AUTO_FREE char *again = read_name_afresh(jvm, thread);
    if (again && text_equals(name, again) && jvm_thread_tid(jvm, thread) == tid)
        visitor->found(visitor->context, tid, name, heap_saw_stale_reference(jvm));
}

static void read_tids(struct hotspot *jvm, const uint64_t *threads, size_t count, uint32_t *tids)
{
    const struct vm_layout *layout = &jvm->layout;
    uint64_t places[MAX_PREFETCHED] = {0};
    for (size_t i = 0; i < count; i++)
        places[i] = threads[i] + layout->thread_os.place;
    target_prefetch(jvm->memory, places, count);
    for (size_t i = 0; i < count; i++)
        places[i] = jvm_read(jvm, threads[i], layout->thread_os) + layout->os_thread_id.place;
    target_prefetch(jvm->memory, places, count);
    for (size_t i = 0; i < count; i++)
        tids[i] = jvm_thread_tid(jvm, threads[i]);
}

void hotspot_read_thread_names(struct hotspot *jvm, const struct thread_name_visitor *visitor)
{
    if (!heap_has_shape(jvm))
        return;
    struct thread_addresses threads = jvm_list_threads(jvm);
    for (size_t first = 0; first < threads.count; first += MAX_PREFETCHED) {
        size_t count = MIN(threads.count - first, (size_t)MAX_PREFETCHED);
        uint32_t tids[MAX_PREFETCHED];
        read_tids(jvm, threads.items + first, count, tids);
        for (size_t i = 0; i < count; i++)
            visit_thread(jvm, threads.items[first + i], tids[i], visitor);
    }
    array_deinit(&threads);
}
