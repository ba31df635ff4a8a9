/*
 * Gives libdw the two largest sections of a file a compilation unit at a time, since a profile
 * touches few. What has not been read is zeroes, which take no memory.
 */
#pragma once

#include <elfutils/libdw.h>

#include "native/elf_image.h"

struct dwarf_pager;

/*
 * Call before libdw sees the image, whose descriptor must stay open. NULL if its units are
 * compressed or in memory already; the other functions then have nothing to do.
 */
struct dwarf_pager *dwarf_pager_create(struct elf_image *image);
void dwarf_pager_destroy(struct dwarf_pager *pager);

/* These fail once the file has changed. The first reads the unit's own attributes. */
bool dwarf_pager_read_head(struct dwarf_pager *pager, Dwarf_Die *unit);
/* With its lines, and all that it refers to. */
bool dwarf_pager_read_unit(struct dwarf_pager *pager, Dwarf_Die *unit);
