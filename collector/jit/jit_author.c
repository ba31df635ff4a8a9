#include "collector/jit/jit_author.h"

#include <sys/stat.h>

#include "collector/jit/jit_formats.h"
#include "common/cleanup.h"
#include "common/hash.h"
#include "common/map.h"
#include "common/text.h"
#include "native/rooted_file.h"

enum {
    MAX_SOURCE_SIZE = 4 << 20,
    MAX_SOURCE_BYTES_IN_ALL = 64 << 20,
};

struct inspection {
    const struct jit_home *home;
    unsigned causes;
    struct map seen_sources; /* by the hash of the path */
    size_t source_bytes;
    bool has_names, is_in_doubt;
};

/* Turning on what is already on leaves no trace in Python's map, so the program itself is read. */
static bool may_ask_for_map(struct inspection *self, const char *path)
{
    uint64_t key = hash_bytes(path, strlen(path));
    if (path[0] != '/' || strstr(path, "/lib/python3") || strstr(path, "/lib64/python3") ||
        map_put(&self->seen_sources, key, self))
        return false;
    AUTO_CLOSE int fd = rooted_file_open(self->home->root_fd, path);
    struct stat status;
    /* The kernel's own files, which may block a reader, claim to be empty. */
    if (fd < 0 || fstat(fd, &status) < 0 || status.st_size <= 0)
        return false;
    size_t size = MIN((size_t)status.st_size, (size_t)MAX_SOURCE_SIZE);
    self->source_bytes += size;
    if (self->source_bytes > MAX_SOURCE_BYTES_IN_ALL)
        return true;
    AUTO_FREE char *text = alloc_zeroed(size + 1, 1);
    return read(fd, text, size) < 0 || strstr(text, PYTHON_INNER_SWITCH) ||
           strstr(text, "PYTHONPERFSUPPORT");
}

static bool is_our_line(struct inspection *self, struct cursor line)
{
    struct jit_report report;
    if (!perf_map_parse_line(line, &report))
        return false;
    AUTO_FREE char *spelling = string_format("%.*s", (int)cursor_left(&report.spelling),
                                             (const char *)report.spelling.data);
    enum jit_runtime runtime = jit_runtime_of(spelling);
    if (!(self->causes & JIT_BIT(runtime)))
        return false;
    const char *before_path = runtime == JIT_PYTHON ? strstr(spelling, ":/") : NULL;
    return !before_path || !may_ask_for_map(self, before_path + 1);
}

static size_t inspect_lines(void *context, struct cursor text)
{
    struct inspection *self = context;
    while (!self->is_in_doubt && cursor_left(&text)) {
        const uint8_t *start = text.data + text.offset;
        const uint8_t *end = memchr(start, '\n', cursor_left(&text));
        if (!end)
            return text.offset;
        self->has_names = true;
        self->is_in_doubt = !is_our_line(self, cursor_slice(&text, end - start));
        cursor_bytes(&text, 1);
    }
    return text.size;
}

bool perf_map_is_ours(const struct jit_home *home, int fd, unsigned causes,
                      enum jit_runtime runtime)
{
    /* Of .NET we ask only for a jitdump. */
    struct inspection self = {home, .causes = causes & ~JIT_BIT(JIT_DOTNET)};
    struct jit_file file = {.fd = fd};
    struct stat status;
    if (!self.causes || fstat(fd, &status) < 0)
        return false;
    /* Another JIT in the process, such as one that an extension brings, may share the file. */
    jit_file_read(&file, inspect_lines, &self);
    buffer_deinit(&file.unparsed);
    map_deinit(&self.seen_sources);
    return !self.is_in_doubt && file.offset >= (uint64_t)status.st_size &&
           (self.has_names || (self.causes & JIT_BIT(runtime)));
}

/* By the first names in it. */
bool jitdump_is_dotnets(int fd)
{
    uint8_t start[4 * MAX_JIT_TEXT_SIZE];
    ssize_t size = pread(fd, start, sizeof(start), 0);
    CLEANUP(jit_map_deinit) struct jit_map map = {0};
    CLEANUP(jitdump_deinit) struct jitdump dump = {0};
    jitdump_parse(&dump, cursor_over(start, MAX(size, 0)), &map);
    range_tree_for_each(range, &map.code)
        if (((const struct jit_code *)range->value)->runtime == JIT_DOTNET)
            return true;
    return false;
}
