/* Steps over a frame of a JIT-compiled method. */
#include "collector/hotspot/step.h"

enum {
    MAX_PROLOGUE_INSTRUCTIONS = 256,
    /* How far to look for the next move of the stack pointer: past an epilogue's return poll, or
     * past all that a collector's barrier does between saving registers and restoring them. */
    NEAR_INSTRUCTIONS = 5,
    FAR_INSTRUCTIONS = 200,
    MAX_INSTRUCTIONS = 600,
    MAX_SEARCHED_INSTRUCTIONS = 2000,
    MAX_EXTRA_WORDS = 8,
};

static bool returns_from(struct hotspot *jvm, const struct walk *walk,
                         const struct machine *machine, const struct instruction *exit,
                         struct registers *caller)
{
    return (exit->operation == OP_RETURN || exit->operation == OP_JUMP) &&
           machine_return(machine, caller) && caller_is_sane(jvm, walk, caller);
}

static bool caller_from_prologue(struct hotspot *jvm, const struct walk *walk, struct blob *blob,
                                 struct registers *caller)
{
    /* The entry itself may since have been patched into a jump. */
    if (walk_pc(walk) <= blob->compiled.verified_entry)
        return walk_caller_in_slot(walk, walk_sp(walk), caller) &&
               caller_is_sane(jvm, walk, caller);

    struct code_view code = blob_view(walk, blob);
    struct machine machine;
    machine_init(&machine, &walk->registers, &walk->stack);
    uint64_t *value = machine.registers.value;
    if (!machine_run_to(&machine, &code, blob->compiled.frame_complete,
                        MAX_PROLOGUE_INSTRUCTIONS)) {
        struct instruction exit = code_view_decode(&code, value[REGISTER_PC]);
        return returns_from(jvm, walk, &machine, &exit, caller);
    }
    /* Take the finished frame down again, as its epilogue will. */
    value[REGISTER_SP] += blob->frame_size - 2 * sizeof(uint64_t);
    machine_execute(&machine, &code,
                    &(struct instruction){.operation = OP_POP, .target = REGISTER_FP});
    return machine_return(&machine, caller) && caller_is_sane(jvm, walk, caller);
}

struct outlook {
    bool returns;
    bool is_always_so; /* the code alone decided it */
    uint64_t frame_sp;
};

static bool may_move_sp_by_data(const struct instruction *instruction)
{
    enum operation operation = instruction->operation;
    return operation == OP_LEAVE || (instruction->target == REGISTER_SP && operation != OP_STORE &&
                                     (operation != OP_SET || instruction->source != REGISTER_SP));
}

/*
 * Runs ahead while the stack pointer keeps moving. That either returns, which gives `caller`, or
 * pops what was pushed on top of the frame, which gives the frame's own stack pointer.
 */
static struct outlook look_ahead(struct hotspot *jvm, const struct walk *walk, struct blob *blob,
                                 unsigned reach, struct registers *caller)
{
    struct code_view code = blob_view(walk, blob);
    struct machine machine;
    machine_init(&machine, &walk->registers, &walk->stack);
    struct outlook outlook = {.is_always_so = true, .frame_sp = walk_sp(walk)};
    for (unsigned count = 0, left = reach; left-- > 0 && count < MAX_INSTRUCTIONS; count++) {
        uint64_t sp = machine.registers.value[REGISTER_SP];
        struct instruction next = code_view_decode(&code, machine.registers.value[REGISTER_PC]);
        if (!machine_execute(&machine, &code, &next)) {
            outlook.returns = returns_from(jvm, walk, &machine, &next, caller);
            outlook.is_always_so &= outlook.returns;
            break;
        }
        if (!register_is_known(&machine.registers, REGISTER_SP))
            return (struct outlook){.frame_sp = outlook.frame_sp};
        outlook.is_always_so &= !may_move_sp_by_data(&next);
        /* Only the checks in an epilogue compare the stack pointer. */
        if (machine.registers.value[REGISTER_SP] != sp ||
            (next.operation == OP_COMPARE && next.source == REGISTER_SP)) {
            outlook.frame_sp = MAX(outlook.frame_sp, machine.registers.value[REGISTER_SP]);
            left = FAR_INSTRUCTIONS;
        }
    }
    return outlook;
}

struct return_search {
    struct hotspot *jvm;
    const struct walk *walk;
    struct registers *caller;
};

static bool try_return(void *context, const struct machine *machine, const struct instruction *exit)
{
    const struct return_search *search = context;
    return exit->operation == OP_RETURN &&
           returns_from(search->jvm, search->walk, machine, exit, search->caller);
}

/* String intrinsics keep data on top of the frame, through loops that the straight way never
 * leaves. */
static bool caller_by_any_path(struct hotspot *jvm, const struct walk *walk, struct blob *blob,
                               struct registers *caller)
{
    struct code_view code = blob_view(walk, blob);
    struct machine machine;
    machine_init(&machine, &walk->registers, &walk->stack);
    return machine_search_exit(&machine, &code, MAX_SEARCHED_INSTRUCTIONS, try_return,
                               &(struct return_search){jvm, walk, caller});
}

static bool caller_above(struct hotspot *jvm, const struct walk *walk, const struct blob *blob,
                         uint64_t frame_sp, struct registers *caller)
{
    return walk_caller_at(walk, frame_sp + blob->frame_size, caller) &&
           caller_is_sane(jvm, walk, caller);
}

static bool caller_from_body(struct hotspot *jvm, const struct walk *walk, struct site *site,
                             struct registers *caller)
{
    struct blob *blob = site->blob;
    if (!site->interrupted && walk_sp(walk) + blob->frame_size > stack_copy_end(&walk->stack))
        return false;
    if ((site->has_own_desc || site->frame_is_steady) &&
        caller_above(jvm, walk, blob, walk_sp(walk), caller))
        return true;

    /* Registers are saved around calls of the runtime, from out-of-line code with no descriptors.
     */
    bool may_hold_registers = !site->interrupted || !desc_from(blob, site->pc + 1);
    for (unsigned reach = may_hold_registers ? FAR_INSTRUCTIONS : NEAR_INSTRUCTIONS;;
         reach = FAR_INSTRUCTIONS) {
        struct outlook outlook = look_ahead(jvm, walk, blob, reach, caller);
        if (outlook.returns || caller_above(jvm, walk, blob, outlook.frame_sp, caller)) {
            site->frame_is_steady = outlook.is_always_so &&
                                    caller->value[REGISTER_SP] == walk_sp(walk) + blob->frame_size;
            return true;
        }
        if (reach == FAR_INSTRUCTIONS)
            return caller_by_any_path(jvm, walk, blob, caller) ||
                   caller_above(jvm, walk, blob, walk_sp(walk), caller);
    }
}

/* Whether the caller's call goes straight to another method, as that of a leftover frame may. */
static bool calls_another_method(struct hotspot *jvm, const struct registers *caller,
                                 const struct blob *blob)
{
    struct site *site = site_find(jvm, caller->value[REGISTER_PC], false);
    /* Such a call is reset when classes are unloaded or redefined. */
    uint8_t stamp = 1 + (jvm->unloading.epoch + jvm->unloading.reuses) % UINT8_MAX;
    if (!site || !site->call_target || site->shared_stub_stamp == stamp ||
        (site->call_target >= blob->code_start && site->call_target < blob->end))
        return false;
    site_read_call(jvm, site);
    const struct blob *callee = blob_find(jvm, site->call_target);
    site->shared_stub_stamp = callee && callee->is_never_freed ? stamp : 0;
    return callee && site->call_target >= callee->code_start && callee->frame_size &&
           callee->compiled.method != blob->compiled.method;
}

static bool caller_above_extra_words(struct hotspot *jvm, const struct walk *walk,
                                     const struct blob *blob, struct registers *caller)
{
    for (uint64_t words = 1; words <= MAX_EXTRA_WORDS; words++)
        if (caller_above(jvm, walk, blob, walk_sp(walk) + words * sizeof(words), caller) &&
            !calls_another_method(jvm, caller, blob))
            return true;
    return false;
}

static bool caller_checked_from_body(struct hotspot *jvm, struct walk *walk, struct site *site,
                                     struct registers *caller)
{
    bool found = caller_from_body(jvm, walk, site, caller);
    if (found && !calls_another_method(jvm, caller, site->blob))
        return true;
    struct registers better;
    if (found && caller_by_any_path(jvm, walk, site->blob, &better)) {
        *caller = better;
        return true;
    }
    /* The first may still be right, if its call has been patched since. */
    if (site->interrupted && caller_above_extra_words(jvm, walk, site->blob, &better)) {
        *caller = better;
        found = true;
    }
    walk->flags |= found ? SAMPLE_BIT(SAMPLE_SCANNED) : 0;
    return found;
}

/* The frames inlined into a method that is not running yet, or no longer, are not there. */
static void keep_outermost(struct frame_list *out, size_t first)
{
    out->frames.items[first] = out->frames.items[out->frames.count - 1];
    out->frames.count = first + 1;
}

/* For code that has gone from the JVM's memory before we could read it. */
static void add_frames(struct hotspot *jvm, struct walk *walk, struct site *site)
{
    size_t first = walk->out->frames.count;
    uint32_t unnamed = 0;
    site_add_frames(jvm, site, walk->time_ns, walk->out, &unnamed);
    if (unnamed == SAMPLE_BIT(SAMPLE_UNNAMED_JAVA)) {
        size_t count = walk->out->frames.count - first;
        if (code_map_resolve(jvm->code_map, site->pc - !site->interrupted, walk->time_ns,
                             walk->out)) {
            array_splice(&walk->out->frames, first, count, 0);
            unnamed = 0;
        }
    }
    walk->flags |= unnamed;
}

enum unwind_step step_compiled(struct hotspot *jvm, struct walk *walk, struct site *site)
{
    struct blob *blob = site->blob;
    const struct compiled_code *code = &blob->compiled;
    struct registers caller;
    /* The stub that a static call goes through lies in the caller, whose frame comes next. */
    if (site->interrupted && site->pc >= code->stubs_start &&
        walk_caller_in_slot(walk, walk_sp(walk), &caller) &&
        caller.value[REGISTER_PC] - blob->code_start < code->stubs_start - blob->code_start &&
        caller_is_sane(jvm, walk, &caller))
        return step_to(walk, &caller);

    size_t first = walk->out->frames.count;
    add_frames(jvm, walk, site);
    if (site->interrupted && code->is_coarse)
        walk->flags |= SAMPLE_BIT(SAMPLE_COARSE_INLINING);

    bool found;
    if (blob->frame_size == 0)
        found = caller_by_exit(jvm, walk, site, &caller);
    else if (site->interrupted && site->pc < code->frame_complete)
        found = caller_from_prologue(jvm, walk, blob, &caller);
    else if (site->pc >= code->stubs_start)
        found = caller_above(jvm, walk, blob, walk_sp(walk), &caller);
    else if (site->has_own_desc &&
             walk_caller_at(walk, walk_sp(walk) + blob->frame_size, &caller) &&
             hotspot_is_return_address(jvm, caller.value[REGISTER_PC]))
        return step_to(walk, &caller);
    else
        found = caller_checked_from_body(jvm, walk, site, &caller);

    if (!found)
        return walk_sp(walk) + blob->frame_size > stack_copy_end(&walk->stack) ? UNWIND_PAST_STACK
                                                                               : UNWIND_FAILED;
    if (caller.value[REGISTER_SP] < walk_sp(walk) + blob->frame_size)
        keep_outermost(walk->out, first);
    return step_to(walk, &caller);
}
