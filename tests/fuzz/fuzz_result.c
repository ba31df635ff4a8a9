/*
 * A result, as a directory or an archive, and one report over what opens. An input is a byte for
 * its form, a report_choice, and the chunks, rows or zip file.
 */

#include <fcntl.h>

#include "result/archive.h"
#include "result/directory.h"
#include "result/merge.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/results.h"

#define RESULT CLEANUP(result_closep) struct result *

enum form {
    FORM_CHUNKS,
    FORM_ROWS,
    FORM_ARCHIVE,
    FORM_COUNT,

    ALSO_PACKS = 0x40,
    ALSO_MERGES = 0x80,
};

static void assert_opens_when_packed(const struct result *result)
{
    struct error error = {0};
    CLEANUP(buffer_deinit) struct buffer zip = {0};
    CLEANUP(result_archive_destroyp)
    struct result_archive *archive = result_archive_create(result, &error);
    RESULT packed = archive && result_archive_finish(archive, &zip, &error)
                        ? result_open(fuzz_file(zip.data, zip.size), &error)
                        : NULL;
    if (!packed)
        fuzz_fail("packed, the result is refused: %s", error.message);
}

static void try_result(const char *path, uint8_t options, struct report_choice choice)
{
    struct error error = {0};
    RESULT result = result_open(path, &error);
    FUZZ_CHECK(result || (error.message[0] && error.hint[0]));
    if (!result)
        return;
    if (options & ALSO_PACKS && !result_is_archive(result))
        assert_opens_when_packed(result);
    if (options & ALSO_MERGES)
        result_merge(result, result_open(path, &error));
    /* The paths in an archive are not confined, so it gets an export, which follows none. */
    fuzz_report(result, result_is_archive(result) ? (struct report_choice){.action = ACTION_EXPORT}
                                                  : choice);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_over(data, size);
    uint8_t options = cursor_u8(&in);
    struct report_choice choice;
    if (!cursor_copy(&in, &choice, sizeof(choice)))
        return 0;
    enum form form = options % 4 % FORM_COUNT;
    if (form == FORM_ARCHIVE) {
        try_result(fuzz_file(data + in.offset, cursor_left(&in)), options, choice);
        return 0;
    }
    AUTO_CLOSE int home = open(".", O_PATH | O_CLOEXEC);
    FUZZ_CHECK(chdir(fuzz_empty_folder()) == 0);
    struct error error = {0};
    AUTO_FREE char *dir = result_directory_create(&(struct result_name){.pattern = "r"}, &error);
    FUZZ_CHECK(dir);
    (form == FORM_CHUNKS ? fuzz_write_chunks : fuzz_write_rows)(dir, in);
    try_result(dir, options, choice);
    FUZZ_CHECK(fchdir(home) == 0);
    return 0;
}
