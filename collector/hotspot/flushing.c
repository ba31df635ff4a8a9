/*
 * Checking that each compiled method on a stack is still there takes much of our time. In JDK 21 to
 * 25 only a collection frees one, after it has moved the code cache's cycle on; and G1, Serial and
 * Parallel do both in one pause. With those, a method stays for as long as the cycle does.
 */
#include "collector/hotspot/jvm.h"
#include "common/clock.h"

enum {
    FIRST_KNOWN_VERSION = 21,
    LAST_KNOWN_VERSION = 25,
    SAMPLES_BEFORE_SEARCH = 100,
};

static bool frees_only_in_pauses(struct hotspot *jvm)
{
    static const char *const collectors[] = {"UseG1GC", "UseSerialGC", "UseParallelGC"};
    if (jvm->version < FIRST_KNOWN_VERSION || jvm->version > LAST_KNOWN_VERSION)
        return false;
    for (size_t i = 0; i < COUNT_OF(collectors); i++)
        if (hotspot_flag(jvm, collectors[i], NULL) == FLAG_ON)
            return true;
    return false;
}

static void find_counters(struct hotspot *jvm)
{
    struct flushing *flushing = &jvm->flushing;
    flushing->has_searched = true;
    if (!frees_only_in_pauses(jvm))
        return;
    flushing->cycle_address = jvm_library_symbol(&jvm->library, "_ZN9CodeCache16_unloading_cycleE");
    flushing->marking_address = jvm_library_symbol(&jvm->library, "_ZN9CodeCache9_gc_epochE");
    flushing->pause_address =
        jvm_library_symbol(&jvm->library, "_ZN20SafepointSynchronize18_safepoint_counterE");
}

bool flushing_poll(struct hotspot *jvm)
{
    struct flushing *flushing = &jvm->flushing;
    /* Looking symbols up is not worth it to a program that has hardly begun. */
    if (!flushing->has_searched && jvm->compiled_samples >= SAMPLES_BEFORE_SEARCH)
        find_counters(jvm);
    if (!flushing->cycle_address || !flushing->marking_address || !flushing->pause_address)
        return false;
    /* The cycle has only three values, so the count of markings goes with it. Pauses come last. */
    uint8_t cycle;
    uint64_t markings, pauses;
    const struct memory_range ranges[] = {
        {flushing->cycle_address, &cycle, sizeof(cycle)},
        {flushing->marking_address, &markings, sizeof(markings)},
        {flushing->pause_address, &pauses, sizeof(pauses)},
    };
    flushing->polled_ns = monotonic_ns();
    if (target_read_ranges(jvm->memory, ranges, COUNT_OF(ranges)) !=
        sizeof(cycle) + sizeof(markings) + sizeof(pauses)) {
        flushing->quiet_epoch = 0;
        return false;
    }
    bool has_moved = cycle != flushing->cycle || markings != flushing->markings;
    bool was_quiet = flushing->quiet_epoch, is_in_pause = pauses % 2;
    flushing->cycle = cycle;
    flushing->markings = markings;
    if (has_moved || !was_quiet) {
        target_memory_refresh(jvm->memory);
        flushing->quiet_epoch = is_in_pause ? 0 : jvm->memory->epoch;
    }
    return has_moved && was_quiet;
}
