#include "native/disassembler.h"

#include "common/lazy/capstone.h"
#include "native/vector_size_x86_64.h"

enum {
    EVEX_PREFIX = 0x62,
    TWO_BYTE_OPCODE = 0x0f,
    BRANCH_SHORT = 0x70,
    BRANCH_NEAR = 0x80, /* after TWO_BYTE_OPCODE */
    CONDITION_BITS = 0x0f,
    CALL_NEAR = 0xe8,
    JUMP_NEAR = 0xe9,
    JUMP_SHORT = 0xeb,
    POP_RBX = 0x5b,
    POP_RDI = 0x5f,
    RET = 0xc3,
    LEAVE = 0xc9,
    HLT = 0xf4,
};

static enum flow flow_of(csh handle, const cs_insn *decoded)
{
    switch (decoded->id) {
    case X86_INS_NOP:
        return FLOW_PADDING;
    case X86_INS_JMP:
        return FLOW_JUMP;
    case X86_INS_CALL:
        return FLOW_CALL;
    case X86_INS_RET:
        return FLOW_RETURN;
    case X86_INS_HLT:
    case X86_INS_INT3:
    case X86_INS_UD2:
        return FLOW_TRAP;
    default:
        return cs_insn_group(handle, decoded, CS_GRP_BRANCH_RELATIVE) ? FLOW_BRANCH : FLOW_NEXT;
    }
}

static void describe(csh handle, const cs_insn *decoded, struct machine_instruction *out,
                     struct buffer *texts)
{
    out->size = decoded->size;
    out->flow = flow_of(handle, decoded);
    buffer_append_text(texts, decoded->mnemonic);
    if (decoded->op_str[0])
        buffer_append_byte(texts, ' ');
    buffer_append_text(texts, decoded->op_str);
    const cs_x86_op *operand = decoded->detail->x86.operands;
    if (out->flow != FLOW_CALL && out->flow != FLOW_BRANCH && out->flow != FLOW_JUMP)
        return;
    if (operand->type == X86_OP_IMM)
        out->target = operand->imm;
    else if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP)
        out->slot = out->address + out->size + operand->mem.disp;
}

static void describe_bytes(const uint8_t *code, size_t size, struct machine_instruction *out,
                           struct buffer *texts)
{
    out->size = size;
    for (size_t i = 0; i < size; i++)
        buffer_printf(texts, "%s0x%02x", i ? ", " : ".byte ", code[i]);
}

static void decode(csh handle, cs_insn *decoded, const uint8_t *code, size_t left,
                   struct machine_instruction *out, struct buffer *texts)
{
    size_t vector_size = MIN(vector_instruction_size(code, left), left);
    const uint8_t *next = code;
    uint64_t address = out->address;
    /* Capstone 4 takes a byte too many for AVX-512 with a rounding mode. */
    if (decoded && cs_disasm_iter(handle, &next, &left, &address, decoded) &&
        (code[0] != EVEX_PREFIX || decoded->size == vector_size))
        describe(handle, decoded, out, texts);
    else
        describe_bytes(code, MAX(vector_size, (size_t)1), out, texts);
    buffer_append_byte(texts, '\0');
}

struct disassembly disassemble(const uint8_t *code, size_t size, uint64_t address)
{
    csh handle = 0;
    cs_insn *decoded = NULL;
    if (cs_open(CS_ARCH_X86, CS_MODE_64, &handle) == CS_ERR_OK) {
        cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
        decoded = cs_malloc(handle);
    }
    struct disassembly all = {0};
    for (size_t offset = 0; offset < size;) {
        struct machine_instruction next = {.address = address + offset, .text = all.texts.size};
        decode(handle, decoded, code + offset, size - offset, &next, &all.texts);
        array_push(&all.instructions, next);
        offset += next.size;
    }
    if (decoded)
        cs_free(decoded, 1);
    if (handle)
        cs_close(&handle);
    return all;
}

void disassembly_deinit(struct disassembly *disassembly)
{
    array_deinit(&disassembly->instructions);
    buffer_deinit(&disassembly->texts);
}

static int compare_with_instruction(const void *key, const void *element)
{
    const struct machine_instruction *instruction = element;
    uint64_t address = *(const uint64_t *)key;
    return address < instruction->address ? -1
                                          : address - instruction->address >= instruction->size;
}

size_t disassembly_find(const struct disassembly *disassembly, uint64_t address)
{
    const struct machine_instruction *all = disassembly->instructions.items;
    const struct machine_instruction *found =
        all ? bsearch(&address, all, disassembly->instructions.count, sizeof(*all),
                      compare_with_instruction)
            : NULL;
    return found ? (size_t)(found - all) : SIZE_MAX;
}

/* The size of the opcode, if a 32-bit distance follows it; else 0. */
static size_t far_opcode_size(const uint8_t *code, size_t size)
{
    if (size > sizeof(int32_t) && (code[0] == CALL_NEAR || code[0] == JUMP_NEAR))
        return 1;
    bool is_branch = size > 1 + sizeof(int32_t) && code[0] == TWO_BYTE_OPCODE &&
                     (code[1] & ~CONDITION_BITS) == BRANCH_NEAR;
    return is_branch ? 2 : 0;
}

bool read_direct_transfer(const uint8_t *code, size_t size, uint64_t address,
                          struct machine_instruction *transfer)
{
    size_t length = far_opcode_size(code, size);
    int32_t distance;
    if (length) {
        memcpy(&distance, code + length, sizeof(distance));
        length += sizeof(distance);
    } else if (size >= 2 &&
               (code[0] == JUMP_SHORT || (code[0] & ~CONDITION_BITS) == BRANCH_SHORT)) {
        distance = code[1] - (code[1] > INT8_MAX ? UINT8_MAX + 1 : 0);
        length = 2;
    } else {
        return false;
    }
    *transfer = (struct machine_instruction){address, address + length + distance, .size = length,
                                             .flow = FLOW_BRANCH};
    if (code[0] == CALL_NEAR)
        transfer->flow = FLOW_CALL;
    else if (code[0] == JUMP_NEAR || code[0] == JUMP_SHORT)
        transfer->flow = FLOW_JUMP;
    return true;
}

size_t find_far_transfer(const uint8_t *code, size_t size, size_t offset)
{
    while (offset < size && !far_opcode_size(code + offset, size - offset))
        offset++;
    return MIN(offset, size);
}

bool seems_to_have_return(const uint8_t *code, size_t size)
{
    for (size_t i = 1; i < size; i++)
        if (code[i] == RET && (i + 1 == size || code[i - 1] == LEAVE ||
                               (code[i - 1] >= POP_RBX && code[i - 1] <= POP_RDI)))
            return true;
    return false;
}

size_t size_without_filling(const uint8_t *code, size_t size)
{
    /* One stays, since an instruction's last byte may look the same. */
    size_t end = size;
    while (end && code[end - 1] == HLT)
        end--;
    return MIN(end + 1, size);
}
