/* Collapsed stacks, and what comes before every import: gzip, and naming a foreign format. */

#include "report/imports/formats.h"
#include "report/imports/input_file.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/imports.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const metrics[] = {NULL, METRIC_WAIT_TIME, METRIC_ALLOCATED};
    struct error error = {0};
    CLEANUP(input_file_deinit) struct input_file file;
    if (!input_file_init(&file, fuzz_file(data, size), &error))
        return 0;
    /* A mapping or a buffer has room past its end, where a stray read would go unseen. */
    AUTO_FREE uint8_t *copy = alloc_copy(file.bytes.data, file.bytes.size);
    struct cursor bytes = cursor_over(copy, file.bytes.size);
    import_refuse_foreign(bytes, &error);
    fuzz_import(
        &import_collapsed, bytes,
        (struct import_request){.metric = metrics[size % COUNT_OF(metrics)], .stored_size = size});
    return 0;
}
