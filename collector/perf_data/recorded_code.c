#include "collector/perf_data/recorded_code.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "collector/code/range_tree.h"
#include "collector/jit/jit_formats.h"
#include "collector/record/frame_namer.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/hash.h"
#include "common/text.h"

enum {
    MAX_OPEN_FILES = 256,
    MAX_VDSO_SIZE = 1 << 20,
    MAX_PERF_MAP_SIZE = 1 << 30,
    MAX_NAMED_IN_WARNING = 5,
    STEPS_PER_SEARCH = 16 << 10,
};

/* A file of the recording. */
struct recorded_file {
    uint64_t inode;
    bool is_found;
    char path[]; /* on this machine if it was found */
};

static ssize_t read_nothing(UNUSED void *context, UNUSED const struct memory_range *ranges,
                            UNUSED size_t count)
{
    errno = ESRCH;
    return -1;
}

void recorded_code_init(struct recorded_code *code, struct import *import,
                        const struct perf_file *file)
{
    *code = (struct recorded_code){.import = import, .file = file};
    binary_store_init(&code->binaries, MAX_OPEN_FILES, binary_names_destroy);
    target_memory_init(&code->memory, 0);
    code->memory.source = read_nothing;
}

void recorded_code_deinit(struct recorded_code *code)
{
    binary_store_deinit(&code->binaries);
    map_deinit_values(&code->files);
    target_memory_deinit(&code->memory);
}

char *perf_cache_path(const char *build_id, const char *name)
{
    const char *home = getenv("HOME");
    if (!home || strlen(build_id) <= 2)
        return NULL;
    return string_format("%s/.debug/.build-id/%.2s/%s/%s", home, build_id, build_id + 2, name);
}

/* Older versions of perf pad a shorter id with zeroes. */
static bool has_build_id(struct elf_image *image, const char *recorded)
{
    if (!image)
        return false;
    const char *own = elf_image_build_id(image);
    size_t length = MIN(strlen(own), strlen(recorded));
    bool is_same = length && !strncmp(own, recorded, length) &&
                   !recorded[length + strspn(recorded + length, "0")];
    elf_image_destroy(image);
    return is_same;
}

/* Without a build id it must be the same inode, and not written since the recording. */
static bool is_recorded_file(const struct recorded_code *code, const char *path,
                             const struct mapping_event *mapping, const char *build_id,
                             struct stat *status)
{
    if (!path || stat(path, status) < 0 || !S_ISREG(status->st_mode))
        return false;
    if (!build_id[0])
        return status->st_ino == mapping->inode &&
               status->st_mtim.tv_sec * NS_PER_S + status->st_mtim.tv_nsec <=
                   code->import->request.modified_unix_ns;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct error ignored;
    return fd >= 0 && has_build_id(elf_image_create(fd, path, &ignored), build_id);
}

static struct recorded_file *recorded_file_create(const char *path, uint64_t inode, bool is_found)
{
    struct recorded_file *file = alloc_zeroed(1, sizeof(*file) + strlen(path) + 1);
    *file = (struct recorded_file){inode, is_found};
    memcpy(file->path, path, strlen(path) + 1);
    return file;
}

static bool is_our_vdso(const struct perf_file *file, struct mapping_event mapping,
                        const char *build_id)
{
    struct utsname ours;
    if (!build_id[0])
        return uname(&ours) == 0 && text_equals(ours.nodename, file->host) &&
               text_equals(ours.release, file->kernel_release);
    size_t size = mapping.end - mapping.start;
    if (size > MAX_VDSO_SIZE)
        return false;
    AUTO_FREE uint8_t *bytes = alloc_zeroed(size, 1);
    CLEANUP(target_memory_deinit) struct target_memory own;
    target_memory_init(&own, getpid());
    size = target_read_now(&own, getauxval(AT_SYSINFO_EHDR), bytes, size);
    struct error ignored;
    return has_build_id(elf_image_create_in_memory(bytes, size, VDSO_PATH, &ignored), build_id);
}

static struct recorded_file *find_file(const struct recorded_code *code,
                                       const struct mapping_event *mapping, const char *build_id)
{
    bool is_vdso = text_equals(mapping->path, VDSO_PATH);
    if (is_vdso && is_our_vdso(code->file, *mapping, build_id))
        return recorded_file_create(VDSO_PATH, 0, true);

    ARRAY(char *) candidates = {0};
    array_push(&candidates, is_vdso ? NULL : string_copy(mapping->path));
    for (const char *const *dir = code->import->request.search_dirs; dir && *dir; dir++) {
        array_push(&candidates, string_format("%s/%s", *dir, mapping->path));
        array_push(&candidates, string_format("%s/%s", *dir, path_base_name(mapping->path)));
    }
    array_push(&candidates, perf_cache_path(build_id, is_vdso ? "vdso" : "elf"));
    struct recorded_file *file = NULL;
    array_for_each(path, &candidates) {
        struct stat status;
        AUTO_FREE char *whole = !file && is_recorded_file(code, *path, mapping, build_id, &status)
                                    ? realpath(*path, NULL)
                                    : NULL;
        if (whole)
            file = recorded_file_create(whole, status.st_ino, true);
        free(*path);
    }
    array_deinit(&candidates);
    /* A path and an inode that no file has. */
    return file ?: recorded_file_create("/", UINT64_MAX, false);
}

void recorded_code_map(struct recorded_code *code, struct address_space *space,
                       struct mapping_event mapping, const char *build_id)
{
    const char *path = mapping.path;
    bool is_file = text_equals(path, VDSO_PATH) ||
                   (path[0] == '/' && !text_starts_with(path, "//anon") &&
                    !text_starts_with(path, "/dev/zero") && !text_starts_with(path, "/memfd:") &&
                    !text_starts_with(path, "/anon_hugepage"));
    if (!is_file || mapping.end <= mapping.start) {
        mapping.inode = 0;
        mapping.path = "";
        address_space_map(space, &mapping);
        return;
    }
    if (!build_id[0])
        build_id = perf_file_build_id(code->file, path);
    uint64_t key = hash_word(hash_bytes(path, strlen(path)) + mapping.inode) +
                   hash_bytes(build_id, strlen(build_id));
    struct recorded_file *file = map_get(&code->files, key);
    if (!file) {
        file = find_file(code, &mapping, build_id);
        map_put(&code->files, key, file);
        import_spend(&code->import->budget, STEPS_PER_SEARCH);
        import_keep(&code->import->budget, sizeof(struct binary) + strlen(path) + BYTES_PER_ENTRY);
    }
    /* A file is loaded once, in however many ways its folder is spelt. */
    const char *name = path_base_name(path);
    if (file->is_found)
        key =
            hash_word(hash_bytes(file->path, strlen(file->path))) + hash_bytes(name, strlen(name));

    /* The store opens the file that was found, and tells files apart by these numbers. */
    mapping.path = file->path;
    mapping.inode = file->inode;
    mapping.device = key;
    mapping.generation = 1;
    if (text_equals(file->path, VDSO_PATH))
        mapping.end = mapping.start + MIN(mapping.end - mapping.start, (uint64_t)MAX_VDSO_SIZE);
    size_t known = code->binaries.binaries.count;
    struct mapping *added = address_space_map(space, &mapping);
    if (code->binaries.binaries.count > known) {
        added->binary->loaded = !file->is_found;
        if (text_equals(path, VDSO_PATH))
            binary_load(added->binary, &mapping, &code->memory);
        free(added->binary->path);
        added->binary->path = string_copy(path);
    }
    added->event.path = file->path;
}

void recorded_code_warn(const struct recorded_code *code)
{
    CLEANUP(buffer_deinit) struct buffer names = {0};
    size_t count = 0;
    array_for_each(binary, &code->binaries.binaries)
        if ((*binary)->names && !(*binary)->image && count++ < MAX_NAMED_IN_WARNING)
            buffer_printf(&names, "%s%s", count > 1 ? ", " : "", (*binary)->path);
    if (count)
        import_warn(code->import,
                    "no names for %s%s: missing here, or not as recorded; import on the machine "
                    "that recorded, or name a folder of copies with -search-dir",
                    buffer_text(&names), count > MAX_NAMED_IN_WARNING ? " and more" : "");
}

/* The JDK writes `void a.B.run(int)`. Other names are taken as they are. */
static struct code_name *generated_name(struct name_pool *names, char *name)
{
    char *parameters = strchr(name, '('), *start = strchr(name, ' ');
    if (!parameters || !start || start > parameters || !text_ends_with(name, ")") ||
        memchr(start + 1, ' ', parameters - start - 1))
        return name_pool_get(names, KIND_STUB, name);
    char *dot = memrchr(start, '.', parameters - start);
    if (!dot)
        return name_pool_get(names, KIND_STUB, name);
    *parameters = '\0';
    return name_pool_get(names, KIND_JAVA, start + 1);
}

static void release_name(void *name)
{
    code_name_release(name);
}

/* Anyone may write to /tmp, so as for perf the map there must be ours or root's. */
static bool read_map_in(const char *dir, pid_t pid, bool is_public, struct buffer *text)
{
    AUTO_FREE char *path = string_format("%s/perf-%d.map", dir, pid);
    struct stat status;
    struct error ignored;
    text->size = 0;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           (!is_public || !status.st_uid || status.st_uid == geteuid()) &&
           file_read(path, MAX_PERF_MAP_SIZE, text, &ignored);
}

void recorded_code_read_perf_map(const struct recorded_code *code, pid_t pid, struct code_map *map)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    bool is_found = false;
    for (const char *const *dir = code->import->request.search_dirs; dir && *dir; dir++)
        is_found = is_found || read_map_in(*dir, pid, false, &text);
    if (!is_found && !read_map_in("/tmp", pid, true, &text))
        return;
    /* The lines come in any order, and a list is quick to fill only by rising address. */
    struct range_tree named = {0};
    for (char *rest = buffer_text(&text); rest;) {
        char *line = strsep(&rest, "\r\n");
        struct jit_report report;
        if (!perf_map_parse_line(cursor_over(line, strlen(line)), &report))
            continue;
        char *name = line + strlen(line) - cursor_left(&report.spelling);
        uint64_t start = report.address, end = start + report.size;
        if (end > start && name[0])
            range_tree_replace(
                &named,
                (struct range){start, end, code_name_hold(generated_name(map->names, name))},
                release_name);
    }
    range_tree_for_each(range, &named) {
        code_name_hold(range->value);
        range_list_replace(&map->stubs, *range, release_name);
    }
    range_tree_deinit(&named, release_name);
}
