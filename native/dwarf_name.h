/*
 * Spells a C++ function's name from its DIEs. GCC records no mangled name for functions that are
 * local to a file: static ones, those in anonymous namespaces, and lambdas.
 */
#pragma once

#include <elfutils/libdw.h>

#include "common/map.h"
#include "native/function_name.h"

/* DIEs do not point to their parents; this remembers the way down. All zeroes is empty. */
struct dwarf_parents {
    struct map children; /* by the parent's `addr` */
};

void dwarf_parents_deinit(struct dwarf_parents *parents);
/* False for a DIE at the top of its unit. */
bool dwarf_parents_find(struct dwarf_parents *parents, Dwarf_Die *die, Dwarf_Die *parent);

/* False for other languages, `main` and `extern "C"`, and where DWARF has too little to go by. */
bool dwarf_name_needs_spelling(struct dwarf_parents *parents, Dwarf_Die *function);
void dwarf_name_spell(struct dwarf_parents *parents, Dwarf_Die *function,
                      struct function_name *name);
/* `module::procedure::internal`. False for other languages. */
bool dwarf_name_spell_fortran(struct dwarf_parents *parents, Dwarf_Die *function,
                              struct function_name *name);
