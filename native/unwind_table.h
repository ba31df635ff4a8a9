/* Steps over one native frame by an image's call frame information, behind a per-pc rule cache. */
#pragma once

#include "native/debug_file.h"
#include "native/elf_image.h"
#include "native/registers_x86_64.h"
#include "native/stack_copy.h"

struct unwind_table;

enum unwind_step {
    UNWIND_STEPPED,
    UNWIND_ROOT,       /* the rules say that this frame has no caller */
    UNWIND_NO_RULE,    /* no FDE covers the pc */
    UNWIND_PAST_STACK, /* the return address lies beyond the end of the copy */
    UNWIND_FAILED,     /* the rules are bad, or need a register that is not known */
};

/* Borrows the image. An image without unwind information gives a table without rules. */
struct unwind_table *unwind_table_create(struct elf_image *image);
void unwind_table_destroy(struct unwind_table *table);
/* Before the first step: also use a separate debug file's .debug_frame. Borrows `root_fd`. */
void unwind_table_search_debug_files(struct unwind_table *table, const struct debug_search *search);

/*
 * Turns `registers` into the caller's; any other outcome than UNWIND_STEPPED leaves them alone.
 * `load_bias` is the run-time address minus the vaddr. Afterwards the callee-saved registers are
 * known as far as they can be recovered. Past a signal frame all are, and `interrupted` is set.
 */
enum unwind_step unwind_table_step(struct unwind_table *table, uint64_t load_bias,
                                   const struct stack_copy *stack, struct registers *registers);
