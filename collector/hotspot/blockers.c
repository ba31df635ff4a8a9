#include "collector/hotspot/blockers.h"

#include "collector/hotspot/heap.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"

#define LOCKS_PACKAGE "java.util.concurrent.locks."
/* So long must pass, for each thread that there is, before they are listed again. */
#define LISTING_PAUSE_NS (50 * NS_PER_US)
#define SHAPE_PAUSE_NS (100 * NS_PER_MS)

enum {
    /* From JDK 21 on: the owner has the object on its lock stack, and does not know of a monitor.
     */
    ANONYMOUS_OWNER = 1,
    LOCK_STACK_CAPACITY = 8,
    MAX_OWNER_SEARCH = 512,
};

struct java_thread {
    uint64_t address;
    uint64_t stack_start, stack_end;
    uint64_t owner_id; /* from JDK 24 on; a carrier's is that of its virtual thread */
};

struct blockers {
    struct hotspot *jvm;
    struct map threads; /* by tid */
    uint64_t next_listing_ns;
    uint64_t next_shape_ns;
    bool has_offsets;
    uint64_t park_blocker_offset, java_thread_offset, lock_owner_offset;
};

struct blockers *blockers_create(struct hotspot *jvm)
{
    struct blockers *blockers = NEW(struct blockers);
    blockers->jvm = jvm;
    return blockers;
}

void blockers_destroy(struct blockers *blockers)
{
    map_deinit_values(&blockers->threads);
    free(blockers);
}

static bool list_threads(struct blockers *blockers)
{
    struct hotspot *jvm = blockers->jvm;
    if (monotonic_ns() < blockers->next_listing_ns)
        return false;
    map_deinit_values(&blockers->threads);
    struct thread_addresses addresses = jvm_list_threads(jvm);
    array_for_each(address, &addresses) {
        uint64_t end = jvm_read(jvm, *address, jvm->layout.thread_stack_base);
        struct java_thread thread = {*address,
                                     end - jvm_read(jvm, *address, jvm->layout.thread_stack_size),
                                     end, jvm_read(jvm, *address, jvm->layout.thread_owner_id)};
        free(map_put(&blockers->threads, jvm_thread_tid(jvm, *address),
                     alloc_copy(&thread, sizeof(thread))));
    }
    blockers->next_listing_ns = monotonic_ns() + addresses.count * LISTING_PAUSE_NS;
    array_deinit(&addresses);
    return true;
}

static uint64_t find_thread(struct blockers *blockers, uint32_t tid)
{
    const struct java_thread *thread = map_get(&blockers->threads, tid);
    if (thread && jvm_thread_tid(blockers->jvm, thread->address) == tid)
        return thread->address;
    thread = list_threads(blockers) ? map_get(&blockers->threads, tid) : NULL;
    return thread ? thread->address : 0;
}

/* A JVM that is starting has not worked them out yet, and looking for symbols is slow. */
static bool find_offsets(struct blockers *blockers)
{
    struct hotspot *jvm = blockers->jvm;
    if (blockers->has_offsets || monotonic_ns() < blockers->next_shape_ns)
        return blockers->has_offsets;
    blockers->next_shape_ns = monotonic_ns() + SHAPE_PAUSE_NS;
    if (!heap_has_shape(jvm))
        return false;
    blockers->park_blocker_offset =
        heap_field_offset(jvm, "_ZN16java_lang_Thread20_park_blocker_offsetE", NULL);
    blockers->java_thread_offset =
        heap_field_offset(jvm, "_ZN16java_lang_Thread13_eetop_offsetE", NULL);
    /* It is the one field of AbstractOwnableSynchronizer, and so comes right after the header. */
    const struct heap_shape *shape = jvm->heap_shape;
    blockers->lock_owner_offset =
        shape->length_offset + (shape->compresses ? 0 : shape->length_offset % 8);
    blockers->has_offsets = true;
    return true;
}

static bool has_on_lock_stack(struct hotspot *jvm, uint64_t thread, uint64_t object)
{
    const struct vm_layout *layout = &jvm->layout;
    uint64_t stack = thread + layout->thread_lock_stack.place;
    uint64_t slot = stack + layout->lock_stack_base.place;
    uint64_t top = thread + jvm_read(jvm, stack, layout->lock_stack_top);
    for (int i = 0; i < LOCK_STACK_CAPACITY && slot < top; i++, slot += sizeof(slot))
        if (heap_wide_reference(jvm, slot) == object)
            return true;
    return false;
}

/* An owner is a thread, a place in its stack, or its id. */
static uint32_t match_owner(struct blockers *blockers, uint64_t owner, uint64_t object)
{
    struct hotspot *jvm = blockers->jvm;
    size_t searches = 0;
    map_for_each(entry, &blockers->threads) {
        const struct java_thread *thread = entry->value;
        bool matches =
            owner == ANONYMOUS_OWNER ? object && searches++ < MAX_OWNER_SEARCH &&
                                           has_on_lock_stack(jvm, thread->address, object)
            : jvm->layout.thread_owner_id.size
                ? owner == thread->owner_id &&
                      owner == jvm_read(jvm, thread->address, jvm->layout.thread_owner_id)
                : owner == thread->address ||
                      (owner >= thread->stack_start && owner < thread->stack_end);
        if (matches && jvm_thread_tid(jvm, thread->address) == entry->key)
            return (uint32_t)entry->key;
    }
    return 0;
}

static uint32_t find_monitor_holder(struct blockers *blockers, uint64_t monitor, uint64_t object)
{
    uint64_t owner = jvm_read(blockers->jvm, monitor, blockers->jvm->layout.monitor_owner);
    uint32_t tid = owner ? match_owner(blockers, owner, object) : 0;
    return owner && !tid && list_threads(blockers) ? match_owner(blockers, owner, object) : tid;
}

static uint32_t find_lock_holder(struct blockers *blockers, uint64_t lock)
{
    struct hotspot *jvm = blockers->jvm;
    uint64_t owner =
        blockers->java_thread_offset ? heap_reference(jvm, lock, blockers->lock_owner_offset) : 0;
    uint64_t thread =
        owner ? target_read_word(jvm->memory, owner + blockers->java_thread_offset) : 0;
    return thread ? jvm_thread_tid(jvm, thread) : 0;
}

/* The lock of a static synchronized method is a java.lang.Class, which is named `Foo.class`. */
static void name_class(struct hotspot *jvm, uint64_t object, char name[MAX_BLOCKER_NAME])
{
    const struct vm_layout *layout = &jvm->layout;
    AUTO_FREE char *own =
        jvm_read_symbol(jvm, jvm_read(jvm, heap_class_of(jvm, object), layout->class_name));
    AUTO_FREE char *mirrored = NULL;
    if (own && text_equals(own, "java/lang/Class")) {
        uint64_t class =
            target_read_word(jvm->memory, object + jvm_static(jvm, layout->mirror_class_offset));
        mirrored = jvm_read_symbol(jvm, jvm_read(jvm, class, layout->class_name));
    }
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (own)
        java_class_name(&text, mirrored ? mirrored : own);
    snprintf(name, MAX_BLOCKER_NAME, "%s%s", buffer_text(&text), mirrored ? ".class" : "");
}

static uint64_t monitor_object(struct hotspot *jvm, uint64_t monitor)
{
    /* From JDK 16 on it is held through a handle. */
    uint64_t slot = monitor + jvm->layout.monitor_object.place;
    return heap_wide_reference(jvm,
                               jvm->version >= 16 ? target_read_word(jvm->memory, slot) : slot);
}

static uint64_t find_object(struct blockers *blockers, uint64_t thread, uint64_t monitor)
{
    struct hotspot *jvm = blockers->jvm;
    if (!find_offsets(blockers))
        return 0;
    jvm->heap_shape->colours_seen = 0;
    if (monitor)
        return monitor_object(jvm, monitor);
    return blockers->park_blocker_offset
               ? heap_reference(jvm, heap_thread_object(jvm, thread), blockers->park_blocker_offset)
               : 0;
}

bool blockers_read(struct blockers *blockers, uint32_t tid, struct blocker *blocker)
{
    struct hotspot *jvm = blockers->jvm;
    const struct vm_layout *layout = &jvm->layout;
    *blocker = (struct blocker){0};
    target_memory_refresh(jvm->memory);
    uint64_t thread = find_thread(blockers, tid);
    if (!thread)
        return true;
    blocker->java_sp = jvm_read(jvm, thread + layout->thread_anchor.place, layout->anchor_sp);
    blocker->java_fp = jvm_read(jvm, thread + layout->thread_anchor.place, layout->anchor_fp);

    uint64_t pending = jvm_read(jvm, thread, layout->thread_pending_monitor);
    uint64_t monitor = pending ?: jvm_read(jvm, thread, layout->thread_waiting_monitor);
    bool was_collecting = heap_is_collecting(jvm);
    uint64_t object = find_object(blockers, thread, monitor);
    blocker->kind = pending   ? BLOCKER_MONITOR_ENTER
                    : monitor ? BLOCKER_MONITOR_WAIT
                    : object  ? BLOCKER_PARK
                              : BLOCKER_NONE;
    if (object)
        name_class(jvm, object, blocker->name);
    if (object && heap_saw_stale_reference(jvm))
        blocker->name[0] = '\0';
    if (pending)
        blocker->holder_tid = find_monitor_holder(blockers, pending, object);
    else if (!monitor && text_starts_with(blocker->name, LOCKS_PACKAGE "Reentrant"))
        blocker->holder_tid = find_lock_holder(blockers, object);
    if (!object)
        return true;
    if (!pending && heap_saw_stale_reference(jvm))
        blocker->holder_tid = 0;
    /* A whole collection may have passed meanwhile. */
    target_memory_refresh(jvm->memory);
    return !was_collecting && !heap_is_collecting(jvm) &&
           find_object(blockers, thread, monitor) == object;
}
