#include "report/imports/formats.h"

#define FORMATS "prof imports perf.data, JFR, pprof and collapsed stacks, gzipped or not"
#define SIGNATURE(bytes) bytes, sizeof(bytes) - 1

static const struct {
    const char *signature;
    size_t size;
    const char *what;
    const char *hint;
} lookalikes[] = {
    {SIGNATURE("\177ELF"), "a program or a library", "profile it with -collect hotspots"},
    {SIGNATURE("PK\3\4"), "a zip archive", "unpack it first"},
    {SIGNATURE("\x28\xb5\x2f\xfd"), "compressed with zstd", "unpack it first"},
    {SIGNATURE("\3757zXZ"), "compressed with xz", "unpack it first"},
    {SIGNATURE("BZh"), "compressed with bzip2", "unpack it first"},
    {SIGNATURE("\x04\x22\x4d\x18"), "compressed with LZ4", "unpack it first"},
    {SIGNATURE("\x1f\x8b"), "gzipped twice", "unpack it first"},
    {SIGNATURE("JAVA PROFILE"), "a Java heap dump", FORMATS},
    {SIGNATURE("{"), "JSON", FORMATS},
    {SIGNATURE("<"), "HTML, SVG or XML", "import the file that it was made from; " FORMATS},
};

bool import_refuse_foreign(struct cursor bytes, struct error *error)
{
    if (bytes.size == 0)
        return error_set(error, "it is empty");
    for (size_t i = 0; i < COUNT_OF(lookalikes); i++) {
        if (bytes.size >= lookalikes[i].size &&
            memcmp(bytes.data, lookalikes[i].signature, lookalikes[i].size) == 0) {
            error_set(error, "it is not a profile that prof reads: it is %s", lookalikes[i].what);
            return error_hint(error, "%s", lookalikes[i].hint);
        }
    }
    bool is_text = !memchr(bytes.data, '\0', bytes.size);
    error_set(error, "it is not a profile that prof reads: %s",
              is_text ? "its first line is not a collapsed stack, such as `main;work 12`"
                      : "its first bytes are of no known format");
    return error_hint(error, FORMATS);
}
