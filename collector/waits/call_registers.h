/* Between a system call and the registers of the thread that is in it. */
#pragma once

#include "collector/code/address_space.h"
#include "collector/waits/reason.h"
#include "native/registers_x86_64.h"

struct registers registers_of_call(const struct blocked_call *call);
/* Of the call that returns to `pc`; UNKNOWN_CALL unless the code shows it. */
long call_number_in_code(struct address_space *space, uint64_t pc);
/* The kernel has overwritten the number, so it is taken from the code. */
struct blocked_call call_of_registers(const struct registers *registers,
                                      struct address_space *space);
