/* Names the code at an address of one image: symbols, source lines and inlined functions. */
#pragma once

#include "native/debug_file.h"
#include "native/elf_image.h"

struct symbolizer;

struct native_function {
    const char *name;      /* demangled, without parameters; `func@0x...` if it has no symbol */
    const char *full_name; /* with parameters */
    const char *file;      /* where it is defined, or "" */
    uint64_t start_vaddr;  /* 0 for an inlined function */
    bool has_symbol;
};

struct native_location {
    struct native_function function;
    const char *file; /* of the line, or "" */
    uint32_t line;    /* 0 if unknown */
};

/* Borrows the image and `search->root_fd`. Tables are read on first use. */
struct symbolizer *symbolizer_create(struct elf_image *image, const struct debug_search *search);
void symbolizer_destroy(struct symbolizer *symbolizer);

/*
 * Returns how many functions are active at `vaddr`, the innermost inlined one first and the real
 * one last; 0 if neither a symbol nor an FDE covers it. For a return address pass the address
 * minus 1. The locations and their strings are valid until the next call.
 */
size_t symbolizer_resolve(struct symbolizer *symbolizer, uint64_t vaddr,
                          const struct native_location **locations);

/* The bounds of the real function at `vaddr`, by its symbol or else its FDE. */
bool symbolizer_find_bounds(struct symbolizer *symbolizer, uint64_t vaddr, uint64_t *start_vaddr,
                            uint64_t *end_vaddr);
/* The function that the dynamic linker puts into this slot, or NULL. Valid until the next call. */
const char *symbolizer_name_slot(struct symbolizer *symbolizer, uint64_t slot_vaddr);
