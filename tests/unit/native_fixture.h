/* Builds the programs in fixtures/ in a temporary folder, and opens them for the native tests. */
#pragma once

#include "common/buffer.h"
#include "native/symbolizer.h"
#include "native/unwind_table.h"

/* A group's setup and teardown. In between, the working directory is the temporary folder. */
int fixture_folder_create(void **state);
int fixture_folder_remove(void **state);

/* Runs a shell command, which must succeed. $FIXTURES is the folder of the sources. */
void fixture_run(const char *format, ...) PRINTF_LIKE(1);
/* Skips the test if the command is not installed, or fails it when CI=true. */
void fixture_require(const char *command);
const char *fixture_source_folder(void);

void fixture_read(const char *path, struct buffer *bytes);
void fixture_write(const char *path, const void *bytes, size_t size);
/* By nm, so that no test takes its expectation from the code under test. */
uint64_t fixture_symbol(const char *path, const char *symbol);

struct fixture {
    int fd;
    struct elf_image *image;
    struct symbolizer *symbolizer;
    struct unwind_table *unwind_table;
    struct buffer answer;
};

struct fixture fixture_open(const char *path);
struct fixture fixture_open_in_root(const char *path, const struct debug_search *search);
void fixture_close(struct fixture *fixture);
/* The full names at `vaddr`, innermost first, as `inlined < real`; "" if there are none. */
const char *fixture_names_at(struct fixture *fixture, uint64_t vaddr);
