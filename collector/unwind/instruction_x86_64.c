#include "collector/unwind/instruction_x86_64.h"

#include "collector/unwind/plain_instruction_x86_64.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/cursor.h"
#include "common/lazy/capstone.h"
#include "native/disassembler.h"
#include "native/registers_x86_64.h"
#include "native/vector_size_x86_64.h"

struct decoder {
    csh handle;
    uint64_t next_start_ns;
    cs_insn *decoded; /* NULL until the first use */
    uint8_t registers[X86_REG_ENDING];
};

/* Each register's names, in the order of enum register_id. */
static const x86_reg register_names[][5] = {
    {X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
    {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
    {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
    {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
    {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL},
    {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL},
    {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL},
    {X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL},
    {X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B},
    {X86_REG_R9, X86_REG_R9D, X86_REG_R9W, X86_REG_R9B},
    {X86_REG_R10, X86_REG_R10D, X86_REG_R10W, X86_REG_R10B},
    {X86_REG_R11, X86_REG_R11D, X86_REG_R11W, X86_REG_R11B},
    {X86_REG_R12, X86_REG_R12D, X86_REG_R12W, X86_REG_R12B},
    {X86_REG_R13, X86_REG_R13D, X86_REG_R13W, X86_REG_R13B},
    {X86_REG_R14, X86_REG_R14D, X86_REG_R14W, X86_REG_R14B},
    {X86_REG_R15, X86_REG_R15D, X86_REG_R15W, X86_REG_R15B},
};

struct decoder *decoder_create(void)
{
    struct decoder *decoder = NEW(struct decoder);
    memset(decoder->registers, NO_REGISTER, sizeof(decoder->registers));
    for (size_t id = 0; id < COUNT_OF(register_names); id++)
        for (size_t i = 0; i < COUNT_OF(register_names[id]) && register_names[id][i]; i++)
            decoder->registers[register_names[id][i]] = id;
    return decoder;
}

void decoder_destroy(struct decoder *decoder)
{
    if (decoder->decoded)
        cs_free(decoder->decoded, 1);
    if (decoder->handle)
        cs_close(&decoder->handle);
    free(decoder);
}

static bool decoder_start(struct decoder *decoder)
{
    if (decoder->handle || monotonic_ns() < decoder->next_start_ns)
        return decoder->decoded;
    /* Loading fails while we are short of descriptors. */
    decoder->next_start_ns = monotonic_ns() + NS_PER_S;
    if (lazy_library_load("capstone") &&
        cs_open(CS_ARCH_X86, CS_MODE_64, &decoder->handle) == CS_ERR_OK) {
        cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
        decoder->decoded = cs_malloc(decoder->handle);
    }
    return decoder->decoded;
}

static uint8_t whole_register(const struct decoder *decoder, const cs_x86_op *operand)
{
    return operand->type == X86_OP_REG && operand->size == 8 ? decoder->registers[operand->reg]
                                                             : NO_REGISTER;
}

/* The base of an operand of the form [base + displacement]. */
static uint8_t plain_base(const struct decoder *decoder, const cs_x86_op *operand)
{
    return operand->type == X86_OP_MEM && !operand->mem.index && !operand->mem.segment
               ? decoder->registers[operand->mem.base]
               : NO_REGISTER;
}

static struct instruction classify_move(const struct decoder *decoder, const cs_x86_op *to,
                                        const cs_x86_op *from)
{
    uint8_t target = whole_register(decoder, to), source = whole_register(decoder, from);
    if (target != NO_REGISTER && source != NO_REGISTER)
        return instruction_of(OP_SET, target, source, 0);
    if (target != NO_REGISTER && from->type == X86_OP_IMM)
        return instruction_of(OP_SET, target, NO_REGISTER, from->imm);
    if (target != NO_REGISTER && plain_base(decoder, from) != NO_REGISTER)
        return instruction_of(OP_LOAD, target, plain_base(decoder, from), from->mem.disp);
    if (to->size == 8 && plain_base(decoder, to) != NO_REGISTER)
        return instruction_of(OP_STORE, plain_base(decoder, to), source, to->mem.disp);
    return instruction_of(OP_OTHER, NO_REGISTER, NO_REGISTER, 0);
}

static struct instruction classify(const struct decoder *decoder, const cs_insn *decoded)
{
    const cs_x86 *x86 = &decoded->detail->x86;
    const cs_x86_op *first = &x86->operands[0], *second = &x86->operands[1];
    uint8_t reg = x86->op_count > 0 ? whole_register(decoder, first) : NO_REGISTER;
    bool with_constant = reg != NO_REGISTER && x86->op_count == 2 && second->type == X86_OP_IMM;

    switch (decoded->id) {
    case X86_INS_MOV:
    case X86_INS_MOVABS:
        return classify_move(decoder, first, second);
    case X86_INS_LEA:
        if (reg != NO_REGISTER && plain_base(decoder, second) != NO_REGISTER)
            return instruction_of(OP_SET, reg, plain_base(decoder, second), second->mem.disp);
        break;
    case X86_INS_ADD:
    case X86_INS_SUB:
        if (with_constant)
            return instruction_of(OP_SET, reg, reg,
                                  decoded->id == X86_INS_ADD ? (uint64_t)second->imm
                                                             : -(uint64_t)second->imm);
        break;
    case X86_INS_AND:
        if (with_constant)
            return instruction_of(OP_AND, reg, NO_REGISTER, second->imm);
        break;
    case X86_INS_CMP:
    case X86_INS_TEST:
        return instruction_of(
            OP_COMPARE, NO_REGISTER,
            first->type == X86_OP_REG ? decoder->registers[first->reg] : NO_REGISTER, 0);
    case X86_INS_PUSH:
    case X86_INS_PUSHFQ:
        return instruction_of(OP_PUSH, NO_REGISTER, reg, 0);
    case X86_INS_POP:
    case X86_INS_POPFQ:
        return instruction_of(OP_POP, reg, NO_REGISTER, 0);
    case X86_INS_LEAVE:
        return instruction_of(OP_LEAVE, NO_REGISTER, NO_REGISTER, 0);
    case X86_INS_CALL:
        return instruction_of(OP_CALL, NO_REGISTER, NO_REGISTER, 0);
    case X86_INS_RET:
        return instruction_of(OP_RETURN, NO_REGISTER, NO_REGISTER, 0);
    case X86_INS_JMP:
        return first->type == X86_OP_IMM
                   ? instruction_of(OP_JUMP, NO_REGISTER, NO_REGISTER, first->imm)
                   : instruction_of(OP_JUMP_INDIRECT, NO_REGISTER, reg, 0);
    case X86_INS_HLT:
    case X86_INS_INT3:
    case X86_INS_UD2:
        return instruction_of(OP_STOP, NO_REGISTER, NO_REGISTER, 0);
    default:
        if (cs_insn_group(decoder->handle, decoded, CS_GRP_JUMP) && first->type == X86_OP_IMM)
            return instruction_of(OP_BRANCH, NO_REGISTER, NO_REGISTER, first->imm);
    }
    return instruction_of(OP_OTHER, NO_REGISTER, NO_REGISTER, 0);
}

static uint32_t written_registers(const struct decoder *decoder, const cs_insn *decoded)
{
    cs_regs read, written;
    uint8_t read_count, written_count;
    if (cs_regs_access(decoder->handle, decoded, read, &read_count, written, &written_count))
        return REGISTERS_ALL;
    uint32_t bits = 0;
    for (uint8_t i = 0; i < written_count; i++)
        if (written[i] < X86_REG_ENDING && decoder->registers[written[i]] != NO_REGISTER)
            bits |= REGISTER_BIT(decoder->registers[written[i]]);
    return bits;
}

static struct instruction classify_transfer(const struct machine_instruction *transfer)
{
    struct instruction instruction = instruction_of(OP_CALL, NO_REGISTER, NO_REGISTER, 0);
    if (transfer->flow != FLOW_CALL) {
        instruction.operation = transfer->flow == FLOW_JUMP ? OP_JUMP : OP_BRANCH;
        instruction.value = transfer->target;
    }
    instruction.size = transfer->size;
    return instruction;
}

struct instruction decoder_decode_slowly(struct decoder *decoder, const uint8_t *code, size_t size,
                                         uint64_t address)
{
    size = MIN(size, (size_t)MAX_INSTRUCTION_SIZE);
    const uint8_t *next = code;
    size_t left = size;
    if (!decoder_start(decoder) ||
        !cs_disasm_iter(decoder->handle, &next, &left, &address, decoder->decoded)) {
        size_t vector_size = vector_instruction_size(code, size);
        return (struct instruction){
            .operation = vector_size ? OP_OTHER : OP_STOP,
            .size = vector_size,
            .clobbers = REGISTERS_ALL & ~(REGISTERS_CALLEE_SAVED | REGISTER_BIT(REGISTER_SP)),
        };
    }
    struct instruction instruction = classify(decoder, decoder->decoded);
    instruction.size = decoder->decoded->size;
    if (instruction.operation == OP_OTHER)
        instruction.clobbers = written_registers(decoder, decoder->decoded);
    return instruction;
}

struct instruction decoder_decode(struct decoder *decoder, const uint8_t *code, size_t size,
                                  uint64_t address)
{
    struct machine_instruction transfer;
    if (read_direct_transfer(code, size, address, &transfer))
        return classify_transfer(&transfer);
    struct instruction plain;
    return plain_instruction_decode(code, size, &plain)
               ? plain
               : decoder_decode_slowly(decoder, code, size, address);
}

bool call_precedes(const uint8_t *code, uint64_t return_address, uint64_t *target)
{
    const uint8_t *end = code + CALL_SITE_SIZE;
    *target = 0;
    /* `movabs r10, target; call r10`, and the same through rax: how HotSpot calls far. */
    if (memcmp(end - 13, "\x49\xba", 2) == 0 && memcmp(end - 3, "\x41\xff\xd2", 3) == 0) {
        memcpy(target, end - 11, sizeof(*target));
        return true;
    }
    if (memcmp(end - 12, "\x48\xb8", 2) == 0 && memcmp(end - 2, "\xff\xd0", 2) == 0) {
        memcpy(target, end - 10, sizeof(*target));
        return true;
    }
    if (end[-5] == 0xe8) {
        int32_t distance;
        memcpy(&distance, end - 4, sizeof(distance));
        *target = return_address + distance;
        return true;
    }
    for (const uint8_t *opcode = end - 2; opcode >= end - 7; opcode--)
        if (opcode[0] == 0xff && (opcode[1] & 0x38) == 0x10 &&
            opcode + 1 + operand_size(opcode[1], opcode + 2 < end ? opcode[2] : 0) == end)
            return true;
    return false;
}
