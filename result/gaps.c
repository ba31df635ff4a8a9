#include "result/gaps.h"

#include "result/storage.h"

struct result_gaps result_gaps_of(const struct result *result)
{
    struct result_gaps gaps = {.missing_parts = result->storage->layout.missing_part_count};
    array_for_each(other, &result->storage->merged)
        gaps.missing_parts += (*other)->storage->layout.missing_part_count;
    array_for_each(part, &result->parts)
        gaps.unclosed_parts += !part->closed;
    return gaps;
}
