/* One stack, while it is being unwound. */
#pragma once

#include "collector/code/address_space.h"
#include "collector/code/frame.h"

struct walk {
    struct registers registers; /* of the frame that comes next */
    struct stack_copy stack;
    uint64_t time_ns;
    struct frame_list *out;
    uint32_t flags;       /* SAMPLE_BITs */
    bool is_unrepeatable; /* a step went by more than its registers, its stack and its code */
    struct address_space *space;
    struct decoder *decoder;
};

static inline uint64_t walk_pc(const struct walk *walk)
{
    return walk->registers.value[REGISTER_PC];
}

static inline uint64_t walk_sp(const struct walk *walk)
{
    return walk->registers.value[REGISTER_SP];
}

/* An address inside the instruction that the frame is at. */
static inline uint64_t walk_instruction(const struct walk *walk)
{
    return walk_pc(walk) - !walk->registers.interrupted;
}

/* The caller of a frame that ends in a saved frame pointer and a return address below `sp`. */
static inline bool walk_caller_at(const struct walk *walk, uint64_t sp, struct registers *caller)
{
    uint64_t word;
    *caller = (struct registers){0};
    register_set(caller, REGISTER_SP, sp);
    if (stack_copy_read(&walk->stack, sp - 2 * sizeof(word), &word))
        register_set(caller, REGISTER_FP, word);
    if (!stack_copy_read(&walk->stack, sp - sizeof(word), &word))
        return false;
    register_set(caller, REGISTER_PC, word);
    return true;
}

/* The caller by the frame pointer, which must point into the stack. */
static inline bool walk_caller_by_fp(const struct walk *walk, struct registers *caller)
{
    uint64_t fp = walk->registers.value[REGISTER_FP];
    return register_is_known(&walk->registers, REGISTER_FP) && fp >= walk_sp(walk) &&
           walk_caller_at(walk, fp + 2 * sizeof(fp), caller);
}

/* The caller whose return address is in `slot`, if the callee has saved no register. */
static inline bool walk_caller_in_slot(const struct walk *walk, uint64_t slot,
                                       struct registers *caller)
{
    *caller = walk->registers;
    caller->interrupted = false;
    caller->known &= REGISTERS_CALLEE_SAVED | REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_PC);
    caller->value[REGISTER_SP] = slot + sizeof(slot);
    return stack_copy_read(&walk->stack, slot, &caller->value[REGISTER_PC]);
}
