/* The system calls that move bytes, or that change what a descriptor means. */
#pragma once

#include "native/registers_x86_64.h"

enum {
    NO_DESCRIPTOR = -1,
    ALL_DESCRIPTORS = -2,
};

struct call_effect {
    int read_fd;
    int written_fd;
    int opened_fd;
};

/* The registers are those of the call's return, which still hold its arguments. */
struct call_effect system_call_effect(long number, int64_t result,
                                      const struct registers *registers);
/* What a call that is about to begin may close. */
int system_call_closes(long number, const uint64_t arguments[static 2]);

/* Filters for the raw_syscalls tracepoints. Free them. */
char *system_call_transfer_filter(const char *result_condition);
char *system_call_transfer_or_open_filter(void);
char *system_call_close_filter(void);

/* As masks of perf's: the registers that system_call_effect() needs with sp and pc, or all. */
uint64_t system_call_register_mask(bool all);
