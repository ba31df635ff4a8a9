/* Source lines and inlined functions, from DWARF through libdw. */
#pragma once

#include "common/array.h"
#include "native/symbol_index.h"
#include "native/symbolizer.h"

struct dwarf_source;

#define UNKNOWN_LOCATION                                                                           \
    ((struct native_location){.function = {.name = "", .full_name = "", .file = ""}, .file = ""})

struct native_locations {
    ARRAY(struct native_location) list;
};

bool dwarf_source_is_in(struct elf_image *file);
/*
 * Reads the DWARF in `file`, which is `image` or its debug file; NULL if it has none. Borrows
 * `image`, `file` and `symbols`, but does not read from a debug file's descriptor again.
 */
struct dwarf_source *dwarf_source_create(struct elf_image *image, struct elf_image *file,
                                         const struct debug_search *search,
                                         const struct symbol_index *symbols);
void dwarf_source_destroy(struct dwarf_source *source);

/* The file of the real function's line at `vaddr`, or "". */
const char *dwarf_source_file_at(struct dwarf_source *source, uint64_t vaddr);
/*
 * Appends the functions at `vaddr`, innermost first, or nothing. A function that DWARF does not
 * name has the name "". The strings live as long as `source`.
 */
void dwarf_source_resolve(struct dwarf_source *source, uint64_t vaddr,
                          struct native_locations *out);
