#include "collector/unwind/native_step.h"

#include "collector/unwind/emulator_x86_64.h"

enum {
    MAX_EXIT_INSTRUCTIONS = 2000,
    CODE_REACH = 1 << 20,
    /* The entry code of a program or of the dynamic linker often has no rules, and has no caller.
     */
    ENTRY_CODE_SIZE = 96,
    THREAD_START_DISTANCE = 12,
};

bool native_is_return_address(struct address_space *space, uint64_t address)
{
    static const char signal_return[] = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05";
    const struct mapping *mapping = address_space_find(space, address);
    uint8_t code[CALL_SITE_SIZE + sizeof(signal_return) - 1];
    uint64_t target;
    if (!mapping || !mapping->binary)
        return false;
    size_t size = address_space_read_code(space, address - CALL_SITE_SIZE, code, sizeof(code));
    return (size >= CALL_SITE_SIZE && call_precedes(code, address, &target)) ||
           (size == sizeof(code) &&
            memcmp(code + CALL_SITE_SIZE, signal_return, size - CALL_SITE_SIZE) == 0);
}

struct exit_search {
    const struct walk *walk;
    const struct return_address_test *test;
    struct registers caller;
    bool crossed_call;
};

static bool is_caller(const struct exit_search *search)
{
    return search->caller.value[REGISTER_SP] > walk_sp(search->walk) &&
           search->test->passes(search->test->context, search->caller.value[REGISTER_PC]);
}

static bool try_exit(void *context, const struct machine *machine, const struct instruction *exit)
{
    struct exit_search *search = context;
    /* A call may never return, and a jump through a table may stay in the function. */
    search->crossed_call = machine->crossed_call || exit->operation != OP_RETURN;
    return exit->operation != OP_STOP && machine_return(machine, &search->caller) &&
           is_caller(search);
}

static enum unwind_step step_without_rule(struct walk *walk, const struct return_address_test *test)
{
    struct exit_search search = {.walk = walk, .test = test};
    struct code_view code = {walk->decoder, walk->space,
                             walk_pc(walk) - MIN(walk_pc(walk), (uint64_t)CODE_REACH),
                             walk_pc(walk) + CODE_REACH, NULL};
    struct machine machine;
    machine_init(&machine, &walk->registers, &walk->stack);
    bool is_exact = false;
    if (machine_search_exit(&machine, &code, MAX_EXIT_INSTRUCTIONS, try_exit, &search))
        is_exact = !search.crossed_call;
    else if (!walk_caller_by_fp(walk, &search.caller) || !is_caller(&search))
        return UNWIND_FAILED;
    if (!is_exact)
        walk->flags |= SAMPLE_BIT(SAMPLE_SCANNED);
    walk->registers = search.caller;
    return UNWIND_STEPPED;
}

/*
 * glibc has no rules for the few instructions after its clone system call. A new thread has 0 in
 * rax there, and goes on into code that the rules call a root.
 */
static bool is_new_thread(const struct walk *walk, const struct mapping *mapping)
{
    uint8_t before[2];
    if (!walk->registers.interrupted || walk->registers.value[REGISTER_RAX] != 0 ||
        address_space_read_code(walk->space, walk_pc(walk) - sizeof(before), before,
                                sizeof(before)) != sizeof(before) ||
        memcmp(before, "\x0f\x05", sizeof(before)) != 0)
        return false;
    struct registers ahead = walk->registers;
    ahead.value[REGISTER_PC] += THREAD_START_DISTANCE;
    return unwind_table_step(mapping->binary->table, mapping->load_bias, &walk->stack, &ahead) ==
           UNWIND_ROOT;
}

enum unwind_step native_step(struct walk *walk, const struct mapping *mapping,
                             const struct return_address_test *test)
{
    uint64_t vaddr = walk_instruction(walk) - mapping->load_bias;
    frame_list_add(
        walk->out,
        (struct frame){.kind = FRAME_NATIVE, .binary = mapping->binary, .address = vaddr});
    if (!mapping->usable)
        return step_without_rule(walk, test);
    enum unwind_step step = unwind_table_step(mapping->binary->table, mapping->load_bias,
                                              &walk->stack, &walk->registers);
    if (step != UNWIND_NO_RULE)
        return step;
    if (is_new_thread(walk, mapping))
        return UNWIND_ROOT;
    step = step_without_rule(walk, test);
    uint64_t entry = elf_image_entry_vaddr(mapping->binary->image);
    return step == UNWIND_FAILED && entry && vaddr - entry < ENTRY_CODE_SIZE ? UNWIND_ROOT : step;
}
