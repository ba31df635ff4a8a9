/*
 * The modes of a query rewrite stacks. The rows that this takes are interned into the result's own
 * tables: ids keep their meaning, but the tables may grow and move.
 */
#pragma once

#include "report/query.h"

#define FUNCTION_NO_USER_CODE "[Outside user code]"

struct stack_map {
    struct result *result;
    uint32_t *of_stack; /* what each stack has become; NULL while nothing has changed */
    size_t count;
};

void stack_map_init(struct stack_map *map, const struct result *result, const struct query *query);
void stack_map_deinit(struct stack_map *map);

/*
 * One mode is one pass. Its rewriter gets each stack once, after the stack's callers, together with
 * what it made of the caller (0 at a root), and returns what the stack becomes.
 */
typedef uint32_t stack_rewriter(void *context, struct result *result, uint32_t stack,
                                uint32_t new_caller);
void stack_map_rewrite(struct stack_map *map, stack_rewriter *rewrite, void *context);

static inline uint32_t intern_stack(struct result *result, uint32_t caller, uint32_t frame)
{
    return row_table_intern(&result->tables[TABLE_STACKS], &(struct stack_row){caller, frame});
}
