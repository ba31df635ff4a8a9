/*
 * libunwind's remote API runs an FDE up to an address and hands out the resulting state, which is
 * opaque. To learn what it says, we apply it once to made-up registers, each far from the others:
 * the CFA that comes out tells its register and offset, and libunwind tells each saved slot. If it
 * reads the FDE while applying the state, an expression is at work, and the state itself is kept.
 * unw_step() is never called, so none of its guesses can pass for a rule.
 */
#include "native/frame_rule.h"

#include <libunwind-x86_64.h>
#include <pthread.h>

#include "common/alloc.h"
#include "common/cleanup.h"
#include "native/frame_program.h"

/* Exported for libunwind's own ptrace and core dump back ends, but in no installed header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
                        unw_proc_info_t *info, int need_unwind_info, void *argument);

_Static_assert((int)UNW_X86_64_RBP == REGISTER_RBP && (int)UNW_X86_64_RIP == REGISTER_RIP,
               "libunwind numbers registers as DWARF does");

/* Not canonical, so no stack is there. */
#define PROGRAM_ADDRESS UINT64_C(0x5000000000000000)

enum {
    PROBE_SHIFT = 40
};

/* All that libunwind can see. */
struct machine {
    const struct frame_entry *entry;
    const struct buffer *program;
    const struct registers *registers;
    const struct stack_copy *stack; /* NULL while probing */
    bool has_read_program;
    bool has_missed_stack;
    uint64_t last_stack_address;
};

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
                          int need_unwind_info, void *argument)
{
    const struct machine *machine = argument;
    if (!machine->entry || ip < machine->entry->start_vaddr || ip >= machine->entry->end_vaddr)
        return -UNW_ENOINFO;
    unw_dyn_info_t table = {
        .start_ip = machine->entry->start_vaddr,
        .end_ip = machine->entry->end_vaddr,
        .format = UNW_INFO_FORMAT_IP_OFFSET,
        .u.rti = {.segbase = PROGRAM_ADDRESS,
                  .table_data = PROGRAM_ADDRESS,
                  .table_len = FRAME_PROGRAM_TABLE_SIZE / sizeof(unw_word_t)},
    };
    return search_unwind_table(space, ip, &table, info, need_unwind_info, argument);
}

static void put_unwind_info(UNUSED unw_addr_space_t space, UNUSED unw_proc_info_t *info,
                            UNUSED void *argument)
{
}

static int get_dyn_info_list_addr(UNUSED unw_addr_space_t space, unw_word_t *address,
                                  UNUSED void *argument)
{
    *address = 0;
    return -UNW_ENOINFO;
}

static int access_mem(UNUSED unw_addr_space_t space, unw_word_t address, unw_word_t *value,
                      int write, void *argument)
{
    struct machine *machine = argument;
    struct stack_copy program = {PROGRAM_ADDRESS, machine->program->data,
                                 .size = machine->program->size};
    *value = 0;
    if (write)
        return -UNW_EINVAL;
    if (stack_copy_read(&program, address, value)) {
        machine->has_read_program = true;
        return 0;
    }
    machine->last_stack_address = address;
    if (!machine->stack) {
        *value = ~address;
        return 0;
    }
    machine->has_missed_stack = !stack_copy_read(machine->stack, address, value);
    return machine->has_missed_stack ? -UNW_EINVAL : 0;
}

static int access_reg(UNUSED unw_addr_space_t space, unw_regnum_t id, unw_word_t *value, int write,
                      void *argument)
{
    const struct machine *machine = argument;
    if (write || id < 0 || id >= REGISTER_COUNT || !register_is_known(machine->registers, id))
        return -UNW_EBADREG;
    *value = machine->registers->value[id];
    return 0;
}

/* It holds no state that we use, so one serves every image and thread. */
static unw_addr_space_t address_space;

static void create_address_space(void)
{
    unw_accessors_t accessors = {
        .find_proc_info = find_proc_info,
        .put_unwind_info = put_unwind_info,
        .get_dyn_info_list_addr = get_dyn_info_list_addr,
        .access_mem = access_mem,
        .access_reg = access_reg,
    };
    address_space = unw_create_addr_space(&accessors, 0);
}

static bool start_cursor(unw_cursor_t *cursor, struct machine *machine)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_address_space);
    return address_space && unw_init_remote(cursor, address_space, machine) == 0;
}

struct state_search {
    uint64_t vaddr;
    struct frame_rule *rule;
};

static int keep_state(void *argument, void *state, size_t size, unw_word_t start, unw_word_t end)
{
    struct state_search *search = argument;
    if (search->vaddr < start || search->vaddr >= end)
        return 0;
    search->rule = alloc_zeroed(1, sizeof(*search->rule) + size);
    memcpy(search->rule->state, state, size);
    search->rule->start_vaddr = start;
    search->rule->end_vaddr = end;
    return -UNW_ESTOPUNWIND;
}

static unw_save_loc_t save_location(unw_cursor_t *cursor, enum register_id id)
{
    unw_save_loc_t location = {.type = UNW_SLT_NONE};
    unw_get_save_loc(cursor, (int)id, &location);
    return location;
}

/* The caller's sp is the CFA, except in the likes of longjmp, which give it a rule of its own. */
static bool sp_is_cfa(unw_save_loc_t sp, uint64_t cfa)
{
    return sp.type == UNW_SLT_NONE || (sp.type == UNW_SLT_REG && sp.u.regnum == REGISTER_SP) ||
           (sp.type == UNW_SLT_MEMORY && sp.u.addr == cfa);
}

static bool simplify(struct frame_rule *rule, unw_cursor_t *probed, const struct registers *probe)
{
    unw_word_t cfa;
    unw_save_loc_t pc = save_location(probed, REGISTER_PC);
    if (unw_get_reg(probed, UNW_X86_64_CFA, &cfa) != 0 || pc.type != UNW_SLT_MEMORY ||
        pc.u.addr != cfa - sizeof(uint64_t) || !sp_is_cfa(save_location(probed, REGISTER_SP), cfa))
        return false;
    uint64_t base = ((cfa + INT32_MAX) >> PROBE_SHIFT) - 1;
    if (base >= REGISTER_PC)
        return false;
    rule->cfa_register = base;
    rule->cfa_offset = (int32_t)(cfa - probe->value[base]);
    for (int i = 0; i < SAVED_REGISTER_COUNT; i++) {
        unw_save_loc_t saved = save_location(probed, saved_registers[i]);
        if (saved.type == UNW_SLT_NONE)
            rule->slots[i] = SLOT_LOST;
        else if (saved.type == UNW_SLT_REG && saved.u.regnum == (int)saved_registers[i])
            rule->slots[i] = SLOT_UNCHANGED;
        else if (saved.type == UNW_SLT_MEMORY && cfa - saved.u.addr - 1 < INT32_MAX)
            rule->slots[i] = (int32_t)(saved.u.addr - cfa);
        else
            return false;
    }
    return probe->value[base] + rule->cfa_offset == cfa;
}

static enum frame_rule_kind classify(struct frame_rule *rule, unw_cursor_t *cursor,
                                     struct machine *machine)
{
    machine->has_read_program = false;
    if (unw_apply_reg_state(cursor, rule->state) < 0)
        return RULE_BAD;
    rule->has_expression = machine->has_read_program;
    unw_save_loc_t pc = save_location(cursor, REGISTER_PC);
    if (pc.type == UNW_SLT_NONE)
        return RULE_ROOT;
    if (pc.type == UNW_SLT_REG && pc.u.regnum == REGISTER_PC)
        return RULE_BAD;
    if (rule->has_expression || rule->is_signal_frame)
        return RULE_GENERAL;
    return simplify(rule, cursor, machine->registers) ? RULE_SIMPLE : RULE_GENERAL;
}

struct frame_rule *frame_rule_create(const struct frame_entry *entry, const struct buffer *program,
                                     uint64_t vaddr)
{
    struct registers probe = {0};
    for (int id = 0; id < REGISTER_COUNT; id++)
        register_set(&probe, id, id == REGISTER_PC ? vaddr : (uint64_t)(id + 1) << PROBE_SHIFT);
    struct machine machine = {.entry = entry, .program = program, .registers = &probe};
    struct state_search search = {.vaddr = vaddr};
    unw_cursor_t cursor;
    if (start_cursor(&cursor, &machine))
        unw_reg_states_iterate(&cursor, keep_state, &search);
    if (!search.rule)
        return NULL;

    AUTO_FREE struct frame_rule *rule = search.rule;
    rule->program = program;
    rule->is_signal_frame = entry->is_signal_frame;
    rule->kind = classify(rule, &cursor, &machine);
    return rule->kind == RULE_GENERAL ? TAKE(rule) : alloc_copy(rule, sizeof(*rule));
}

static bool read_caller_sp(unw_cursor_t *cursor, const struct machine *machine, uint64_t cfa,
                           uint64_t *sp)
{
    unw_save_loc_t location = save_location(cursor, REGISTER_SP);
    *sp = cfa;
    if (sp_is_cfa(location, cfa))
        return true;
    if (location.type == UNW_SLT_MEMORY)
        return stack_copy_read(machine->stack, location.u.addr, sp);
    return access_reg(NULL, location.u.regnum, sp, 0, (void *)machine) == 0;
}

/*
 * Compilers leave a register's rule in force after an epilogue has popped it. Its slot is then
 * below sp or, in a realigned frame whose slots hang on the popped rbp, anywhere outside the frame.
 */
static bool is_popped(const struct frame_rule *rule, const struct registers *callee, uint64_t cfa,
                      uint64_t slot)
{
    return !rule->is_signal_frame && callee->interrupted &&
           (slot < callee->value[REGISTER_SP] || (rule->has_expression && slot >= cfa));
}

enum unwind_step frame_rule_apply(const struct frame_rule *rule, const struct stack_copy *stack,
                                  const struct registers *callee, struct registers *caller)
{
    struct machine machine = {.program = rule->program, .registers = callee, .stack = stack};
    unw_cursor_t cursor;
    unw_word_t cfa, pc, sp, value;
    if (!start_cursor(&cursor, &machine) || unw_apply_reg_state(&cursor, (void *)rule->state) < 0 ||
        unw_get_reg(&cursor, UNW_X86_64_CFA, &cfa) != 0 ||
        unw_get_reg(&cursor, UNW_REG_IP, &pc) != 0 || !read_caller_sp(&cursor, &machine, cfa, &sp))
        return machine.has_missed_stack && machine.last_stack_address >= callee->value[REGISTER_SP]
                   ? UNWIND_PAST_STACK
                   : UNWIND_FAILED;

    *caller = (struct registers){.interrupted = rule->is_signal_frame};
    uint32_t wanted = rule->is_signal_frame ? REGISTERS_ALL : REGISTERS_CALLEE_SAVED;
    for (int id = 0; id < REGISTER_PC; id++) {
        if (!(wanted & REGISTER_BIT(id)))
            continue;
        machine.last_stack_address = 0;
        bool is_known = unw_get_reg(&cursor, id, &value) == 0;
        if (machine.last_stack_address &&
            is_popped(rule, callee, cfa, machine.last_stack_address)) {
            is_known = register_is_known(callee, id);
            value = callee->value[id];
        }
        if (is_known)
            register_set(caller, id, value);
    }
    register_set(caller, REGISTER_SP, sp);
    register_set(caller, REGISTER_PC, pc);
    return UNWIND_STEPPED;
}
