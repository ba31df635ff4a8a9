#include "collector/waits/call_registers.h"

static const enum register_id argument_registers[] = {REGISTER_RDI, REGISTER_RSI, REGISTER_RDX,
                                                      REGISTER_R10, REGISTER_R8,  REGISTER_R9};

struct registers registers_of_call(const struct blocked_call *call)
{
    struct registers registers = {.interrupted = true};
    if (!call->sp)
        return registers;
    register_set(&registers, REGISTER_SP, call->sp);
    register_set(&registers, REGISTER_PC, call->pc);
    return registers;
}

/* Knows `mov $N, %eax` and `xor %eax, %eax`, right before the `syscall`. */
long call_number_in_code(struct address_space *space, uint64_t pc)
{
    uint8_t code[7];
    if (address_space_read_code(space, pc - sizeof(code), code, sizeof(code)) != sizeof(code) ||
        memcmp(code + 5, "\x0f\x05", 2) != 0)
        return UNKNOWN_CALL;
    if (code[0] == 0xb8 && !code[3] && !code[4])
        return code[1] | code[2] << 8;
    return memcmp(code + 3, "\x31\xc0", 2) == 0 ? 0 : UNKNOWN_CALL;
}

struct blocked_call call_of_registers(const struct registers *registers,
                                      struct address_space *space)
{
    struct blocked_call call = {call_number_in_code(space, registers->value[REGISTER_PC]),
                                .sp = registers->value[REGISTER_SP],
                                .pc = registers->value[REGISTER_PC]};
    for (size_t i = 0; i < COUNT_OF(argument_registers); i++)
        call.arguments[i] = registers->value[argument_registers[i]];
    return call;
}
