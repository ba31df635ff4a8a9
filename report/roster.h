/* The ranks of the MPI job that wrote a result, and what became of each. */
#pragma once

#include "result/reader.h"

struct member {
    uint32_t rank;
    const char *host;    /* NULL if unknown */
    const char *failure; /* of its target, as FACT_TARGET_FAILURE; or NULL */
    uint64_t end_us;
    bool is_closed;
};

struct roster {
    ARRAY(struct member) members; /* by rising rank; none if the result is of no job */
    uint32_t *member_of_part;     /* an index plus 1, or 0 */
    uint64_t size;                /* with the ranks that left nothing */
};

struct roster roster_of(const struct result *result);
void roster_deinit(struct roster *roster);

/*
 * Names the ranks that failed, were not closed or left nothing, in a few lines however many they
 * are: "rank 2 exited with status 3; ranks 4-7 left no data". NULL if there is none. Free it.
 */
char *roster_describe_losses(const struct roster *roster);
