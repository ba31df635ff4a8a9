/* Steps over the JVM's stubs and adapters, whose frames follow no one rule. */
#include "collector/hotspot/step.h"
#include "collector/unwind/native_step.h"

enum {
    MAX_EXIT_INSTRUCTIONS = 4000,
    MAX_ADAPTER_SHIFT = 4096,
    MAX_SCANNED_WORDS = 1024,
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

/* The code has taken the return address off the stack, and jumps on. */
static bool is_caller_at(const struct exit_search *search, const struct machine *machine,
                         uint64_t pc)
{
    machine_return(machine, search->caller);
    search->caller->value[REGISTER_PC] = pc;
    search->caller->value[REGISTER_SP] = machine->registers.value[REGISTER_SP];
    return register_is_known(&machine->registers, REGISTER_SP) &&
           is_caller_of(search->jvm, search->walk, search->kind, search->caller);
}

static bool is_caller_in(const struct exit_search *search, const struct machine *machine,
                         const struct registers *registers, enum register_id id)
{
    return register_is_known(registers, id) && is_caller_at(search, machine, registers->value[id]);
}

/* An exception goes to a frame's handler by a jump, with the pc that the frame was at in rdx. */
static bool throws_to_caller(const struct exit_search *search, const struct machine *machine)
{
    if (register_is_known(&machine->registers, EXCEPTION_PC_REGISTER))
        return is_caller_in(search, machine, &machine->registers, EXCEPTION_PC_REGISTER);
    /* The exception blob pops it, and then loads it again from the thread. */
    uint64_t popped;
    return machine_load(machine, machine->registers.value[REGISTER_SP] - sizeof(popped), &popped)
               ? is_caller_at(search, machine, popped)
               : is_caller_in(search, machine, &search->walk->registers, EXCEPTION_PC_REGISTER);
}

static bool jumps_by_register(const struct instruction *exit)
{
    return exit->operation == OP_JUMP_INDIRECT && exit->source != NO_REGISTER;
}

/* The jump goes into the middle of a compiled method, whose frame is then on top. */
static bool resumes_method(const struct exit_search *search, const struct machine *machine,
                           enum register_id target)
{
    const struct registers *now = &machine->registers;
    uint64_t pc = now->value[target];
    const struct blob *blob = register_is_known(now, target) &&
                                      register_is_known(now, REGISTER_SP) &&
                                      hotspot_contains(search->jvm, pc)
                                  ? blob_find(search->jvm, pc)
                                  : NULL;
    if (!blob || blob->kind != BLOB_METHOD || !blob->frame_size ||
        pc < MAX(blob->code_start, blob->compiled.frame_complete))
        return false;
    *search->caller = *now;
    search->caller->value[REGISTER_PC] = pc;
    search->caller->interrupted = true;
    return true;
}

static bool try_exit(void *context, const struct machine *machine, const struct instruction *exit)
{
    const struct exit_search *search = context;
    const struct registers *now = &machine->registers;
    if (jumps_by_register(exit) && search->kind != BLOB_ADAPTER &&
        ((search->kind == BLOB_STUB && throws_to_caller(search, machine)) ||
         is_caller_in(search, machine, now, exit->source) ||
         resumes_method(search, machine, exit->source)))
        return true;
    struct registers *caller = search->caller;
    if (exit->operation == OP_STOP || !machine_return(machine, caller))
        return false;

    /* A jump into the interpreter passes the stack pointer that the caller had in a register. */
    uint64_t sender_sp = now->value[SENDER_SP_REGISTER];
    bool enters_interpreter = search->kind == BLOB_ADAPTER ? exit->operation == OP_JUMP_INDIRECT
                                                           : search->kind == BLOB_INTERPRETER &&
                                                                 exit->operation != OP_RETURN;
    if (enters_interpreter && register_is_known(now, SENDER_SP_REGISTER) &&
        sender_sp - caller->value[REGISTER_SP] <= MAX_ADAPTER_SHIFT)
        caller->value[REGISTER_SP] = sender_sp;
    return is_caller_of(search->jvm, search->walk, search->kind, caller);
}

static bool try_rethrow(void *context, const struct machine *machine,
                        const struct instruction *exit)
{
    return jumps_by_register(exit) && !machine->left_frame &&
           is_caller_in(context, machine, &machine->registers, EXCEPTION_PC_REGISTER);
}

static bool search_exits(struct hotspot *jvm, const struct walk *walk, struct site *site,
                         exit_handler *handle, struct registers *caller)
{
    struct code_view code = blob_view(walk, site->blob);
    const struct range *codelet = range_list_find(&jvm->codelets, site->pc);
    if (codelet) {
        code.start = codelet->start;
        code.end = codelet->end;
    }
    struct machine machine;
    machine_init(&machine, &walk->registers, &walk->stack);
    struct exit_search search = {jvm, walk, site->blob->kind, caller};
    return machine_search_exit(&machine, &code, MAX_EXIT_INSTRUCTIONS, handle, &search);
}

bool caller_by_exit(struct hotspot *jvm, const struct walk *walk, struct site *site,
                    struct registers *caller)
{
    return search_exits(jvm, walk, site, try_exit, caller);
}

bool caller_by_rethrow(struct hotspot *jvm, const struct walk *walk, struct site *site,
                       struct registers *caller)
{
    return search_exits(jvm, walk, site, try_rethrow, caller);
}

/* Where in the blob the caller's call goes, or 0. */
static uint64_t called_entry(struct hotspot *jvm, const struct registers *caller,
                             const struct blob *blob)
{
    uint64_t pc = caller->value[REGISTER_PC];
    const struct site *site = hotspot_contains(jvm, pc) ? site_find(jvm, pc, false) : NULL;
    return site && site->call_target >= blob->code_start && site->call_target < blob->end
               ? site->call_target
               : 0;
}

/*
 * The quick way out of a long intrinsic. The stub must have set rbp itself: under a dispatch stub,
 * rbp may be that of an older frame that was called through the same blob.
 */
static bool caller_by_own_fp(struct hotspot *jvm, const struct walk *walk, struct blob *blob,
                             struct registers *caller)
{
    if (!walk_caller_by_fp(walk, caller))
        return false;
    uint64_t entry = called_entry(jvm, caller, blob);
    struct code_view code = blob_view(walk, blob);
    struct instruction first = code_view_decode(&code, entry);
    /* The interpreter's intrinsics need more registers back than this recovers. */
    return first.operation == OP_PUSH && first.source == REGISTER_FP &&
           caller_is_sane(jvm, walk, caller) &&
           !range_list_find(&jvm->codelets, caller->value[REGISTER_PC]);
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
        if (called_entry(jvm, caller, blob) &&
            (caller_is_sane(jvm, walk, caller) ||
             (walk_caller_at(walk, slot + sizeof(slot), caller) &&
              caller_is_sane(jvm, walk, caller))))
            return true;
    }
    return false;
}

enum unwind_step step_stub(struct hotspot *jvm, struct walk *walk, struct site *site)
{
    const struct blob *blob = site->blob;
    bool thaws = is_continuation_stub(jvm, site);
    if (!thaws || site->interrupted || site->follows_call)
        frame_list_add(walk->out, (struct frame){.name = site_stub_name(jvm, site)});
    if (thaws)
        return step_to_carrier(jvm, walk);

    struct registers caller;
    if (!site->interrupted && site->pc == jvm_call_stub_return(jvm)) {
        if (walk_caller_by_fp(walk, &caller))
            return step_to(walk, &caller);
        return walk->registers.value[REGISTER_FP] > walk_sp(walk) ? UNWIND_PAST_STACK
                                                                  : UNWIND_FAILED;
    }
    if ((!site->interrupted && caller_by_frame_size(jvm, walk, blob, &caller)) ||
        caller_by_own_fp(jvm, walk, site->blob, &caller) ||
        caller_by_exit(jvm, walk, site, &caller))
        return step_to(walk, &caller);

    if (caller_by_scan(jvm, walk, blob, &caller) ||
        caller_by_frame_size(jvm, walk, blob, &caller)) {
        walk->flags |= SAMPLE_BIT(SAMPLE_SCANNED);
        return step_to(walk, &caller);
    }
    return walk_sp(walk) + blob->frame_size > stack_copy_end(&walk->stack) ? UNWIND_PAST_STACK
                                                                           : UNWIND_FAILED;
}
