/*
 * Compilers move the body of an OpenMP construct into a function of its own, with a name such as
 * `compute._omp_fn.0` or `.omp_outlined.`. This finds where in the source it came from.
 */
#pragma once

#include "native/dwarf_name.h"
#include "native/dwarf_unit.h"

struct openmp_region {
    const char *construct; /* "parallel" or "task" */
    const char *file;      /* as libdw has it; NULL if unknown */
    int line;
    Dwarf_Die owner; /* the function that holds the directive */
};

bool openmp_is_region(Dwarf_Die *function);
/* `function` is an origin in `unit`. False if it is no region, or DWARF does not tell enough. */
bool openmp_region_find(struct dwarf_parents *parents, struct dwarf_unit *unit, Dwarf_Die *function,
                        struct openmp_region *region);
