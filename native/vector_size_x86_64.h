#pragma once

#include <stddef.h>
#include <stdint.h>

/* The first bytes of vector instructions. */
enum {
    VEX2 = 0xc5,
    VEX3 = 0xc4,
    EVEX = 0x62,
};

/* The size of a ModRM byte with its SIB byte and displacement. */
size_t operand_size(uint8_t modrm, uint8_t sib);

/*
 * The size of an instruction with a VEX or EVEX prefix and an operand, or 0. Capstone 4 lacks many
 * of those that HotSpot and glibc use.
 */
size_t vector_instruction_size(const uint8_t *code, size_t size);
