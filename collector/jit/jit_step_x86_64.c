/*
 * A caller's frame steps by rbp where that is known to be set up: always in V8, and in a .NET
 * method whose prologue does it. Any other frame is followed on paper to its return: a leaf, which
 * may be in its prologue; Python's trampoline, which keeps no rbp in most versions; and an unknown
 * JIT's. Whatever is left is a guess, which must lead to a return address and is flagged.
 */
#include "collector/jit/jit_step.h"

#include "collector/unwind/emulator_x86_64.h"

enum {
    WORD = 8,
    MAX_EXIT_INSTRUCTIONS = 2000,
    MAX_PROLOGUE_INSTRUCTIONS = 16,
    MAX_CACHED = 1 << 18,
    MAX_TRAMPOLINE_SIZE = 64,
    V8_PROLOGUE_SIZE = 64,
};

static void drop_stale_caches(struct jit *jit)
{
    uint64_t replacements = jit->timed.replacements + jit->listed.replacements;
    if (replacements == jit->cached_replacements &&
        jit->instructions.count + jit->return_addresses.count < MAX_CACHED)
        return;
    jit->cached_replacements = replacements;
    map_deinit_values(&jit->instructions);
    map_deinit(&jit->return_addresses);
}

/* V8 leaves its regular expressions and stubs out of the map that we ask for. */
static bool is_unlisted_code(const struct jit *jit, struct address_space *space, uint64_t address)
{
    const struct mapping *mapping = range_list_value(&space->mappings, address);
    return mapping && !mapping->binary && (jit->runtime == JIT_V8 || jit->runtime == JIT_DOTNET);
}

bool jit_is_return_address(struct jit *jit, struct address_space *space, uint64_t address,
                           uint64_t time_ns)
{
    const struct range *range = jit_find(jit, address - 1, time_ns);
    if (!range && !is_unlisted_code(jit, space, address))
        return false;
    drop_stale_caches(jit);
    if (map_get(&jit->return_addresses, address))
        return true;
    /* The call may be at the very start of a mapping. */
    uint8_t code[CALL_SITE_SIZE] = {0};
    size_t size = range ? MIN(sizeof(code), address - range->start) : sizeof(code);
    uint64_t target;
    if (!target_read(space->memory, address - size, code + sizeof(code) - size, size))
        return range && space->memory->refusal;
    if (!call_precedes(code, address, &target))
        return false;
    map_put(&jit->return_addresses, address, jit);
    return true;
}

bool jit_knows_file_code(struct jit *jit, const struct mapping *mapping, const struct walk *walk)
{
    return jit && !mapping->usable && jit_find(jit, walk_instruction(walk), walk->time_ns);
}

struct step {
    struct walk *walk;
    const struct return_address_test *test;
    struct range code; /* empty if it is unlisted */
    enum jit_runtime runtime;
    bool rbp_is_trusted; /* in a frame that has made a call */

    struct registers caller;
    bool is_found;
    bool is_sure;
};

static bool propose(struct step *step, const struct registers *caller, bool is_sure)
{
    if (caller->value[REGISTER_SP] <= walk_sp(step->walk) || caller->value[REGISTER_SP] % WORD ||
        !step->test->passes(step->test->context, caller->value[REGISTER_PC]))
        return false;
    step->caller = *caller;
    step->is_found = true;
    step->is_sure = is_sure;
    return true;
}

static bool try_exit(void *context, const struct machine *machine, const struct instruction *exit)
{
    struct step *step = context;
    struct registers caller;
    bool returns = exit->operation == OP_RETURN;
    /* A jump may be a tail call, or go through a table and stay in the function. */
    if (exit->operation == OP_STOP || (!returns && step->is_found) ||
        !machine_return(machine, &caller))
        return false;
    /* In unknown code, a call may never return. */
    bool is_sure = returns && (!machine->crossed_call || step->runtime != JIT_OTHER);
    return propose(step, &caller, is_sure) && returns;
}

static void follow_to_exit(struct jit *jit, struct step *step)
{
    const struct walk *walk = step->walk;
    uint64_t start = step->code.start, size = step->code.end - start;
    /* Python's trampolines are all alike, and the first is known even once the process has gone. */
    if (step->runtime == JIT_PYTHON && size <= MAX_TRAMPOLINE_SIZE) {
        if (!jit->python_trampoline)
            jit->python_trampoline = start;
        start = jit->python_trampoline;
    }
    struct code_view code = {walk->decoder, walk->space, start, start + size, &jit->instructions};
    struct machine machine;
    machine_init(&machine, &walk->registers, &walk->stack);
    machine.registers.value[REGISTER_PC] += start - step->code.start;
    machine_search_exit(&machine, &code, MAX_EXIT_INSTRUCTIONS, try_exit, step);
}

/* Much of V8's code leaves by a jump with its frame still there, so no return is to be found. */
static bool v8_leaf_has_frame(const struct step *step)
{
    const struct walk *walk = step->walk;
    uint64_t top;
    return step->runtime == JIT_V8 && step->code.end &&
           walk_pc(walk) - step->code.start >= V8_PROLOGUE_SIZE &&
           stack_copy_read(&walk->stack, walk_sp(walk), &top) &&
           !step->test->passes(step->test->context, top);
}

static void find_caller(struct jit *jit, struct step *step)
{
    const struct walk *walk = step->walk;
    bool is_leaf = walk->registers.interrupted;
    struct registers by_rbp, by_top;
    bool has_rbp = walk_caller_by_fp(walk, &by_rbp);
    if (step->rbp_is_trusted && !is_leaf && has_rbp && propose(step, &by_rbp, true))
        return;
    follow_to_exit(jit, step);
    if (step->is_found || step->runtime == JIT_PYTHON)
        return;
    /* Unlisted code is mostly stubs, which have no frame. */
    bool is_at_start =
        is_leaf && (!step->code.end || walk_pc(walk) - step->code.start < V8_PROLOGUE_SIZE);
    if (is_at_start && walk_caller_in_slot(walk, walk_sp(walk), &by_top) &&
        propose(step, &by_top, walk_pc(walk) == step->code.start))
        return;
    if (has_rbp && (step->rbp_is_trusted || step->runtime != JIT_DOTNET))
        propose(step, &by_rbp, is_leaf && v8_leaf_has_frame(step));
}

/* Whether the caller may lie in the part of the stack that was not copied. */
static bool is_past_stack(const struct step *step)
{
    const struct walk *walk = step->walk;
    enum {
        MAX_FRAME_SIZE = 1 << 16
    };
    uint64_t end = stack_copy_end(&walk->stack);
    return walk_sp(walk) + 2 * (uint64_t)WORD > end ||
           (step->runtime != JIT_PYTHON && register_is_known(&walk->registers, REGISTER_FP) &&
            walk->registers.value[REGISTER_FP] + WORD - end < MAX_FRAME_SIZE);
}

/*
 * .NET's small methods keep no rbp. One that it has replaced in mid-loop sits on the frame of its
 * first version, and does not begin by pushing rbp either.
 */
static bool sets_rbp_up(struct jit *jit, const struct step *step)
{
    const struct walk *walk = step->walk;
    struct code_view code = {walk->decoder, walk->space, step->code.start, step->code.end,
                             &jit->instructions};
    struct instruction next = code_view_decode(&code, code.start);
    if (next.operation != OP_PUSH || next.source != REGISTER_FP)
        return false;
    struct machine machine;
    machine_init(&machine, &walk->registers, &walk->stack);
    machine.registers.value[REGISTER_PC] = code.start;
    register_forget(&machine.registers, REGISTER_FP);
    for (int i = 0; i < MAX_PROLOGUE_INSTRUCTIONS && machine_execute(&machine, &code, &next); i++) {
        if (register_is_known(&machine.registers, REGISTER_FP))
            return machine.registers.value[REGISTER_FP] == walk_sp(walk) - WORD;
        next = code_view_decode(&code, machine.registers.value[REGISTER_PC]);
    }
    return false;
}

static void add_frame(struct step *step, struct jit_code *code)
{
    struct walk *walk = step->walk;
    /* What a trampoline calls is the interpreter's loop, whose time is the Python function's. */
    if (code->runtime == JIT_PYTHON && !walk->registers.interrupted && walk->out->frames.count)
        walk->out->frames.count--;
    uint32_t line = jit_code_line(code, walk_instruction(walk) - step->code.start);
    frame_list_add(walk->out, (struct frame){.name = jit_code_name(code), .line = line});
    if (walk->time_ns < code->sure_from_ns)
        walk->flags |= SAMPLE_BIT(SAMPLE_UNWOUND_LATE);
}

enum unwind_step jit_step(struct jit *jit, struct walk *walk,
                          const struct return_address_test *test)
{
    struct step step = {.walk = walk, .test = test};
    const struct range *range = jit_find(jit, walk_instruction(walk), walk->time_ns);
    if (range) {
        struct jit_code *code = range->value;
        step.code = *range;
        step.runtime = code->runtime;
        add_frame(&step, code);
        drop_stale_caches(jit);
        if (code->runtime == JIT_DOTNET && !code->keeps_rbp)
            code->keeps_rbp = sets_rbp_up(jit, &step);
        step.rbp_is_trusted = code->runtime == JIT_V8 || code->keeps_rbp;
    } else if (is_unlisted_code(jit, walk->space, walk_instruction(walk))) {
        uint32_t line;
        frame_list_add(walk->out,
                       (struct frame){.name = jit_name_get(jit->listed.names, FUNCTION_UNKNOWN, "",
                                                           "", &line)});
    } else {
        return UNWIND_NO_RULE;
    }
    find_caller(jit, &step);
    if (!step.is_found)
        return is_past_stack(&step) ? UNWIND_PAST_STACK : UNWIND_FAILED;
    if (!step.is_sure)
        walk->flags |= SAMPLE_BIT(SAMPLE_SCANNED);
    walk->registers = step.caller;
    return UNWIND_STEPPED;
}
