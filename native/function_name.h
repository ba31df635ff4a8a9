/* Turns a linker symbol into the names that a person reads. */
#pragma once

#include <stdbool.h>

#include "common/buffer.h"

#define GCC_REGION_MARK "._omp_fn."

struct function_name {
    struct buffer name;      /* `geometry::area` */
    struct buffer full_name; /* `geometry::area(double) const` */
};

void function_name_deinit(struct function_name *name);

/*
 * Appends the names of the symbol's function, without its version or clone suffix. False if it was
 * no mangled name of C++, Rust, a Fortran module or an OpenMP region; both are then the symbol.
 */
bool function_name_from_symbol(struct function_name *name, const char *symbol);
/* Turns a function's names into those of an OpenMP region in it: `f$omp$parallel@PLACE`. */
void function_name_mark_region(struct function_name *name, const char *construct,
                               const char *place);
/* Whether a compiler made the symbol for a part or a variant of a function: `area.isra.0.cold`. */
bool symbol_is_clone(const char *symbol);
/* Appends ` [clone .isra.0.cold]` to the full name, if the symbol is a clone. */
void function_name_mark_clone(struct function_name *name, const char *symbol);
