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
    METHOD_REGISTER = REGISTER_RBX,    /* on entry */
    SENDER_SP_REGISTER = REGISTER_R13, /* on entry */
    BYTECODE_REGISTER = REGISTER_R13,
    MAX_CODELETS = 4096,
    MAX_CODELET_SIZE = 1 << 16,
    MAX_ENTRY_INSTRUCTIONS = 64,
    MAX_EXIT_INSTRUCTIONS = 10,
};

/* The code through which the interpreter enters one kind of method. */
struct method_entry {
    uint64_t frame_start; /* the `push rbp`; 0 for an intrinsic that builds no frame */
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

static void read_method_entries(struct hotspot *jvm)
{
    const struct vm_layout *layout = &jvm->layout;
    uint64_t queue = jvm_static(jvm, layout->interpreter_queue);
    uint64_t codelet = jvm_read(jvm, queue, layout->queue_buffer);
    uint64_t end = codelet + jvm_read(jvm, queue, layout->queue_end);
    for (size_t i = 0; codelet < end && i < MAX_CODELETS; i++) {
        uint64_t size = jvm_read(jvm, codelet, layout->codelet_size);
        char description[32];
        if (size == 0 || size > MAX_CODELET_SIZE)
            return;
        if (target_read_string(jvm->memory, jvm_read(jvm, codelet, layout->codelet_description),
                               description, sizeof(description)) &&
            text_starts_with(description, "method entry point")) {
            struct method_entry entry = {find_frame_start(jvm, codelet, size)};
            range_list_replace(
                &jvm->method_entries,
                (struct range){codelet, codelet + size, alloc_copy(&entry, sizeof(entry))}, free);
        }
        codelet += size;
    }
}

static const struct method_entry *method_entry_at(struct hotspot *jvm, uint64_t pc)
{
    if (jvm->method_entries.ranges.count == 0)
        read_method_entries(jvm);
    return range_list_value(&jvm->method_entries, pc);
}

bool interpreter_returns_to(struct hotspot *jvm, const struct site *site)
{
    /* An invoke pushes its return address and jumps. */
    return site->follows_call || !method_entry_at(jvm, site->pc);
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
    return register_is_known(&walk->registers, (enum register_id)METHOD_REGISTER)
               ? method_find(jvm, walk->registers.value[METHOD_REGISTER], METHOD_COMPARE)
               : NULL;
}

static enum unwind_step step_before_frame(struct hotspot *jvm, struct walk *walk, struct site *site,
                                          uint64_t frame_start)
{
    add_frame(jvm, walk, entered_method(jvm, walk), -1);
    /* Wherever the return address is now, it is on top of the stack when the frame begins. */
    struct code_view code = blob_view(walk, site->blob);
    struct machine machine;
    machine_init(&machine, &walk->registers, &walk->stack);
    if (site->pc > frame_start)
        machine.registers.value[REGISTER_SP] += sizeof(uint64_t);
    else if (!machine_run_to(&machine, &code, frame_start, MAX_ENTRY_INSTRUCTIONS))
        return UNWIND_FAILED;
    struct registers caller;
    if (!machine_return(&machine, &caller))
        return UNWIND_FAILED;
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
    add_frame(jvm, walk, method, method ? bytecode_index(jvm, walk, method) : -1);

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
    const struct method_entry *entry = method_entry_at(jvm, site->pc);
    struct registers caller;
    if (entry && !entry->frame_start) {
        const struct method *method = entered_method(jvm, walk);
        if (method)
            add_frame(jvm, walk, method, -1);
        return caller_by_exit(jvm, walk, site, &caller) ? step_to(walk, &caller) : UNWIND_FAILED;
    }
    if (entry && site->pc < entry->frame_start + FRAME_SETUP_SIZE)
        return step_before_frame(jvm, walk, site, entry->frame_start);
    if (site->interrupted && caller_after_leave(jvm, walk, site, &caller))
        return step_to(walk, &caller);
    return step_over_frame(jvm, walk, entry);
}
