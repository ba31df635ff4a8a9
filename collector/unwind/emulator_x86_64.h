/*
 * Runs code forward, on paper, from a sample's registers and stack. Code without unwind rules
 * must still find its own way back, so following it to its return tells who called it, exactly.
 *
 * Only moves, constant arithmetic and stack operations are carried out; any other result is
 * unknown. Calls are stepped over. Conditions are not evaluated: all paths keep the stack in step.
 */
#pragma once

#include "collector/code/address_space.h"
#include "collector/unwind/instruction_x86_64.h"

enum {
    MAX_EMULATED_STORES = 48
};

struct machine {
    struct registers registers; /* here the stack pointer, too, may be unknown */
    const struct stack_copy *stack;
    bool crossed_call;
    bool left_frame; /* it ran a `leave` */
    size_t store_count;
    struct emulated_store {
        uint64_t address;
        uint64_t value;
        bool known;
    } stores[MAX_EMULATED_STORES];
};

struct code_view {
    struct decoder *decoder;
    struct address_space *space;
    uint64_t start;
    uint64_t end;
    struct map *decoded; /* optional: a cache of malloc'ed instructions, by address */
};

struct instruction code_view_decode(const struct code_view *code, uint64_t address);

void machine_init(struct machine *machine, const struct registers *registers,
                  const struct stack_copy *stack);
bool machine_load(const struct machine *machine, uint64_t address, uint64_t *word);
bool machine_has_stored(const struct machine *machine, uint64_t address);

/*
 * Carries out an instruction; a branch is not taken. False, with nothing done, for one that stops,
 * returns or jumps out of the code.
 */
bool machine_execute(struct machine *machine, const struct code_view *code,
                     const struct instruction *instruction);

/* Runs straight on to `address`, and says whether it got there. */
bool machine_run_to(struct machine *machine, const struct code_view *code, uint64_t address,
                    size_t max_instructions);

/* Told of each way out of the code, its very end as an OP_STOP. Returns true to end the search. */
typedef bool exit_handler(void *context, const struct machine *machine,
                          const struct instruction *exit);

bool machine_search_exit(const struct machine *start, const struct code_view *code,
                         size_t max_instructions, exit_handler *handle, void *context);

/* The registers after returning to the address on top of the stack. */
bool machine_return(const struct machine *machine, struct registers *caller);
