/*
 * Decodes the integer instructions that most compiled code consists of. Capstone takes dozens of
 * times as long, since it spells out all that it decodes.
 */
#pragma once

#include "collector/unwind/instruction_x86_64.h"

/* False for any other instruction, and for one that is cut short. */
bool plain_instruction_decode(const uint8_t *code, size_t size, struct instruction *out);
