#include "collector/hotspot/step.h"

#include "common/clock.h"

/* Code that we first see this long after a sample may have taken the place of what ran. */
#define LATE_NS (250 * NS_PER_MS)

static struct site *return_site(struct hotspot *jvm, uint64_t address)
{
    struct site *site = hotspot_contains(jvm, address) ? site_find(jvm, address, false) : NULL;
    if (!site || site->follows_call)
        return site;
    switch (site->blob->kind) {
    case BLOB_METHOD:
        return site->has_own_desc || is_deopt_handler(site) ? site : NULL;
    case BLOB_INTERPRETER:
        return interpreter_returns_to(jvm, site) ? site : NULL;
    default:
        return is_continuation_stub(jvm, site) ? site : NULL;
    }
}

bool hotspot_is_return_address(struct hotspot *jvm, uint64_t address)
{
    return return_site(jvm, address);
}

bool caller_is_sane(struct hotspot *jvm, const struct walk *walk, const struct registers *caller)
{
    const struct site *site = return_site(jvm, caller->value[REGISTER_PC]);
    if (!site)
        return false;
    if (site->blob->kind == BLOB_INTERPRETER)
        return interpreter_frame_is_sane(jvm, walk, caller);
    uint64_t sp = caller->value[REGISTER_SP], next;
    if (sp < walk_sp(walk))
        return false;
    return !site->has_own_desc ||
           !stack_copy_read(&walk->stack, sp + site->blob->frame_size - sizeof(next), &next) ||
           return_site(jvm, next);
}

static enum unwind_step step_method(struct hotspot *jvm, struct walk *walk, struct site *site)
{
    if (site->blob->first_seen_ns > walk->time_ns + LATE_NS)
        walk->flags |= SAMPLE_BIT(SAMPLE_UNWOUND_LATE);
    bool is_leaf = site->interrupted && walk->out->frames.count == 0;
    enum unwind_step outcome =
        step_compiled(jvm, walk, deopt_original_site(jvm, walk, site, walk_sp(walk)));
    if (is_leaf && walk->out->frames.count)
        hot_code_note_leaf(jvm, site->blob, walk->time_ns, walk->out);
    return outcome;
}

enum unwind_step hotspot_step(struct hotspot *jvm, struct walk *walk)
{
    struct site *site = site_find(jvm, walk_pc(walk), walk->registers.interrupted);
    if (!site)
        return UNWIND_NO_RULE;
    /* A class that has just gone still names the samples from before, but no later ones. */
    walk->is_unrepeatable |= hotspot_is_unloading(jvm, walk->time_ns);
    switch (site->blob->kind) {
    case BLOB_METHOD:
        return step_method(jvm, walk, site);
    case BLOB_INTERPRETER:
        return step_interpreted(jvm, walk, site);
    default:
        return step_stub(jvm, walk, site);
    }
}
