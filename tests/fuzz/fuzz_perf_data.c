/*
 * perf.data. Its names come from recorded/: the perf map and the kernel's symbols beside this file,
 * and the library that fuzz.mk builds beside the program.
 */

#include <errno.h>
#include <libgen.h>

#include "collector/perf_data/perf_data.h"
#include "common/buffer.h"
#include "common/text.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/imports.h"

bool __real_file_read(const char *path, size_t limit, struct buffer *out, struct error *error);

/* This machine's own symbols take long to read, and its perf maps come and go. */
STAND_IN(file_read, const char *path, size_t limit, struct buffer *out, struct error *error)
{
    if (text_equals(path, "/proc/kallsyms") || text_starts_with(path, "/tmp/perf-"))
        return error_set(error, "no %s", path);
    return __real_file_read(path, limit, out, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *program = string_copy(program_invocation_name);
    AUTO_FREE char *built = string_format("%s/recorded", dirname(program));
    const char *const dirs[] = {built, "tests/fuzz/recorded", NULL};
    fuzz_import(&import_perf_data, cursor_over(data, size),
                (struct import_request){.search_dirs = dirs});
    return 0;
}
