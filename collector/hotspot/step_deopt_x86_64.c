/* Frames that have been deoptimised, or are being just now. */
#include "collector/hotspot/step.h"

enum {
    WORD = 8,
    MAX_UNFILLED_FRAMES = 32,
    MAX_COMPILED_FRAME_SIZE = 1024
};

bool is_deopt_handler(const struct site *site)
{
    const uint64_t *handlers = site->blob->compiled.deopt_handlers;
    return site->pc == handlers[0] || site->pc == handlers[1];
}

struct site *deopt_original_site(struct hotspot *jvm, const struct walk *walk, struct site *site,
                                 uint64_t sp)
{
    uint64_t pc;
    if (!is_deopt_handler(site) ||
        !stack_copy_read(&walk->stack, sp + site->blob->compiled.original_pc_offset, &pc) ||
        pc < site->blob->code_start || pc >= site->blob->end)
        return site;
    struct site *original = site_find(jvm, pc, false);
    return original && original->has_own_desc ? original : site;
}

static struct site *site_at(struct hotspot *jvm, uint64_t pc)
{
    return hotspot_contains(jvm, pc) ? site_find(jvm, pc, false) : NULL;
}

/* The site in `slot`, if a frame that ended at `sender_sp` went from there into the deoptimiser. */
static struct site *trapped_site(struct hotspot *jvm, const struct walk *walk, uint64_t slot,
                                 uint64_t sender_sp, const struct code_name *deoptimiser)
{
    uint64_t pc;
    struct site *site = stack_copy_read(&walk->stack, slot, &pc) ? site_at(jvm, pc) : NULL;
    if (!site || site->blob->kind != BLOB_METHOD ||
        slot + WORD + site->blob->frame_size != sender_sp)
        return NULL;
    const struct site *target = site_at(jvm, site->call_target);
    if (!is_deopt_handler(site) && !(target && target->blob->name == deoptimiser))
        return NULL;
    site = deopt_original_site(jvm, walk, site, slot + WORD);
    return site->has_own_desc ? site : NULL;
}

/*
 * The new frames lie over the compiled one, but little is written to them until they are filled
 * in, so its return address is mostly still there. An earlier deoptimisation may have left one
 * too: with two candidates we take neither.
 */
bool step_over_unfilled_frames(struct hotspot *jvm, struct walk *walk)
{
    size_t count = walk->out->frames.count;
    const struct frame *callee = count ? &walk->out->frames.items[count - 1] : NULL;
    if (!callee || callee->kind != FRAME_NAMED || callee->name->kind != KIND_STUB)
        return false;

    struct walk outer = *walk;
    struct registers caller;
    for (int i = 0; i < MAX_UNFILLED_FRAMES && walk_caller_by_fp(&outer, &caller); i++) {
        uint64_t *sender_sp = &caller.value[REGISTER_SP];
        if (!stack_copy_read(&walk->stack, outer.registers.value[REGISTER_FP] - WORD, sender_sp))
            return false;
        struct site *found = NULL;
        for (uint64_t size = 2 * WORD; size <= MAX_COMPILED_FRAME_SIZE; size += 2 * WORD) {
            struct site *site =
                trapped_site(jvm, walk, *sender_sp - size - WORD, *sender_sp, callee->name);
            if (site && found)
                return false;
            found = site ? site : found;
        }
        if (found) {
            if (!caller_is_sane(jvm, walk, &caller))
                return false;
            site_add_frames(jvm, found, walk->time_ns, walk->out, &walk->flags);
            walk->flags |= SAMPLE_BIT(SAMPLE_SCANNED);
            walk->registers = caller;
            return true;
        }
        /* Only the frames of inlined methods return to where a deoptimised one goes on. */
        if (!interpreter_resumes_at(jvm, caller.value[REGISTER_PC]))
            return false;
        outer.registers = caller;
    }
    return false;
}
