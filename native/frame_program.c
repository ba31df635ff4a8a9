#include "native/frame_program.h"

#include <dwarf.h>

#include "native/registers_x86_64.h"

enum {
    INSTRUCTIONS_LIMIT = 1 << 20,
    REMEMBERED_STATES_LIMIT = 256,
    OPCODE_MASK = 0xc0, /* three opcodes keep their first operand in the other bits */
};

/*
 * Each instruction's operands: `c` the column that it sets, `r` a register that it reads, `n` a
 * LEB128 number, `e` an expression, and a digit for that many bytes.
 */
static const char *const instruction_operands[] = {
    [DW_CFA_nop] = "",
    [DW_CFA_advance_loc1] = "1",
    [DW_CFA_advance_loc2] = "2",
    [DW_CFA_advance_loc4] = "4",
    [DW_CFA_offset_extended] = "cn",
    [DW_CFA_restore_extended] = "c",
    [DW_CFA_undefined] = "c",
    [DW_CFA_same_value] = "c",
    [DW_CFA_register] = "cr",
    [DW_CFA_remember_state] = "",
    [DW_CFA_restore_state] = "",
    [DW_CFA_def_cfa] = "rn",
    [DW_CFA_def_cfa_register] = "r",
    [DW_CFA_def_cfa_offset] = "n",
    [DW_CFA_def_cfa_expression] = "e",
    [DW_CFA_expression] = "ce",
    [DW_CFA_offset_extended_sf] = "cn",
    [DW_CFA_def_cfa_sf] = "rn",
    [DW_CFA_def_cfa_offset_sf] = "n",
    [DW_CFA_val_offset] = "cn",
    [DW_CFA_val_offset_sf] = "cn",
    [DW_CFA_val_expression] = "ce",
    [DW_CFA_GNU_args_size] = "n",
    [DW_CFA_GNU_negative_offset_extended] = "cn",
};

/* Steps over one operation, if it is of those that neither jump nor trap. */
static bool skip_operation(struct cursor *expression)
{
    uint8_t operation = cursor_u8(expression);
    if (operation >= DW_OP_const1u && operation <= DW_OP_const8s)
        cursor_bytes(expression, (size_t)1 << ((operation - DW_OP_const1u) / 2));
    else if (operation == DW_OP_pick || operation == DW_OP_deref_size)
        cursor_bytes(expression, 1);
    else if (operation == DW_OP_constu || operation == DW_OP_consts ||
             operation == DW_OP_plus_uconst ||
             (operation >= DW_OP_breg0 && operation < DW_OP_breg0 + REGISTER_COUNT))
        cursor_varint(expression);
    else
        return operation == DW_OP_deref || operation == DW_OP_nop ||
               (operation >= DW_OP_dup && operation <= DW_OP_rot) ||
               (operation >= DW_OP_abs && operation <= DW_OP_xor && operation != DW_OP_div) ||
               (operation >= DW_OP_eq && operation <= DW_OP_ne) ||
               (operation >= DW_OP_lit0 && operation < DW_OP_reg0 + REGISTER_COUNT);
    return !expression->failed;
}

static bool is_safe_expression(struct cursor expression)
{
    while (cursor_left(&expression))
        if (!skip_operation(&expression))
            return false;
    return !expression.failed;
}

struct instruction {
    uint8_t opcode;
    bool has_column;
    uint64_t column;
    bool is_supported;
};

static bool read_instruction(struct cursor *in, struct instruction *instruction)
{
    uint8_t opcode = cursor_u8(in);
    const char *operands = "";
    *instruction = (struct instruction){
        .opcode = opcode,
        .is_supported = opcode != DW_CFA_val_offset && opcode != DW_CFA_val_offset_sf,
    };
    if ((opcode & OPCODE_MASK) == DW_CFA_offset || (opcode & OPCODE_MASK) == DW_CFA_restore) {
        instruction->has_column = true;
        instruction->column = opcode & ~OPCODE_MASK;
        operands = (opcode & OPCODE_MASK) == DW_CFA_offset ? "n" : "";
    } else if (!(opcode & OPCODE_MASK)) {
        operands = opcode < COUNT_OF(instruction_operands) ? instruction_operands[opcode] : NULL;
    }
    for (const char *kind = operands; kind && *kind; kind++) {
        if (*kind == 'c') {
            instruction->has_column = true;
            instruction->column = cursor_varint(in);
        } else if (*kind == 'r') {
            instruction->is_supported &= cursor_varint(in) < REGISTER_COUNT;
        } else if (*kind == 'n') {
            cursor_varint(in);
        } else if (*kind == 'e') {
            instruction->is_supported &= is_safe_expression(cursor_slice(in, cursor_varint(in)));
        } else {
            cursor_bytes(in, *kind - '0');
        }
    }
    return operands && !in->failed;
}

/* A rule that fails when it is applied: its expression pops an empty stack. */
static void append_failing_rule(struct buffer *out, const struct instruction *instruction)
{
    static const uint8_t expression[] = {2, DW_OP_drop, DW_OP_drop};
    if (instruction->has_column) {
        buffer_append_byte(out, DW_CFA_expression);
        buffer_append_byte(out, instruction->column);
    } else {
        buffer_append_byte(out, DW_CFA_def_cfa_expression);
    }
    buffer_append(out, expression, sizeof(expression));
}

static bool append_instructions(struct buffer *out, struct cursor in)
{
    int remembered = 0;
    while (cursor_left(&in)) {
        size_t start = in.offset;
        struct instruction instruction;
        if (!read_instruction(&in, &instruction))
            return false;
        remembered += (instruction.opcode == DW_CFA_remember_state) -
                      (instruction.opcode == DW_CFA_restore_state);
        if (remembered > REMEMBERED_STATES_LIMIT)
            return false;
        /* Functions of the Microsoft ABI save vector registers, which libunwind rejects. */
        if (instruction.has_column && instruction.column >= REGISTER_COUNT)
            continue;
        if (instruction.is_supported) {
            buffer_append(out, in.data + start, in.offset - start);
        } else if (instruction.has_column && instruction.column != REGISTER_PC &&
                   instruction.column != REGISTER_SP) {
            buffer_append_byte(out, DW_CFA_undefined);
            buffer_append_byte(out, instruction.column);
        } else {
            append_failing_rule(out, &instruction);
        }
    }
    return true;
}

static size_t append_u32(struct buffer *out, uint32_t value)
{
    buffer_append(out, &value, sizeof(value));
    return out->size - sizeof(value);
}

static void patch_u32(struct buffer *out, size_t offset, uint32_t value)
{
    memcpy(out->data + offset, &value, sizeof(value));
}

static void end_record(struct buffer *out, size_t start)
{
    while (out->size % sizeof(uint64_t))
        buffer_append_byte(out, DW_CFA_nop);
    patch_u32(out, start, out->size - start - sizeof(uint32_t));
}

bool frame_program_build(const struct frame_entry *entry, struct buffer *program)
{
    if (entry->return_address_column != REGISTER_PC || entry->code_alignment > INT8_MAX ||
        entry->data_alignment < INT8_MIN / 2 || entry->data_alignment > INT8_MAX / 2 ||
        entry->end_vaddr - entry->start_vaddr > INT32_MAX ||
        entry->initial_instructions.size + entry->instructions.size > INSTRUCTIONS_LIMIT)
        return false;
    append_u32(program, 0);
    size_t table_value = append_u32(program, 0);

    size_t cie = append_u32(program, 0);
    append_u32(program, 0); /* the id of a CIE */
    const uint8_t version = 1, no_augmentation = '\0';
    const uint8_t header[] = {version, no_augmentation, entry->code_alignment,
                              entry->data_alignment & INT8_MAX, REGISTER_PC};
    buffer_append(program, header, sizeof(header));
    append_failing_rule(program, &(struct instruction){0}); /* until the file defines the CFA */
    if (!append_instructions(program, entry->initial_instructions))
        return false;
    end_record(program, cie);

    size_t fde = append_u32(program, 0);
    append_u32(program, program->size - cie);
    const uint64_t range[] = {entry->start_vaddr, entry->end_vaddr - entry->start_vaddr};
    buffer_append(program, range, sizeof(range));
    if (!append_instructions(program, entry->instructions))
        return false;
    end_record(program, fde);
    patch_u32(program, table_value, fde);
    return true;
}
