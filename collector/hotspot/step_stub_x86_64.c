/* Steps over the JVM's stubs and adapters, whose frames follow no one rule. */
#include "collector/hotspot/step.h"
#include "collector/unwind/native_step.h"

enum {
    MAX_EXIT_INSTRUCTIONS = 4000,
    MAX_ADAPTER_SHIFT = 4096,
    MAX_SCANNED_WORDS = 1024,
    SENDER_SP_REGISTER = REGISTER_R13,
};

struct exit_search {
    struct hotspot *jvm;
    const struct walk *walk;
    enum blob_kind kind;
    struct registers *caller;
};

/* C calls stubs too, but never a method or an adapter. */
static bool is_caller_of(struct hotspot *jvm, const struct walk *walk, enum blob_kind kind,
                         const struct registers *caller)
{
    uint64_t pc = caller->value[REGISTER_PC];
    if (hotspot_contains(jvm, pc))
        return caller_is_sane(jvm, walk, caller);
    return kind == BLOB_STUB && caller->value[REGISTER_SP] > walk_sp(walk) &&
           native_is_return_address(walk->space, pc);
}

static bool try_exit(void *context, const struct machine *machine, const struct instruction *exit)
{
    const struct exit_search *search = context;
    const struct registers *now = &machine->registers;
    struct registers *caller = search->caller;
    bool is_indirect = exit->operation == OP_JUMP_INDIRECT;
    bool has_top = machine_return(machine, caller);

    /* A jump to the address that was popped is a return. */
    if (is_indirect && search->kind != BLOB_ADAPTER && exit->source != NO_REGISTER &&
        register_is_known(now, exit->source) && register_is_known(now, REGISTER_SP)) {
        struct registers jumped = *caller;
        jumped.value[REGISTER_PC] = now->value[exit->source];
        jumped.value[REGISTER_SP] = now->value[REGISTER_SP];
        if (is_caller_of(search->jvm, search->walk, search->kind, &jumped)) {
            *caller = jumped;
            return true;
        }
    }
    if (!has_top)
        return false;

    /* A jump into the interpreter passes the stack pointer that the caller had in a register. */
    uint64_t sender_sp = now->value[SENDER_SP_REGISTER];
    bool enters_interpreter = search->kind == BLOB_ADAPTER ? is_indirect
                                                           : search->kind == BLOB_INTERPRETER &&
                                                                 exit->operation != OP_RETURN;
    if (enters_interpreter && register_is_known(now, (enum register_id)SENDER_SP_REGISTER) &&
        sender_sp - caller->value[REGISTER_SP] <= MAX_ADAPTER_SHIFT)
        caller->value[REGISTER_SP] = sender_sp;
    return is_caller_of(search->jvm, search->walk, search->kind, caller);
}

bool caller_by_exit(struct hotspot *jvm, const struct walk *walk, struct site *site,
                    struct registers *caller)
{
    struct code_view code = blob_view(walk, site->blob);
    if (site->blob->kind == BLOB_INTERPRETER) {
        const struct range *entry = range_list_find(&jvm->method_entries, site->pc);
        code.start = entry->start;
        code.end = entry->end;
    }
    struct machine machine;
    machine_init(&machine, &walk->registers, &walk->stack);
    struct exit_search search = {jvm, walk, site->blob->kind, caller};
    return machine_search_exit(&machine, &code, MAX_EXIT_INSTRUCTIONS, try_exit, &search);
}

static bool calls_into(struct hotspot *jvm, const struct registers *caller, const struct blob *blob)
{
    uint64_t pc = caller->value[REGISTER_PC];
    const struct site *site = hotspot_contains(jvm, pc) ? site_find(jvm, pc, false) : NULL;
    return site && site->call_target >= blob->code_start && site->call_target < blob->end;
}

static bool caller_by_frame_size(struct hotspot *jvm, const struct walk *walk,
                                 const struct blob *blob, struct registers *caller)
{
    if (!blob->frame_size || !walk_caller_at(walk, walk_sp(walk) + blob->frame_size, caller))
        return false;
    if (caller_is_sane(jvm, walk, caller))
        return true;
    /* A safepoint poll or a trap in an epilogue looks like a call, from where there is none. */
    uint64_t pc = caller->value[REGISTER_PC];
    const struct site *site = !walk->registers.interrupted && hotspot_contains(jvm, pc)
                                  ? site_find(jvm, pc, false)
                                  : NULL;
    return site && site->blob->kind == BLOB_METHOD && !site->has_own_desc;
}

static bool caller_by_scan(struct hotspot *jvm, const struct walk *walk, const struct blob *blob,
                           struct registers *caller)
{
    for (uint64_t i = 0; i < MAX_SCANNED_WORDS; i++) {
        uint64_t slot = walk_sp(walk) + i * sizeof(slot);
        if (!walk_caller_in_slot(walk, slot, caller))
            return false;
        if (calls_into(jvm, caller, blob) && (caller_is_sane(jvm, walk, caller) ||
                                              (walk_caller_at(walk, slot + sizeof(slot), caller) &&
                                               caller_is_sane(jvm, walk, caller))))
            return true;
    }
    return false;
}

enum unwind_step step_stub(struct hotspot *jvm, struct walk *walk, struct site *site)
{
    const struct blob *blob = site->blob;
    if (!site->interrupted && is_continuation_barrier(jvm, site))
        return step_to_carrier(jvm, walk);
    frame_list_add(walk->out, (struct frame){.name = site_stub_name(jvm, site)});

    struct registers caller;
    if (!site->interrupted && site->pc == jvm_static(jvm, jvm->layout.call_stub_return)) {
        if (walk_caller_by_fp(walk, &caller))
            return step_to(walk, &caller);
        return walk->registers.value[REGISTER_FP] > walk_sp(walk) ? UNWIND_PAST_STACK
                                                                  : UNWIND_FAILED;
    }
    if ((!site->interrupted && caller_by_frame_size(jvm, walk, blob, &caller)) ||
        (walk_caller_by_fp(walk, &caller) && calls_into(jvm, &caller, blob) &&
         caller_is_sane(jvm, walk, &caller)) ||
        caller_by_exit(jvm, walk, site, &caller))
        return step_to(walk, &caller);

    if (caller_by_scan(jvm, walk, blob, &caller) ||
        caller_by_frame_size(jvm, walk, blob, &caller)) {
        walk->flags |= SAMPLE_BIT(SAMPLE_SCANNED);
        return step_to(walk, &caller);
    }
    if (strcasestr(site_stub_name(jvm, site)->name, "thaw") || is_continuation_barrier(jvm, site))
        return step_to_carrier(jvm, walk);
    return walk_sp(walk) + blob->frame_size > stack_copy_end(&walk->stack) ? UNWIND_PAST_STACK
                                                                           : UNWIND_FAILED;
}
