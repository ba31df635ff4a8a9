/* How to leave the frame at some addresses, as libunwind works it out from an FDE. */
#pragma once

#include "common/buffer.h"
#include "native/frame_index.h"
#include "native/unwind_table.h"

enum frame_rule_kind {
    RULE_NONE,
    RULE_BAD,
    RULE_ROOT,
    RULE_SIMPLE,    /* the CFA is a register plus an offset, with the return address below it */
    RULE_GENERAL,   /* anything else: only libunwind can apply it */
    RULE_SIGRETURN, /* a signal trampoline that has no FDE */
};

enum {
    SAVED_REGISTER_COUNT = 6,
    SLOT_UNCHANGED = 0,
    SLOT_LOST = 1,
};

static const enum register_id saved_registers[SAVED_REGISTER_COUNT] = {
    REGISTER_RBX, REGISTER_RBP, REGISTER_R12, REGISTER_R13, REGISTER_R14, REGISTER_R15};

struct frame_rule {
    uint8_t kind;
    uint8_t cfa_register;
    bool is_signal_frame;
    bool has_expression;
    int32_t cfa_offset;
    int32_t slots[SAVED_REGISTER_COUNT]; /* negative offsets from the CFA, or a SLOT_ value */
    uint64_t start_vaddr;                /* it holds from here */
    uint64_t end_vaddr;
    const struct buffer *program;
    uint64_t state[]; /* libunwind's, for RULE_GENERAL */
};

/*
 * `program` is what frame_program_build() made of `entry`, and must outlive the rule. Free the
 * rule. NULL if the program fails before `vaddr`.
 */
struct frame_rule *frame_rule_create(const struct frame_entry *entry, const struct buffer *program,
                                     uint64_t vaddr);
/* Applies a RULE_GENERAL. Whether the step makes progress is for the caller to check. */
enum unwind_step frame_rule_apply(const struct frame_rule *rule, const struct stack_copy *stack,
                                  const struct registers *callee, struct registers *caller);
