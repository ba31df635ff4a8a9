/*
 * Stands in for libFuzzer: gives a target the files named on the command line, or else its corpus,
 * and reports in TAP as the unit tests do.
 */

#include <errno.h>
#include <glob.h>
#include <string.h>

#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/file.h"
#include "tests/fuzz/fuzz.h"

static void replay(const char *path)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    struct error error = {0};
    if (!file_read(path, SIZE_MAX / 2, &bytes, &error))
        fuzz_fail("%s", error.message);
    dprintf(STDOUT_FILENO, "# %s\n", path);
    /* Of the exact size, so that a read past its end is seen. */
    AUTO_FREE uint8_t *input = alloc_copy(bytes.data, bytes.size);
    LLVMFuzzerTestOneInput(input, bytes.size);
}

int main(int argc, char **argv)
{
    CLEANUP(globfree) glob_t corpus = {0};
    char **paths = argv + 1;
    if (argc < 2) {
        AUTO_FREE char *pattern = string_format("tests/fuzz/corpus/%s/*",
                                                program_invocation_short_name + strlen("fuzz_"));
        if (glob(pattern, 0, NULL, &corpus) != 0)
            fuzz_fail("there is no %s", pattern);
        paths = corpus.gl_pathv;
    }
    for (; *paths; paths++)
        replay(*paths);
    printf("\n1..1\nok 1 - %s\n", program_invocation_short_name);
    return 0;
}
