#include "collector/unwind/emulator_x86_64.h"

#include "common/hash.h"

enum {
    WORD = 8,
    MAX_PENDING_PATHS = 24,
    VISITED_SLOTS = 1024
};

static bool is_inside(const struct code_view *code, uint64_t address)
{
    return address >= code->start && address < code->end;
}

struct instruction code_view_decode(const struct code_view *code, uint64_t address)
{
    if (!is_inside(code, address))
        return (struct instruction){.operation = OP_STOP};
    const struct instruction *cached = code->decoded ? map_get(code->decoded, address) : NULL;
    if (cached)
        return *cached;
    uint8_t bytes[MAX_INSTRUCTION_SIZE];
    size_t size = address_space_read_code(code->space, address, bytes, sizeof(bytes));
    struct instruction instruction = decoder_decode(code->decoder, bytes, size, address);
    if (code->decoded && instruction.operation != OP_STOP)
        map_put(code->decoded, address, alloc_copy(&instruction, sizeof(instruction)));
    return instruction;
}

void machine_init(struct machine *machine, const struct registers *registers,
                  const struct stack_copy *stack)
{
    machine->registers = *registers;
    machine->stack = stack;
    machine->crossed_call = machine->left_frame = false;
    machine->store_count = 0;
}

static void machine_copy(struct machine *to, const struct machine *from)
{
    memcpy(to, from, offsetof(struct machine, stores) + from->store_count * sizeof(*from->stores));
}

static size_t find_store(const struct machine *machine, uint64_t address)
{
    size_t i = 0;
    while (i < machine->store_count && machine->stores[i].address != address)
        i++;
    return i;
}

bool machine_has_stored(const struct machine *machine, uint64_t address)
{
    return find_store(machine, address) < machine->store_count;
}

bool machine_load(const struct machine *machine, uint64_t address, uint64_t *word)
{
    size_t i = find_store(machine, address);
    if (i == machine->store_count)
        return stack_copy_read(machine->stack, address, word);
    *word = machine->stores[i].value;
    return machine->stores[i].known;
}

static bool is_known(const struct machine *machine, uint8_t id)
{
    return id != NO_REGISTER && register_is_known(&machine->registers, id);
}

static void store(struct machine *machine, uint64_t address, uint8_t source)
{
    enum {
        NEAR = 1 << 16
    };
    if (address - machine->registers.value[REGISTER_SP] + NEAR > 2 * NEAR)
        return;
    size_t i = find_store(machine, address);
    if (i == MAX_EMULATED_STORES) {
        /* Out of room, what we know of the stack is no longer reliable. */
        register_forget(&machine->registers, REGISTER_SP);
        return;
    }
    bool known = is_known(machine, source);
    machine->stores[i] =
        (struct emulated_store){address, known ? machine->registers.value[source] : 0, known};
    machine->store_count = MAX(machine->store_count, i + 1);
}

static void assign(struct machine *machine, uint8_t target, bool known, uint64_t value)
{
    if (target == NO_REGISTER)
        return;
    if (known)
        register_set(&machine->registers, target, value);
    else
        register_forget(&machine->registers, target);
}

static void load(struct machine *machine, uint8_t target, uint8_t base, uint64_t displacement)
{
    uint64_t word = 0;
    bool known = is_known(machine, base) &&
                 machine_load(machine, machine->registers.value[base] + displacement, &word);
    assign(machine, target, known, word);
}

static void pop(struct machine *machine, uint8_t target)
{
    machine->registers.value[REGISTER_SP] += WORD;
    load(machine, target, REGISTER_SP, -(uint64_t)WORD);
}

bool machine_execute(struct machine *machine, const struct code_view *code,
                     const struct instruction *instruction)
{
    uint64_t *value = machine->registers.value;
    uint8_t target = instruction->target, source = instruction->source;
    switch (instruction->operation) {
    case OP_OTHER:
        machine->registers.known &= ~instruction->clobbers | REGISTER_BIT(REGISTER_PC);
        break;
    case OP_SET:
        if (source == NO_REGISTER)
            assign(machine, target, true, instruction->value);
        else
            assign(machine, target, is_known(machine, source), value[source] + instruction->value);
        break;
    case OP_AND:
        value[target] &= instruction->value;
        break;
    case OP_LOAD:
        load(machine, target, source, instruction->value);
        break;
    case OP_STORE:
        if (is_known(machine, target))
            store(machine, value[target] + instruction->value, source);
        break;
    case OP_PUSH:
        if (is_known(machine, REGISTER_SP))
            store(machine, value[REGISTER_SP] - WORD, source);
        value[REGISTER_SP] -= WORD;
        break;
    case OP_POP:
        pop(machine, target);
        break;
    case OP_LEAVE:
        assign(machine, REGISTER_SP, is_known(machine, REGISTER_FP), value[REGISTER_FP]);
        pop(machine, REGISTER_FP);
        machine->left_frame = true;
        break;
    case OP_CALL:
        machine->registers.known &=
            REGISTERS_CALLEE_SAVED | REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_PC);
        machine->crossed_call = true;
        break;
    case OP_COMPARE:
    case OP_BRANCH:
        break;
    case OP_JUMP:
        if (!is_inside(code, instruction->value))
            return false;
        value[REGISTER_PC] = instruction->value;
        return true;
    default:
        return false;
    }
    value[REGISTER_PC] += instruction->size;
    return true;
}

bool machine_run_to(struct machine *machine, const struct code_view *code, uint64_t address,
                    size_t max_instructions)
{
    while (machine->registers.value[REGISTER_PC] != address) {
        struct instruction next = code_view_decode(code, machine->registers.value[REGISTER_PC]);
        if (max_instructions-- == 0 || !machine_execute(machine, code, &next))
            return false;
    }
    return true;
}

/* Remembers the jumps that were followed. A full set counts every jump as followed. */
static bool visit(uint32_t *visited, size_t *count, uint32_t offset)
{
    size_t slot = hash_word(offset) % VISITED_SLOTS;
    for (; visited[slot]; slot = (slot + 1) % VISITED_SLOTS)
        if (visited[slot] == offset + 1)
            return false;
    if (*count >= VISITED_SLOTS / 2)
        return false;
    visited[slot] = offset + 1;
    ++*count;
    return true;
}

bool machine_search_exit(const struct machine *start, const struct code_view *code,
                         size_t max_instructions, exit_handler *handle, void *context)
{
    struct machine pending[MAX_PENDING_PATHS], machine;
    uint32_t visited[VISITED_SLOTS] = {0};
    size_t pending_count = 0, visited_count = 0;
    machine_copy(&machine, start);

    while (max_instructions-- > 0) {
        uint64_t pc = machine.registers.value[REGISTER_PC];
        struct instruction next = code_view_decode(code, pc);
        bool jumps = next.operation == OP_JUMP || next.operation == OP_BRANCH;
        bool goes_on = !jumps || visit(visited, &visited_count, pc - code->start);
        if (goes_on && next.operation == OP_BRANCH && is_inside(code, next.value) &&
            pending_count < MAX_PENDING_PATHS) {
            machine_copy(&pending[pending_count], &machine);
            pending[pending_count++].registers.value[REGISTER_PC] = next.value;
        }
        if (goes_on && machine_execute(&machine, code, &next))
            continue;
        if (goes_on && (next.operation != OP_STOP || pc == code->end) &&
            handle(context, &machine, &next))
            return true;
        if (pending_count == 0)
            break;
        machine_copy(&machine, &pending[--pending_count]);
    }
    return false;
}

bool machine_return(const struct machine *machine, struct registers *caller)
{
    *caller = machine->registers;
    caller->interrupted = false;
    caller->known &= REGISTERS_CALLEE_SAVED | REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_PC);
    caller->value[REGISTER_SP] += WORD;
    return is_known(machine, REGISTER_SP) &&
           machine_load(machine, machine->registers.value[REGISTER_SP],
                        &caller->value[REGISTER_PC]);
}
