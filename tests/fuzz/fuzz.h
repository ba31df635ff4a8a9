/* What fuzz targets share. docs/building.md says how to run and add one. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/macros.h"

/* Each tests/fuzz/fuzz_NAME.c defines this, and returns 0. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* An empty folder of this process's own, deleted at exit. Every call empties it again. */
const char *fuzz_empty_folder(void);
/* A path that opens a file in memory with these bytes, until the next call. */
const char *fuzz_file(const void *data, size_t size);

/* Ends the process, which makes the input a finding. */
_Noreturn void fuzz_fail(const char *format, ...) PRINTF_LIKE(1);

#define FUZZ_CHECK(condition)                                                                      \
    ((condition) ? (void)0 : fuzz_fail("%s:%d: not true: %s", __FILE__, __LINE__, #condition))

/* Starts what replaces a function that returns bool, and that STAND_INS in fuzz.mk names. */
#define STAND_IN(name, ...)                                                                        \
    bool __wrap_##name(__VA_ARGS__);                                                               \
    bool __wrap_##name(__VA_ARGS__)
