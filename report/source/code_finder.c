#include "report/source/code_finder.h"

#include <fcntl.h>

#include "common/map.h"
#include "common/text.h"
#include "native/debug_folders.h"
#include "native/elf_sections.h"
#include "native/function_code.h"
#include "native/rooted_file.h"
#include "result/code.h"

struct local_binary {
    int fd;
    struct elf_image *image;
    struct symbolizer *symbolizer; /* NULL if this machine lacks the file */
    struct map copies;             /* by their start */
};

struct code_finder {
    const struct result *result;
    const char *const *search_dirs;
    struct debug_folders *folders; /* those, once a binary was missed */
    struct stored_code *stored;
    struct map binaries; /* by module */
    struct map found;    /* by the address of their copy */
};

struct code_finder *code_finder_create(const struct result *result, const char *const *search_dirs)
{
    struct code_finder finder = {result, search_dirs, .stored = stored_code_create(result)};
    return alloc_copy(&finder, sizeof(finder));
}

void code_finder_destroy(struct code_finder *finder)
{
    map_for_each(entry, &finder->found) {
        struct found_code *found = entry->value;
        disassembly_deinit(&found->disassembly);
        machine_loops_deinit(&found->loops);
    }
    map_deinit_values(&finder->found);
    map_for_each(entry, &finder->binaries) {
        struct local_binary *binary = entry->value;
        map_for_each(copy, &binary->copies)
            code_copy_destroy(copy->value);
        map_deinit(&binary->copies);
        symbolizer_destroy(binary->symbolizer);
        elf_image_destroy(binary->image);
        closep(&binary->fd);
    }
    map_deinit_values(&finder->binaries);
    debug_folders_destroyp(&finder->folders);
    stored_code_destroy(finder->stored);
    free(finder);
}

static void try_file(struct local_binary *binary, const char *name, const char *build_id)
{
    AUTO_FREE char *path = binary->image ? NULL : realpath(name, NULL);
    AUTO_CLOSE int root = path ? open("/", O_PATH | O_CLOEXEC) : -1;
    AUTO_CLOSE int fd = root < 0 ? -1 : rooted_file_open(root, path);
    struct error ignored = {0};
    struct elf_image *image = fd < 0 ? NULL : elf_image_create(fd, path, &ignored);
    /* A separate debug file has the build id too, but no code. */
    Elf64_Shdr text;
    if (!image || !text_equals(elf_image_build_id(image), build_id) ||
        !elf_sections_header(image, ".text", &text)) {
        elf_image_destroy(image);
        return;
    }
    binary->fd = take_fd(&fd);
    binary->image = image;
    binary->symbolizer = symbolizer_create(image, &(struct debug_search){path, -1});
}

static const struct debug_folders *search_folders(struct code_finder *finder)
{
    if (finder->folders)
        return finder->folders;
    finder->folders = debug_folders_create();
    struct error ignored = {0};
    for (const char *const *dir = finder->search_dirs; dir && *dir; dir++)
        debug_folders_add(finder->folders, *dir, &ignored);
    return finder->folders;
}

static struct local_binary *find_binary(struct code_finder *finder, uint32_t id)
{
    struct local_binary *binary = map_get(&finder->binaries, id);
    if (binary)
        return binary;
    binary = alloc_copy(&(struct local_binary){.fd = -1}, sizeof(*binary));
    map_put(&finder->binaries, id, binary);

    const struct module_row *module = result_module(finder->result, id);
    const char *path = result_string(finder->result, module->path);
    const char *build_id = result_string(finder->result, module->build_id);
    if (!*build_id)
        return binary;
    try_file(binary, path, build_id);
    if (binary->image)
        return binary;
    CLEANUP(debug_paths_deinit) struct debug_paths others = {0};
    debug_folders_find(search_folders(finder), build_id, &others);
    array_for_each(other, &others.list)
        try_file(binary, *other, build_id);
    return binary;
}

static const struct code_copy *copy_from_binary(struct local_binary *binary, uint64_t vaddr)
{
    uint64_t start, end;
    if (!binary->symbolizer || !symbolizer_find_bounds(binary->symbolizer, vaddr, &start, &end))
        return NULL;
    struct code_copy *copy = map_get(&binary->copies, start);
    if (!copy && (copy = code_copy_from_image(binary->image, binary->symbolizer, vaddr)))
        map_put(&binary->copies, start, copy);
    return copy && code_copy_holds(copy, vaddr) ? copy : NULL;
}

const struct found_code *code_finder_find(struct code_finder *finder, const struct frame_row *frame)
{
    if (!frame->address)
        return NULL;
    const struct code_copy *copy = stored_code_find(finder->stored, frame);
    if (!copy)
        copy = copy_from_binary(find_binary(finder, frame->module), frame->address);
    struct found_code *found = copy ? map_get(&finder->found, (uintptr_t)copy) : NULL;
    if (found || !copy)
        return found;
    found = NEW(struct found_code);
    found->copy = copy;
    found->disassembly = disassemble(copy->bytes.data, copy->bytes.size, copy->address);
    found->loops = machine_loops_find(copy, &found->disassembly);
    map_put(&finder->found, (uintptr_t)copy, found);
    return found;
}
