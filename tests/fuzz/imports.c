#include "tests/fuzz/imports.h"

#include "result/directory.h"
#include "result/reader.h"
#include "tests/fuzz/fuzz.h"

static void add_weights(void *total, const struct sample_row *samples, size_t count)
{
    for (size_t i = 0; i < count; i++)
        *(uint64_t *)total += samples[i].weight;
}

void fuzz_import(const struct import_format *format, struct cursor bytes,
                 struct import_request request)
{
    if (!format->recognises(bytes))
        return;
    struct error error = {0};
    AUTO_FREE char *dir =
        result_directory_create(&(struct result_name){.pattern = fuzz_empty_folder()}, &error);
    FUZZ_CHECK(dir);
    request.dir = dir;
    CLEANUP(import_deinit) struct import import = {.request = request};
    if (!import_run(&import, format, bytes, &error)) {
        FUZZ_CHECK(error.message[0]);
        return;
    }
    CLEANUP(result_closep) struct result *result = result_open(dir, &error);
    uint64_t total = 0;
    if (!result || !result_scan_samples(result, add_weights, &total, &error))
        fuzz_fail("the imported result is refused: %s", error.message);
    FUZZ_CHECK(total == import.total_weight);
}
