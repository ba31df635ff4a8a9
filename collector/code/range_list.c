#include "collector/code/range_list.h"

void range_list_deinit(struct range_list *list, range_destructor *destroy)
{
    array_for_each(range, &list->ranges)
        destroy(range->value);
    array_deinit(&list->ranges);
}

/* Returns where `added` uninitialised ranges took the place of those destroyed. */
static size_t make_room(struct range_list *list, uint64_t start, uint64_t end, size_t added,
                        range_destructor *destroy)
{
    size_t first = range_list_search(list, start), next = first;
    for (; next < list->ranges.count && list->ranges.items[next].start < end; next++)
        destroy(list->ranges.items[next].value);
    if (next - first != added)
        array_splice(&list->ranges, first, next - first, added);
    return first;
}

void range_list_remove(struct range_list *list, uint64_t start, uint64_t end,
                       range_destructor *destroy)
{
    make_room(list, start, end, 0, destroy);
}

void range_list_replace(struct range_list *list, struct range range, range_destructor *destroy)
{
    size_t index = make_room(list, range.start, range.end, 1, destroy);
    list->ranges.items[index] = range;
}
