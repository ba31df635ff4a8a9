/*
 * Names that were found for native addresses after the collection. Internal to result/.
 *
 * They lie in a file of their own, so segments never change. Applying them adds functions and
 * frames to an opened result, and renumbers its stacks. The rows that they replace stay, unused.
 */
#pragma once

#include "result/limits.h"
#include "result/named_address.h"
#include "result/reader.h"

/* By its name, which is all that a result keeps of that. */
bool function_has_symbol(const char *name);

/* Takes effect with later_names_apply(). */
void later_names_set(struct result *result, uint32_t module, uint64_t vaddr,
                     const struct native_location *locations, size_t count);
bool later_names_apply(struct result *result, struct error *error);
/* Takes the flag off the samples whose leaf has a name now. */
void later_names_mend_flags(const struct result *result, struct sample_row *samples, size_t count);

/* Reads and applies the result's file, if it has one. */
bool later_names_load(struct result *result, struct error *error);
/* The contents of that file; nothing if there are no such names. */
void later_names_encode(const struct result *result, struct buffer *out);

void later_names_deinit(struct result *result);
