/* One compilation unit, walked once: which functions and inlined calls lie at which addresses. */
#pragma once

#include <elfutils/libdw.h>

#include "native/elf_image.h"
#include "native/range_index.h"

enum {
    NO_SCOPE = -1
};

/* A function's own code, or an inlined call. */
struct dwarf_scope {
    Dwarf_Die die;
    ptrdiff_t caller;     /* the scope that it is inlined into, or NO_SCOPE */
    uint64_t entry_vaddr; /* of its first range */
    const void *origin;   /* for a function's own code: dwarf_origin()'s `addr` */
};

struct dwarf_unit {
    Dwarf_Die die;
    ARRAY(struct dwarf_scope) scopes; /* a caller comes before what is inlined into it */
    struct range_index ranges;        /* their values index `scopes` */
    /* The line table has rows from address 0 up to here for functions that the linker discarded. */
    uint64_t discarded_end;
};

struct dwarf_unit *dwarf_unit_create(Dwarf_Die *die, const struct elf_image *image);
void dwarf_unit_destroy(struct dwarf_unit *unit);

/* The innermost scope at `vaddr`, or NO_SCOPE. */
ptrdiff_t dwarf_unit_find(const struct dwarf_unit *unit, uint64_t vaddr);

/* Adds those of a DIE's ranges that lie in the image's code. Returns the first's start, or 0. */
uint64_t dwarf_add_ranges(Dwarf_Die *die, const struct elf_image *image, struct range_index *ranges,
                          uint64_t value);
/* The DIE that all inlined and out-of-line copies of a function have in common. */
Dwarf_Die dwarf_origin(Dwarf_Die *die);
/* Follows an attribute to another DIE. `target` may be `die`. */
bool dwarf_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);
