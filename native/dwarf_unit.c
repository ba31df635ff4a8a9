#include "native/dwarf_unit.h"

#include <dwarf.h>

#include "native/elf_file.h"

enum {
    DEPTH_LIMIT = 512,
    ORIGIN_LIMIT = 8,
};

bool dwarf_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
    Dwarf_Attribute found;
    Dwarf_Die result;
    if (!dwarf_attr(die, attribute, &found) || !dwarf_formref_die(&found, &result))
        return false;
    *target = result;
    return true;
}

Dwarf_Die dwarf_origin(Dwarf_Die *die)
{
    Dwarf_Die origin = *die;
    for (int i = 0; i < ORIGIN_LIMIT && dwarf_follow(&origin, DW_AT_abstract_origin, &origin); i++)
        continue;
    return origin;
}

uint64_t dwarf_add_ranges(Dwarf_Die *die, const struct elf_image *image, struct range_index *ranges,
                          uint64_t value)
{
    uint64_t first_vaddr = 0;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        /* Linkers move the ranges of discarded functions to 0, 1 or -1. */
        if (start <= 1 || start >= end || !elf_file_is_code(image, start))
            continue;
        range_index_add(ranges, start, end, value);
        first_vaddr = first_vaddr ? first_vaddr : start;
    }
    return first_vaddr;
}

struct walk {
    struct dwarf_unit *unit;
    const struct elf_image *image;
    const char *position; /* only moves forward, so damaged sibling links cannot repeat a tree */
};

static ptrdiff_t add_scope(struct walk *walk, Dwarf_Die *die, ptrdiff_t caller)
{
    struct dwarf_unit *unit = walk->unit;
    struct dwarf_scope scope = {.die = *die, .caller = caller};
    scope.entry_vaddr = dwarf_add_ranges(die, walk->image, &unit->ranges, unit->scopes.count);
    if (!scope.entry_vaddr) {
        Dwarf_Addr base, start, end;
        for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
            if (start == 0)
                unit->discarded_end = MAX(unit->discarded_end, end + 1);
        return NO_SCOPE;
    }
    if (caller == NO_SCOPE)
        scope.origin = dwarf_origin(die).addr;
    array_push(&unit->scopes, scope);
    return (ptrdiff_t)unit->scopes.count - 1;
}

static bool may_hold_code(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_lexical_block ||
           tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

static void walk_children(struct walk *walk, Dwarf_Die *parent, ptrdiff_t scope, int depth)
{
    Dwarf_Die die;
    if (depth > DEPTH_LIMIT || dwarf_child(parent, &die) != 0)
        return;
    do {
        if ((const char *)die.addr <= walk->position)
            return;
        walk->position = die.addr;
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram) {
            /* Even one without code can hold a lambda or a local class that has some. */
            if (!dwarf_hasattr(&die, DW_AT_declaration))
                walk_children(walk, &die, add_scope(walk, &die, NO_SCOPE), depth + 1);
        } else if (tag == DW_TAG_inlined_subroutine) {
            ptrdiff_t inlined = scope == NO_SCOPE ? NO_SCOPE : add_scope(walk, &die, scope);
            if (inlined != NO_SCOPE)
                walk_children(walk, &die, inlined, depth + 1);
        } else if (may_hold_code(tag)) {
            walk_children(walk, &die, scope, depth + 1);
        }
    } while (dwarf_siblingof(&die, &die) == 0);
}

struct dwarf_unit *dwarf_unit_create(Dwarf_Die *die, const struct elf_image *image)
{
    struct dwarf_unit *unit = NEW(struct dwarf_unit);
    unit->die = *die;
    walk_children(&(struct walk){unit, image, die->addr}, die, NO_SCOPE, 0);
    range_index_sort(&unit->ranges);
    return unit;
}

void dwarf_unit_destroy(struct dwarf_unit *unit)
{
    array_deinit(&unit->scopes);
    range_index_deinit(&unit->ranges);
    free(unit);
}

ptrdiff_t dwarf_unit_find(const struct dwarf_unit *unit, uint64_t vaddr)
{
    ptrdiff_t innermost = NO_SCOPE;
    for (const struct range *range = NULL; (range = range_index_find(&unit->ranges, vaddr, range));)
        innermost = MAX(innermost, (ptrdiff_t)range->value);
    return innermost;
}
