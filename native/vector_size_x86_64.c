#include "native/vector_size_x86_64.h"

#include "common/cursor.h"

size_t operand_size(uint8_t modrm, uint8_t sib)
{
    unsigned mode = modrm >> 6, base = modrm & 7;
    if (mode == 3)
        return 1;
    bool has_sib = base == 4;
    bool has_wide_displacement = mode == 2 || (mode == 0 && (has_sib ? sib & 7 : base) == 5);
    return 1 + has_sib + (has_wide_displacement ? 4 : mode);
}

size_t vector_instruction_size(const uint8_t *code, size_t size)
{
    enum {
        MAP_0F = 1,
        MAP_0F3A = 3,
        MAP_APX = 4
    };
    struct cursor in = cursor_over(code, size);
    uint8_t prefix = cursor_u8(&in), payload = cursor_u8(&in);
    if (prefix != VEX2 && prefix != VEX3 && prefix != EVEX)
        return 0;
    unsigned map = prefix == VEX2 ? MAP_0F : payload & 7;
    cursor_bytes(&in, prefix == EVEX ? 2 : prefix == VEX3);
    uint8_t opcode = cursor_u8(&in), modrm = cursor_u8(&in);
    if (in.failed || map == MAP_APX)
        return 0;
    bool has_immediate =
        map == MAP_0F3A || (map == MAP_0F && ((opcode & 0xfc) == 0x70 || opcode == 0xc2 ||
                                              (opcode >= 0xc4 && opcode <= 0xc6)));
    size_t modrm_offset = in.offset - 1;
    return modrm_offset + operand_size(modrm, cursor_u8(&in)) + has_immediate;
}
