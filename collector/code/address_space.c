#include "collector/code/address_space.h"

#include "common/text.h"

static void destroy_mapping(void *value)
{
    struct mapping *mapping = value;
    if (mapping->binary)
        mapping->binary->references--;
    free(mapping);
}

void address_space_init(struct address_space *space, struct binary_store *binaries,
                        struct target_memory *memory)
{
    *space = (struct address_space){.binaries = binaries, .memory = memory};
}

void address_space_deinit(struct address_space *space)
{
    range_list_deinit(&space->mappings, destroy_mapping);
}

static struct range clone_range(const struct range *range, uint64_t start, uint64_t end)
{
    struct mapping *copy = alloc_copy(range->value, sizeof(*copy));
    if (copy->binary)
        copy->binary->references++;
    return (struct range){start, end, copy};
}

static bool has_file(const struct mapping_event *event)
{
    return text_equals(event->path, VDSO_PATH) ||
           (event->inode && event->path[0] == '/' && !text_starts_with(event->path, "//anon") &&
            !text_starts_with(event->path, "/dev/zero") &&
            !text_starts_with(event->path, "/memfd:doublemapper") && /* .NET's code heap */
            !text_starts_with(event->path, "/anon_hugepage"));
}

struct mapping *address_space_map(struct address_space *space, const struct mapping_event *event)
{
    if (event->end <= event->start)
        return NULL;
    space->version++;
    struct mapping *mapping = NEW(struct mapping);
    mapping->event = *event;
    if (has_file(event))
        mapping->binary = binary_store_get(space->binaries, space->memory->pid, event);
    mapping->event.path = mapping->binary ? mapping->binary->path : "";

    struct range pieces[3] = {{event->start, event->end, mapping}};
    size_t count = 1;
    const struct range *first = range_list_find(&space->mappings, event->start);
    const struct range *last = range_list_find(&space->mappings, event->end - 1);
    if (first && first->start < event->start)
        pieces[count++] = clone_range(first, first->start, event->start);
    if (last && last->end > event->end)
        pieces[count++] = clone_range(last, event->end, last->end);
    for (size_t i = 0; i < count; i++)
        range_list_replace(&space->mappings, pieces[i], destroy_mapping);
    return mapping;
}

void address_space_copy(struct address_space *space, const struct address_space *parent)
{
    array_for_each(range, &parent->mappings.ranges)
        range_list_replace(&space->mappings, clone_range(range, range->start, range->end),
                           destroy_mapping);
}

const struct mapping *address_space_find(struct address_space *space, uint64_t address)
{
    struct mapping *mapping = range_list_value(&space->mappings, address);
    if (!mapping || !mapping->binary || mapping->placed)
        return mapping;
    binary_load(mapping->binary, &mapping->event, space->memory);
    uint64_t vaddr = mapping->event.file_offset;
    mapping->usable =
        mapping->binary->image &&
        elf_image_mapping_vaddr(mapping->binary->image, mapping->event.file_offset, &vaddr);
    mapping->load_bias = mapping->event.start - vaddr;
    mapping->placed = true;
    return mapping;
}

size_t address_space_read_code(struct address_space *space, uint64_t address, void *out,
                               size_t size)
{
    enum {
        PAGE_SIZE = 4096
    };
    const struct mapping *mapping = address_space_find(space, address);
    if (mapping && mapping->usable)
        return elf_image_read(mapping->binary->image, address - mapping->load_bias, out, size);
    if (target_read(space->memory, address, out, size))
        return size;
    size = MIN(size, PAGE_SIZE - address % PAGE_SIZE);
    return target_read(space->memory, address, out, size) ? size : 0;
}
