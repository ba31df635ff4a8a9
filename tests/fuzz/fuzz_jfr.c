#include "report/imports/formats.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/imports.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_import(&import_jfr, cursor_over(data, size), (struct import_request){0});
    return 0;
}
