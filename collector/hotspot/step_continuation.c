/*
 * A virtual thread that resumes gets only its top frames back from the heap. The lowest of them
 * returns to a barrier, which thaws the next. Just below lies the frame of
 * Continuation.enterSpecial, whose caller is always Continuation.run.
 */
#include "collector/hotspot/method.h"
#include "collector/hotspot/step.h"
#include "common/text.h"

enum {
    FIRST_WITH_CONTINUATIONS = 19,
    MAX_SEARCHED_WORDS = 4096
};

bool is_continuation_stub(struct hotspot *jvm, struct site *site)
{
    if (jvm->version < FIRST_WITH_CONTINUATIONS || site->blob->kind != BLOB_STUB)
        return false;
    const char *name = site_stub_name(jvm, site)->name;
    return text_starts_with(name, "Cont ") || text_starts_with(name, "cont_");
}

static bool is_in_run(struct hotspot *jvm, struct walk *walk, const struct registers *caller)
{
    uint64_t pc = caller->value[REGISTER_PC];
    struct site *site = hotspot_contains(jvm, pc) ? site_find(jvm, pc, false) : NULL;
    if (!site || !caller_is_sane(jvm, walk, caller))
        return false;
    const struct code_name *name = NULL;
    if (site->blob->kind == BLOB_INTERPRETER) {
        const struct method *method =
            interpreter_frame_method(jvm, walk, caller->value[REGISTER_FP]);
        name = method ? method->name : NULL;
    } else if (site->has_own_desc) {
        size_t count = walk->out->frames.count;
        uint32_t flags = 0;
        site_add_frames(jvm, site, walk->time_ns, walk->out, &flags);
        name = walk->out->frames.items[count].name;
        walk->out->frames.count = count;
    }
    return name && text_equals(name->name, "jdk.internal.vm.Continuation.run");
}

enum unwind_step step_to_carrier(struct hotspot *jvm, struct walk *walk)
{
    static const struct java_method_spelling enter_special = {
        "jdk/internal/vm/Continuation", "enterSpecial", "(Ljdk/internal/vm/Continuation;ZZ)V",
        "Continuation.java"};
    walk->flags |= SAMPLE_BIT(SAMPLE_HEAP_FRAMES);
    frame_list_add(walk->out, (struct frame){.name = jvm->names->heap_frames});

    struct registers caller;
    for (uint64_t words = 2; words < MAX_SEARCHED_WORDS; words++) {
        if (!walk_caller_at(walk, walk_sp(walk) + words * sizeof(words), &caller))
            return UNWIND_PAST_STACK;
        if (is_in_run(jvm, walk, &caller)) {
            frame_list_add(walk->out,
                           (struct frame){.name = name_pool_get_java(jvm->names, &enter_special),
                                          .tier = TIER_NATIVE_WRAPPER});
            return step_to(walk, &caller);
        }
    }
    return UNWIND_FAILED;
}
