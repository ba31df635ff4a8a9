#pragma once

#include "collector/code/method_code.h"

/*
 * The loops that a method's backward branches make, without their lines. They nest, and outer ones
 * come first. NULL if there are none or the code makes no sense; else the caller's to free.
 */
struct method_loops *bytecode_find_loops(const uint8_t *code, size_t size);
