#include "native/code_copy.h"

#include "common/text.h"

struct code_copy *code_copy_create(uint64_t address)
{
    struct code_copy *copy = NEW(struct code_copy);
    copy->address = address;
    string_table_init(&copy->texts);
    return copy;
}

void code_copy_destroy(struct code_copy *copy)
{
    buffer_deinit(&copy->bytes);
    array_deinit(&copy->places);
    array_deinit(&copy->calls);
    string_table_deinit(&copy->texts);
    free(copy);
}

static const char *keep(struct code_copy *copy, const char *text)
{
    AUTO_FREE char *printable = text_printable(text);
    return string_table_at(&copy->texts, string_table_intern(&copy->texts, printable));
}

void code_copy_add_place(struct code_copy *copy, uint32_t offset, uint32_t depth,
                         struct code_location location)
{
    const struct code_place *places = copy->places.items;
    uint32_t caller = copy->places.count - 1;
    const struct code_place *last = copy->places.count ? &places[caller] : NULL;
    if (depth >= MAX_PLACE_DEPTH || depth > (last ? last->depth + 1 : 0) ||
        (last && (offset < last->offset || (offset == last->offset && depth <= last->depth))))
        return;
    while (depth && places[caller].depth >= depth)
        caller = places[caller].caller;
    location.name = keep(copy, location.name);
    location.full_name = keep(copy, location.full_name);
    array_push(&copy->places, (struct code_place){location, offset, depth, caller});
}

void code_copy_add_chain(struct code_copy *copy, uint32_t offset, const struct code_location *chain,
                         size_t count)
{
    struct code_location known[MAX_PLACE_DEPTH];
    size_t known_count = code_copy_chain_at(copy, copy->address + offset, known), same = 0;
    while (same < MIN(count, known_count) && chain[same].line == known[same].line &&
           text_equals(chain[same].full_name, known[same].full_name))
        same++;
    if (count == 0 || (same == count && count == known_count))
        return;
    for (size_t depth = MIN(same, count - 1); depth < count; depth++)
        code_copy_add_place(copy, offset, depth, chain[depth]);
}

void code_copy_add_call(struct code_copy *copy, struct code_call call)
{
    call.name = keep(copy, call.name);
    if (copy->calls.count == 0 || copy->calls.items[copy->calls.count - 1].offset < call.offset)
        array_push(&copy->calls, call);
}

size_t code_copy_chain_at(const struct code_copy *copy, uint64_t address,
                          struct code_location chain[MAX_PLACE_DEPTH])
{
    const struct code_place *places = copy->places.items;
    size_t low = 0, high = copy->places.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (places[middle].offset <= address - copy->address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return 0;
    size_t index = low - 1, count = places[index].depth + 1;
    for (size_t depth = count; depth-- > 0; index = places[index].caller)
        chain[depth] = places[index].location;
    return count;
}

static int compare_with_call(const void *offset, const void *call)
{
    return COMPARE(*(const uint64_t *)offset, ((const struct code_call *)call)->offset);
}

const struct code_call *code_copy_call_at(const struct code_copy *copy, uint64_t address)
{
    uint64_t offset = address - copy->address;
    return copy->calls.count ? bsearch(&offset, copy->calls.items, copy->calls.count,
                                       sizeof(struct code_call), compare_with_call)
                             : NULL;
}
