#include "result/import_budget.h"

#include <inttypes.h>

enum {
    /* What a file of any size may take. */
    BASE_STEPS = 256 << 20,
    BASE_BYTES = 128 << 20,
    BASE_UNPACKED_SIZE = 64 << 20,

    STEPS_PER_BYTE = 512,
    BYTES_PER_STORED_BYTE = 128,
    /* What packs better than this repeats itself, and earns no more steps. */
    MAX_CREDITED_RATIO = 8,
};

void import_budget_init(struct import_budget *budget, size_t stored_size)
{
    *budget = (struct import_budget){
        .stored_size = stored_size,
        .max_bytes = BASE_BYTES + (uint64_t)BYTES_PER_STORED_BYTE * stored_size,
    };
    import_budget_set_unpacked_size(budget, stored_size);
}

void import_budget_set_unpacked_size(struct import_budget *budget, size_t size)
{
    uint64_t credited = MIN(size, MAX_CREDITED_RATIO * budget->stored_size);
    budget->max_steps = MAX(budget->max_steps, BASE_STEPS + STEPS_PER_BYTE * credited);
}

bool import_budget_check(const struct import_budget *budget, struct error *error)
{
    if (import_budget_holds(budget))
        return true;
    if (budget->steps > budget->max_steps)
        error_set(error, "it takes far more work to read than any real profile of %zu bytes",
                  budget->stored_size);
    else
        error_set(error,
                  "it takes over %" PRIu64 " MB, far more than any real profile of %zu bytes",
                  budget->max_bytes >> 20, budget->stored_size);
    return error_hint(error,
                      "it is damaged or made up; if it is sound and packed, unpack it first");
}

bool import_check_unpacking(size_t packed, size_t unpacked, size_t max_ratio, struct error *error)
{
    if (unpacked > MAX_UNPACKED_SIZE)
        return error_set(error, "it unpacks to more than %zu bytes", MAX_UNPACKED_SIZE);
    return unpacked <= BASE_UNPACKED_SIZE + max_ratio * packed ||
           error_set(error, "it unpacks to more than %zu times its size", max_ratio);
}
