/* Steps over a frame of the template interpreter, which hangs on rbp. */
#include "collector/hotspot/method.h"
#include "collector/hotspot/step.h"
#include "common/cleanup.h"
#include "common/text.h"

/* Words below rbp. JDK 8 has no slot for the class mirror, so there the later ones are 1 less. */
enum {
    SENDER_SP_SLOT = 1,
    METHOD_SLOT = 3,
    POOL_CACHE_SLOT = 6,
    BYTECODE_SLOT = 8
};

enum {
    MAX_CODELETS = 4096,
    MAX_CODELET_SIZE = 1 << 16,
    MAX_ENTRY_INSTRUCTIONS = 64,
    MAX_EXIT_INSTRUCTIONS = 10,
};

/* A part of the interpreter in which rbp need not be the running method's frame. */
struct codelet {
    enum {
        ENTRY_WITH_FRAME,
        ENTRY_OF_INTRINSIC,
        EXCEPTION_HANDLING
    } kind;
    uint64_t frame_start; /* the `push rbp` of an entry */
};

static uint64_t find_frame_start(struct hotspot *jvm, uint64_t codelet, size_t size)
{
    /* push rax; push rbp; mov rbp, rsp, which has two encodings. */
    static const char *const patterns[] = {"\x50\x55\x48\x8b\xec", "\x50\x55\x48\x89\xe5"};
    AUTO_FREE uint8_t *code = alloc_resize(NULL, size, 1);
    target_read(jvm->memory, codelet, code, size);
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        const uint8_t *found = memmem(code, size, patterns[i], strlen(patterns[i]));
        if (found)
            return codelet + (found - code) + 1;
    }
    return 0;
}

static void add_if_special(struct hotspot *jvm, uint64_t address, size_t size)
{
    char description[64];
    struct codelet codelet = {.kind = EXCEPTION_HANDLING};
    if (!target_read_string(jvm->memory, jvm_read(jvm, address, jvm->layout.codelet_description),
                            description, sizeof(description)))
        return;
    if (text_equals(description, "deoptimization entry points"))
        jvm->deopt_entries = (struct range){address, address + size, NULL};
    if (strstr(description, "method entry point")) {
        codelet.frame_start = find_frame_start(jvm, address, size);
        codelet.kind = codelet.frame_start ? ENTRY_WITH_FRAME : ENTRY_OF_INTRINSIC;
    } else if (!text_equals(description, "exception handling")) {
        return;
    }
    range_list_replace(
        &jvm->codelets,
        (struct range){address, address + size, alloc_copy(&codelet, sizeof(codelet))}, free);
}

static void read_codelets(struct hotspot *jvm)
{
    const struct vm_layout *layout = &jvm->layout;
    uint64_t queue = jvm_static(jvm, layout->interpreter_queue);
    uint64_t codelet = jvm_read(jvm, queue, layout->queue_buffer);
    uint64_t end = codelet + jvm_read(jvm, queue, layout->queue_end);
    for (size_t i = 0; codelet < end && i < MAX_CODELETS; i++) {
        uint64_t size = jvm_read(jvm, codelet, layout->codelet_size);
        if (size == 0 || size > MAX_CODELET_SIZE)
            return;
        add_if_special(jvm, codelet, size);
        codelet += size;
    }
}

static const struct codelet *codelet_at(struct hotspot *jvm, uint64_t pc)
{
    if (jvm->codelets.ranges.count == 0)
        read_codelets(jvm);
    return range_list_value(&jvm->codelets, pc);
}

bool interpreter_returns_to(struct hotspot *jvm, const struct site *site)
{
    /* An invoke pushes its return address and jumps. */
    return site->follows_call || !codelet_at(jvm, site->pc);
}

bool interpreter_resumes_at(struct hotspot *jvm, uint64_t pc)
{
    return !codelet_at(jvm, pc) && pc >= jvm->deopt_entries.start && pc < jvm->deopt_entries.end;
}

/* False for a slot that the frame has not been given yet. */
static bool read_slot(const struct hotspot *jvm, const struct walk *walk, uint64_t fp,
                      unsigned slot, uint64_t *word)
{
    uint64_t address = fp - (slot - (slot > METHOD_SLOT && jvm->version == 8)) * sizeof(*word);
    return address >= walk_sp(walk) && stack_copy_read(&walk->stack, address, word);
}

const struct method *interpreter_frame_method(struct hotspot *jvm, const struct walk *walk,
                                              uint64_t fp)
{
    uint64_t address, pool_cache;
    if (!read_slot(jvm, walk, fp, METHOD_SLOT, &address))
        return NULL;
    if (!read_slot(jvm, walk, fp, POOL_CACHE_SLOT, &pool_cache))
        return method_find(jvm, address, METHOD_COMPARE);
    /* The frame itself tells whether the method that we know is the one that it ran. */
    const struct method *method = method_find(jvm, address, METHOD_TRUST);
    if (method && method->pool_cache != pool_cache)
        method = method_find(jvm, address, METHOD_REREAD);
    return method && method->pool_cache == pool_cache ? method : NULL;
}

bool interpreter_frame_is_sane(struct hotspot *jvm, const struct walk *walk,
                               const struct registers *registers)
{
    const struct codelet *codelet = codelet_at(jvm, registers->value[REGISTER_PC]);
    if (codelet && !registers->interrupted &&
        (codelet->kind != ENTRY_WITH_FRAME || registers->value[REGISTER_PC] < codelet->frame_start))
        return true;
    uint64_t fp = registers->value[REGISTER_FP], return_address;
    if (!register_is_known(registers, REGISTER_FP) || fp <= walk_sp(walk) || fp % sizeof(fp))
        return false;
    if (!stack_copy_read(&walk->stack, fp + sizeof(fp), &return_address))
        return fp - stack_copy_end(&walk->stack) + MAX_CODELET_SIZE < 2 * MAX_CODELET_SIZE;
    return hotspot_is_return_address(jvm, return_address);
}

static void add_frame(struct hotspot *jvm, struct walk *walk, const struct method *method,
                      int64_t bytecode_index)
{
    struct frame frame = method_frame(jvm, method, bytecode_index, walk->time_ns, &walk->flags);
    frame.tier = TIER_INTERPRETED;
    frame_list_add(walk->out, frame);
}

static const struct method *entered_method(struct hotspot *jvm, const struct walk *walk)
{
    return register_is_known(&walk->registers, METHOD_REGISTER)
               ? method_find(jvm, walk->registers.value[METHOD_REGISTER], METHOD_COMPARE)
               : NULL;
}

static bool take_top_at_end(void *caller, const struct machine *machine,
                            const struct instruction *exit)
{
    return exit->operation == OP_STOP && machine_return(machine, caller);
}

static enum unwind_step step_before_frame(struct hotspot *jvm, struct walk *walk, struct site *site,
                                          uint64_t frame_start)
{
    add_frame(jvm, walk, entered_method(jvm, walk), -1);
    /* Wherever the return address is now, it is on top of the stack when the frame begins. */
    struct code_view code = blob_view(walk, site->blob);
    code.end = frame_start;
    struct machine machine;
    machine_init(&machine, &walk->registers, &walk->stack);
    struct registers caller;
    /* In JDK 8 an intrinsic shares its codelet with the entry that it falls back on. */
    if (site->pc > frame_start
            ? !walk_caller_in_slot(walk, walk_sp(walk) + sizeof(uint64_t), &caller)
            : !machine_search_exit(&machine, &code, MAX_ENTRY_INSTRUCTIONS, take_top_at_end,
                                   &caller))
        return caller_by_exit(jvm, walk, site, &caller) ? step_to(walk, &caller) : UNWIND_FAILED;
    caller.value[REGISTER_SP] = MAX(walk->registers.value[SENDER_SP_REGISTER], walk_sp(walk));
    return caller_is_sane(jvm, walk, &caller) ? step_to(walk, &caller) : UNWIND_FAILED;
}

/* After its `leave`, a returning method has no frame, and rbp is already its caller's. */
static bool caller_after_leave(struct hotspot *jvm, const struct walk *walk, struct site *site,
                               struct registers *caller)
{
    struct code_view code = blob_view(walk, site->blob);
    struct machine machine;
    machine_init(&machine, &walk->registers, &walk->stack);
    const uint64_t *value = machine.registers.value;
    for (unsigned count = 0; count < MAX_EXIT_INSTRUCTIONS && !machine.left_frame; count++) {
        struct instruction next = code_view_decode(&code, value[REGISTER_PC]);
        if (next.operation == OP_CALL)
            return false;
        if (machine_execute(&machine, &code, &next))
            continue;
        if (next.operation == OP_JUMP_INDIRECT && next.source != NO_REGISTER)
            machine_execute(&machine, &code,
                            &(struct instruction){.operation = OP_PUSH, .source = next.source});
        else if (next.operation != OP_RETURN)
            return false;
        return machine_return(&machine, caller) && caller_is_sane(jvm, walk, caller);
    }
    return false;
}

static int64_t bytecode_index(const struct hotspot *jvm, const struct walk *walk,
                              const struct method *method)
{
    /* The frame's copy is brought up to date only before a call. */
    uint64_t pointer = walk->registers.value[BYTECODE_REGISTER];
    if (walk->registers.interrupted && pointer - method->code_start < method->code_size)
        return (int64_t)(pointer - method->code_start);
    if (!read_slot(jvm, walk, walk->registers.value[REGISTER_FP], BYTECODE_SLOT, &pointer))
        return -1;
    /* During a collection JDK 8 keeps an index there. */
    return (int64_t)(pointer < method->code_size && jvm->version == 8
                         ? pointer
                         : pointer - method->code_start);
}

static enum unwind_step step_over_frame(struct hotspot *jvm, struct walk *walk, bool is_entering)
{
    uint64_t fp = walk->registers.value[REGISTER_FP], word;
    struct registers caller;
    if (!walk_caller_by_fp(walk, &caller))
        return interpreter_frame_is_sane(jvm, walk, &walk->registers) ? UNWIND_PAST_STACK
                                                                      : UNWIND_FAILED;
    if (!hotspot_is_return_address(jvm, caller.value[REGISTER_PC]))
        return UNWIND_FAILED;

    bool has_method = read_slot(jvm, walk, fp, METHOD_SLOT, &word);
    const struct method *method = has_method    ? interpreter_frame_method(jvm, walk, fp)
                                  : is_entering ? entered_method(jvm, walk)
                                                : NULL;
    int64_t index = method ? bytecode_index(jvm, walk, method) : -1;
    /* A frame that is not filled in yet may hold the method of one that was there before. */
    if (!walk->registers.interrupted && interpreter_resumes_at(jvm, walk_pc(walk))) {
        walk->is_unrepeatable = true;
        if (step_over_unfilled_frames(jvm, walk))
            return UNWIND_STEPPED;
        if (method && (uint64_t)index >= method->code_size)
            method = NULL;
    }
    add_frame(jvm, walk, method, index);

    /* Locals and adapters lie between the frame and the stack pointer that the caller had. */
    if (!read_slot(jvm, walk, fp, SENDER_SP_SLOT, &word))
        word = walk->registers.value[SENDER_SP_REGISTER];
    caller.value[REGISTER_SP] = MAX(word, caller.value[REGISTER_SP]);
    return step_to(walk, &caller);
}

enum unwind_step step_interpreted(struct hotspot *jvm, struct walk *walk, struct site *site)
{
    enum {
        FRAME_SETUP_SIZE = 4
    };
    const struct codelet *codelet = codelet_at(jvm, site->pc);
    struct registers caller;
    if (codelet && codelet->kind == ENTRY_OF_INTRINSIC) {
        const struct method *method = entered_method(jvm, walk);
        if (method)
            add_frame(jvm, walk, method, -1);
        return caller_by_exit(jvm, walk, site, &caller) ? step_to(walk, &caller) : UNWIND_FAILED;
    }
    if (codelet && site->pc < codelet->frame_start + FRAME_SETUP_SIZE)
        return step_before_frame(jvm, walk, site, codelet->frame_start);
    if (codelet && codelet->kind == EXCEPTION_HANDLING
            ? caller_by_rethrow(jvm, walk, site, &caller)
            : site->interrupted && caller_after_leave(jvm, walk, site, &caller))
        return step_to(walk, &caller);
    return step_over_frame(jvm, walk, codelet && codelet->kind == ENTRY_WITH_FRAME);
}
