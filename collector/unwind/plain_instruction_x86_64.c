#include "collector/unwind/plain_instruction_x86_64.h"

#include "common/cursor.h"
#include "common/macros.h"
#include "native/registers_x86_64.h"
#include "native/vector_size_x86_64.h"

enum {
    REX = 0x40,
    REX_WIDE = 8,
    REX_REGISTER = 4,
    REX_INDEX = 2,
    REX_BASE = 1,
    SHORT_OPERANDS = 0x66,
    TWO_BYTES = 0x0f,
    /* In many opcodes. */
    NOT_BYTES = 1,
    TO_REGISTER = 2,
};

/* Of the arithmetic opcodes, in bits 3 to 5 of either the opcode or the ModRM byte. */
enum {
    ADD = 0,
    AND = 4,
    SUBTRACT = 5,
    COMPARISON = 7
};

struct reading {
    struct cursor in;
    uint8_t rex;
    uint8_t extension; /* of the opcode, where the ModRM byte names no register */
    uint8_t named;     /* the register that it names otherwise */
    uint8_t direct;    /* the other operand, if that is a register */
    uint8_t base;      /* or if it is [base + displacement] */
    uint64_t displacement;
};

static uint8_t register_at(const struct reading *reading, unsigned bits, unsigned rex_bit,
                           bool is_byte)
{
    static const uint8_t first_eight[] = {REGISTER_RAX, REGISTER_RCX, REGISTER_RDX, REGISTER_RBX,
                                          REGISTER_RSP, REGISTER_RBP, REGISTER_RSI, REGISTER_RDI};
    if (reading->rex & rex_bit)
        return REGISTER_R8 + (bits & 7);
    return first_eight[bits & (is_byte && !reading->rex ? 3 : 7)]; /* ah is a part of rax */
}

static uint64_t read_signed(struct reading *reading, bool is_byte)
{
    return is_byte ? (uint64_t)(int8_t)cursor_u8(&reading->in)
                   : (uint64_t)(int32_t)cursor_u32(&reading->in);
}

static void read_operands(struct reading *reading, bool are_bytes)
{
    uint8_t modrm = cursor_u8(&reading->in), mode = modrm >> 6, base = modrm & 7;
    reading->extension = modrm >> 3 & 7;
    reading->named = register_at(reading, reading->extension, REX_REGISTER, are_bytes);
    reading->direct = mode == 3 ? register_at(reading, base, REX_BASE, are_bytes) : NO_REGISTER;
    reading->base = NO_REGISTER;
    if (mode == 3)
        return;
    bool has_index = false;
    if (base == 4) {
        uint8_t sib = cursor_u8(&reading->in);
        base = sib & 7;
        has_index = (sib >> 3 & 7) != 4 || reading->rex & REX_INDEX;
    }
    bool has_base = mode != 0 || base != 5;
    if (mode != 0 || !has_base)
        reading->displacement = read_signed(reading, mode == 1);
    if (has_base && !has_index)
        reading->base = register_at(reading, base, REX_BASE, false);
}

static struct instruction clobbering(uint8_t id)
{
    struct instruction instruction = instruction_of(OP_OTHER, NO_REGISTER, NO_REGISTER, 0);
    instruction.clobbers = id == NO_REGISTER ? 0 : REGISTER_BIT(id);
    return instruction;
}

static struct instruction comparing(uint8_t id)
{
    return instruction_of(OP_COMPARE, NO_REGISTER, id, 0);
}

static struct instruction not_plain(struct reading *reading)
{
    reading->in.failed = true;
    return (struct instruction){0};
}

static bool is_wide(const struct reading *reading, uint8_t opcode)
{
    return reading->rex & REX_WIDE && opcode & NOT_BYTES;
}

static struct instruction read_move(struct reading *reading, uint8_t opcode)
{
    read_operands(reading, !(opcode & NOT_BYTES));
    uint8_t to = opcode & TO_REGISTER ? reading->named : reading->direct;
    uint8_t from = opcode & TO_REGISTER ? reading->direct : reading->named;
    if (is_wide(reading, opcode) && reading->direct != NO_REGISTER)
        return instruction_of(OP_SET, to, from, 0);
    if (!is_wide(reading, opcode) || reading->base == NO_REGISTER)
        return clobbering(to);
    return opcode & TO_REGISTER
               ? instruction_of(OP_LOAD, to, reading->base, reading->displacement)
               : instruction_of(OP_STORE, reading->base, from, reading->displacement);
}

static struct instruction read_move_of_constant(struct reading *reading, uint8_t opcode)
{
    read_operands(reading, !(opcode & NOT_BYTES));
    uint64_t constant = read_signed(reading, !(opcode & NOT_BYTES));
    if (reading->extension != 0)
        return not_plain(reading);
    if (is_wide(reading, opcode) && reading->direct != NO_REGISTER)
        return instruction_of(OP_SET, reading->direct, NO_REGISTER, constant);
    if (is_wide(reading, opcode) && reading->base != NO_REGISTER)
        return instruction_of(OP_STORE, reading->base, NO_REGISTER, reading->displacement);
    return clobbering(reading->direct);
}

static struct instruction read_arithmetic(struct reading *reading, uint8_t opcode)
{
    read_operands(reading, !(opcode & NOT_BYTES));
    uint8_t first = opcode & TO_REGISTER ? reading->named : reading->direct;
    return opcode >> 3 == COMPARISON ? comparing(first) : clobbering(first);
}

static struct instruction read_arithmetic_with_constant(struct reading *reading, uint8_t opcode)
{
    read_operands(reading, !(opcode & NOT_BYTES));
    uint64_t constant = read_signed(reading, opcode != 0x81);
    uint8_t target = reading->direct, operation = reading->extension;
    if (operation == COMPARISON)
        return comparing(target);
    if (!is_wide(reading, opcode) || target == NO_REGISTER)
        return clobbering(target);
    if (operation == ADD || operation == SUBTRACT)
        return instruction_of(OP_SET, target, target, operation == ADD ? constant : -constant);
    return operation == AND ? instruction_of(OP_AND, target, NO_REGISTER, constant)
                            : clobbering(target);
}

static struct instruction read_second_opcode(struct reading *reading)
{
    uint8_t opcode = cursor_u8(&reading->in);
    read_operands(reading, opcode >> 4 == 9);
    switch (opcode) {
    case 0x18: /* prefetch */
        return reading->extension < 4 && reading->direct == NO_REGISTER ? clobbering(NO_REGISTER)
                                                                        : not_plain(reading);
    case 0x90 ... 0x9f: /* set */
        return reading->extension == 0 ? clobbering(reading->direct) : not_plain(reading);
    case 0x1f: /* nop */
        return reading->extension == 0 && reading->direct == NO_REGISTER ? clobbering(NO_REGISTER)
                                                                         : not_plain(reading);
    case 0x40 ... 0x4f: /* cmov */
    case 0xaf:          /* imul */
    case 0xb6 ... 0xb7: /* movzx */
    case 0xbe ... 0xbf: /* movsx */
        return clobbering(reading->named);
    default:
        return not_plain(reading);
    }
}

static struct instruction read_unary(struct reading *reading)
{
    read_operands(reading, false);
    switch (reading->extension) {
    case 0 ... 1: /* inc and dec */
        return clobbering(reading->direct);
    case 2:
        return instruction_of(OP_CALL, NO_REGISTER, NO_REGISTER, 0);
    case 4:
        return instruction_of(OP_JUMP_INDIRECT, NO_REGISTER, reading->direct, 0);
    case 6:
        return instruction_of(OP_PUSH, NO_REGISTER, reading->direct, 0);
    default:
        return not_plain(reading);
    }
}

/* Or has a shape of its own. All others of the three usual maps write only vectors and masks. */
static bool may_write_general_register(unsigned map, uint8_t opcode)
{
    static const char *const opcodes[] = {
        [1] = "\x2c\x2d\x50\x6c\x6d\x77\x78\x79\x7e\x93\xae\xc5\xd7",
        [2] = "",
        [3] = "\x14\x15\x16\x17\x60\x61\x62\x63\xf0",
    };
    return map == 0 || map >= COUNT_OF(opcodes) || (opcode && strchr(opcodes[map], opcode)) ||
           (map == 2 && opcode >= 0xe0);
}

static struct instruction read_vector(struct reading *reading, uint8_t prefix)
{
    size_t size = vector_instruction_size(reading->in.data, reading->in.size);
    uint8_t first = cursor_u8(&reading->in);
    uint8_t second = prefix == VEX2 ? first : cursor_u8(&reading->in);
    cursor_bytes(&reading->in, prefix == EVEX);
    unsigned map = prefix == VEX2 ? 1 : first & (prefix == EVEX ? 0x0f : 0x1f);
    uint8_t opcode = cursor_u8(&reading->in);
    if (map == 1 && opcode == 0x7e && (second & 3) == 1 && prefix != EVEX) { /* vmovd, vmovq */
        reading->rex = prefix == VEX3 && !(first & 0x20) ? REX | REX_BASE : REX;
        read_operands(reading, false);
        return clobbering(reading->direct);
    }
    if (size == 0 || may_write_general_register(map, opcode))
        return not_plain(reading);
    cursor_bytes(&reading->in, size - reading->in.offset);
    return clobbering(NO_REGISTER);
}

static struct instruction read_opcode(struct reading *reading, uint8_t opcode)
{
    uint8_t in_opcode = register_at(reading, opcode, REX_BASE, false);
    switch (opcode) {
    case TWO_BYTES:
        return read_second_opcode(reading);
    case EVEX:
    case VEX3:
    case VEX2:
        return reading->rex ? not_plain(reading) : read_vector(reading, opcode);
    case 0x25: /* and */
        read_signed(reading, false);
        return reading->rex ? not_plain(reading) : clobbering(REGISTER_RAX);
    case 0x50 ... 0x57:
        return instruction_of(OP_PUSH, NO_REGISTER, in_opcode, 0);
    case 0x58 ... 0x5f:
        return instruction_of(OP_POP, in_opcode, NO_REGISTER, 0);
    case 0x63: /* movsxd */
        read_operands(reading, false);
        return reading->rex & REX_WIDE ? clobbering(reading->named) : not_plain(reading);
    case 0x80 ... 0x81:
    case 0x83:
        return read_arithmetic_with_constant(reading, opcode);
    case 0x84 ... 0x85: /* test */
        read_operands(reading, !(opcode & NOT_BYTES));
        return comparing(reading->direct);
    case 0xa8 ... 0xa9:
        read_signed(reading, !(opcode & NOT_BYTES));
        return comparing(REGISTER_RAX);
    case 0x88 ... 0x8b:
        return read_move(reading, opcode);
    case 0x8d: /* lea */
        read_operands(reading, false);
        if (reading->direct != NO_REGISTER)
            return not_plain(reading);
        return reading->rex & REX_WIDE && reading->base != NO_REGISTER
                   ? instruction_of(OP_SET, reading->named, reading->base, reading->displacement)
                   : clobbering(reading->named);
    case 0x8f: /* pop */
        read_operands(reading, false);
        return reading->extension == 0 ? instruction_of(OP_POP, reading->direct, NO_REGISTER, 0)
                                       : not_plain(reading);
    case 0x90:
        return reading->rex ? not_plain(reading) : clobbering(NO_REGISTER);
    case 0xb8 ... 0xbf:
        if (reading->rex & REX_WIDE)
            return instruction_of(OP_SET, in_opcode, NO_REGISTER, cursor_u64(&reading->in));
        read_signed(reading, false);
        return clobbering(in_opcode);
    case 0xc1: /* shifts */
    case 0xd1:
        read_operands(reading, false);
        cursor_bytes(&reading->in, opcode == 0xc1);
        return reading->extension >= 4 && reading->extension != 6 ? clobbering(reading->direct)
                                                                  : not_plain(reading);
    case 0xc3:
        return instruction_of(OP_RETURN, NO_REGISTER, NO_REGISTER, 0);
    case 0xc6 ... 0xc7:
        return read_move_of_constant(reading, opcode);
    case 0xc9:
        return reading->rex ? not_plain(reading)
                            : instruction_of(OP_LEAVE, NO_REGISTER, NO_REGISTER, 0);
    case 0xf6 ... 0xf7: /* test */
        read_operands(reading, !(opcode & NOT_BYTES));
        read_signed(reading, !(opcode & NOT_BYTES));
        return reading->extension == 0 ? comparing(reading->direct) : not_plain(reading);
    case 0xff:
        return read_unary(reading);
    default:
        return opcode < REX && (opcode & 7) < 4 ? read_arithmetic(reading, opcode)
                                                : not_plain(reading);
    }
}

/* The size of what HotSpot puts around many calls, and which touches no general register; or 0. */
static size_t idiom_size(const uint8_t *code, size_t size)
{
    static const char vzeroupper[] = "\xc5\xf8\x77", fence[] = "\xf0\x83\x44\x24\xc0\x00";
    if (size >= sizeof(vzeroupper) - 1 && memcmp(code, vzeroupper, sizeof(vzeroupper) - 1) == 0)
        return sizeof(vzeroupper) - 1;
    return size >= sizeof(fence) - 1 && memcmp(code, fence, sizeof(fence) - 1) == 0
               ? sizeof(fence) - 1
               : 0;
}

bool plain_instruction_decode(const uint8_t *code, size_t size, struct instruction *out)
{
    *out = clobbering(NO_REGISTER);
    if ((out->size = idiom_size(code, size)))
        return true;
    struct reading reading = {.in = cursor_over(code, size)};
    uint8_t opcode = cursor_u8(&reading.in);
    /* Compilers lengthen a nop with this prefix. */
    bool is_prefixed = opcode == SHORT_OPERANDS;
    for (int i = 0; i < 3 && opcode == SHORT_OPERANDS; i++)
        opcode = cursor_u8(&reading.in);
    if (is_prefixed && opcode != 0x90 &&
        !(opcode == TWO_BYTES && cursor_left(&reading.in) && code[reading.in.offset] == 0x1f))
        return false;
    if ((opcode & 0xf0) == REX) {
        reading.rex = opcode;
        opcode = cursor_u8(&reading.in);
    }
    *out = read_opcode(&reading, opcode);
    out->size = reading.in.offset;
    return !reading.in.failed;
}
