/*
 * A sample is unwound a little after it was taken. If its class was unloaded in between, another
 * method may lie at the same address, and no check of the memory alone can tell. So we watch the
 * JVM's count of unloaded classes, and give no name that a moved count puts in doubt.
 */
#include "collector/hotspot/jvm.h"
#include "common/clock.h"
#include "common/text.h"

#define UNLOADING_LASTS_NS NS_PER_S
#define LATELY_NS (250 * NS_PER_MS)
#define SEARCH_PERIOD_NS (100 * NS_PER_MS)

/* The layout of hsperfdata is a public format, and the same in every release. */
enum {
    PROLOGUE_FIRST_ENTRY = 24,
    PROLOGUE_ENTRY_COUNT = 28,
    ENTRY_LENGTH = 0,
    ENTRY_NAME = 4,
    ENTRY_DATA = 16,
    MAX_COUNTERS = 4096,
};

uint64_t jvm_find_counter(struct hotspot *jvm, const char *wanted)
{
    struct target_memory *memory = jvm->memory;
    uint64_t start = jvm_static(jvm, jvm->layout.perf_memory);
    uint64_t entry = start + target_read_uint(memory, start + PROLOGUE_FIRST_ENTRY, 4);
    uint64_t count = target_read_uint(memory, start + PROLOGUE_ENTRY_COUNT, 4);
    char name[64];
    for (uint64_t i = 0; i < MIN(count, (uint64_t)MAX_COUNTERS); i++) {
        if (target_read_string(memory, entry + target_read_uint(memory, entry + ENTRY_NAME, 4),
                               name, sizeof(name)) &&
            text_equals(name, wanted))
            return entry + target_read_uint(memory, entry + ENTRY_DATA, 4);
        entry += target_read_uint(memory, entry + ENTRY_LENGTH, 4);
    }
    return 0;
}

static bool has_moved(struct vm_counter *counter, uint32_t value)
{
    bool differs = counter->value != value;
    counter->value = value;
    return differs;
}

bool unloading_poll(struct hotspot *jvm)
{
    struct unloading *unloading = &jvm->unloading;
    /* Without the counter, any collection may have unloaded classes. */
    uint64_t address = unloading->unloaded.address;
    if (!address)
        address = jvm_static(jvm, jvm->layout.java_heap) + jvm->layout.heap_collections.place;
    uint32_t count;
    uint64_t previous_poll_ns = unloading->polled_ns;
    unloading->polled_ns = monotonic_ns();
    if (target_read_now(jvm->memory, address, &count, sizeof(count)) != sizeof(count) ||
        !has_moved(&unloading->unloaded, count))
        return false;
    unloading->epoch++;
    unloading->seen_ns = unloading->moved_ns = monotonic_ns();
    unloading->unreplaced_until_ns = MIN(unloading->seen_ns, previous_poll_ns + MIN_REUSE_NS);
    target_memory_refresh(jvm->memory);
    return true;
}

/*
 * Code that was in use lately may be what this round's samples ran in, unless it went with an
 * unloading that has been seen since.
 */
void unloading_note_freed_code(struct hotspot *jvm, uint64_t used_ns)
{
    if (used_ns > jvm->unloading.moved_ns && jvm->previous_round_ns < used_ns + LATELY_NS)
        jvm->unloading.seen_ns = monotonic_ns();
}

/*
 * A freed method stays readable until another takes its place, so a late sample can bring it back
 * into our cache. What takes its place comes with a new class, or with a redefinition, whose old
 * methods are freed at some later safepoint.
 */
static void watch_for_reuse(struct hotspot *jvm)
{
    struct unloading *unloading = &jvm->unloading;
    uint32_t loaded, safepoints, redefinitions = 0;
    const struct memory_range ranges[] = {
        {unloading->loaded.address, &loaded, sizeof(loaded)},
        {unloading->safepoints.address, &safepoints, sizeof(safepoints)},
        {unloading->redefinitions.address, &redefinitions, unloading->redefinitions_size},
    };
    size_t size = target_read_ranges(jvm->memory, ranges, COUNT_OF(ranges));
    if (size < 2 * sizeof(uint32_t))
        return;
    unloading->redefinitions.value |= redefinitions;
    unloading->is_never_redefined = size > 2 * sizeof(uint32_t) && !unloading->redefinitions.value;
    bool has_paused = has_moved(&unloading->safepoints, safepoints);
    unloading->pauses += has_paused;
    unloading->reuses += has_moved(&unloading->loaded, loaded) && unloading->unloaded.value > 0;
    unloading->reuses += has_paused && !unloading->is_never_redefined;
}

/* Older releases have only a flag. Both are set before the first old method is freed. */
static void find_redefinitions(struct hotspot *jvm)
{
    struct unloading *unloading = &jvm->unloading;
    uint64_t count = jvm_library_symbol(&jvm->library, "_ZN11JvmtiExport19_redefinition_countE");
    unloading->redefinitions.address =
        count ? count
              : jvm_library_symbol(&jvm->library, "_ZN11JvmtiExport22_has_redefined_a_classE");
    unloading->redefinitions_size =
        count ? sizeof(uint32_t) : unloading->redefinitions.address != 0;
}

static void find_counters(struct hotspot *jvm)
{
    struct unloading *unloading = &jvm->unloading;
    uint64_t now_ns = monotonic_ns();
    if (now_ns - unloading->counter_searched_ns < SEARCH_PERIOD_NS)
        return;
    unloading->counter_searched_ns = now_ns;
    unloading->loaded.address = jvm_find_counter(jvm, "java.cls.loadedClasses");
    unloading->safepoints.address = jvm_find_counter(jvm, "sun.rt.safepoints");
    if (unloading->loaded.address && unloading->safepoints.address)
        unloading->unloaded.address = jvm_find_counter(jvm, "java.cls.unloadedClasses");
    if (unloading->unloaded.address)
        find_redefinitions(jvm);
}

void hotspot_refresh(struct hotspot *jvm)
{
    struct unloading *unloading = &jvm->unloading;
    jvm->previous_round_ns = jvm->round_ns;
    jvm->round_ns = monotonic_ns();
    if (unloading->unloaded.address) {
        watch_for_reuse(jvm);
    } else {
        find_counters(jvm);
        /* A concurrent collector unloads at any time, so no name is trusted for long. */
        unloading->epoch += !jvm->memory->refusal;
    }
    unloading_poll(jvm);
    flushing_poll(jvm);
}

uint64_t hotspot_code_version(const struct hotspot *jvm)
{
    return jvm->unloading.epoch + jvm->unloading.reuses + jvm->unloading.pauses;
}

bool hotspot_is_unloading(const struct hotspot *jvm, uint64_t now_ns)
{
    return now_ns < jvm->unloading.seen_ns + UNLOADING_LASTS_NS;
}

uint64_t unloading_certain_from_ns(const struct hotspot *jvm)
{
    return MIN(jvm->unloading.seen_ns, monotonic_ns() - MIN_REUSE_NS);
}
