#include "native/start_index.h"

void start_index_deinit(struct start_index *index)
{
    array_deinit(&index->list);
}

void start_index_add(struct start_index *index, uint64_t address, uint64_t value)
{
    if (value <= UINT32_MAX)
        array_push(&index->list, (struct start){address, value});
}

static int compare_starts(const void *left, const void *right)
{
    const struct start *a = left, *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->value, b->value);
}

/* Linkers and the kernel mostly give them in order. */
void start_index_sort(struct start_index *index)
{
    for (size_t i = 1; i < index->list.count; i++)
        if (index->list.items[i - 1].address > index->list.items[i].address) {
            array_sort(&index->list, compare_starts);
            return;
        }
}

const struct start *start_index_floor(const struct start_index *index, uint64_t address)
{
    const struct start *first = index->list.items;
    if (!index->list.count || first->address > address)
        return NULL;
    for (size_t left = index->list.count; left > 1; left -= left / 2) {
        prefetch_next_probes(first, left);
        if (first[left / 2].address <= address)
            first += left / 2;
    }
    return first;
}
