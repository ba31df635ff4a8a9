#include "result/finalize.h"

#include <fcntl.h>
#include <signal.h>
#include <stddef.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/text.h"
#include "result/later_names.h"
#include "result/storage.h"

enum knowledge {
    KNOWS_FILE = 1,
    KNOWS_LINE = 2,
    KNOWS_SYMBOL = 4,
};

/* A native address, and how well it is named. */
struct place {
    uint64_t vaddr;
    uint32_t module;
    uint32_t knowledge;
    uint32_t depth;
    bool is_improved;
};

static int compare_places(const void *left, const void *right)
{
    const struct place *a = left, *b = right;
    return a->module != b->module ? COMPARE(a->module, b->module) : COMPARE(a->vaddr, b->vaddr);
}

/* From the stacks, since a frame that was renamed before is still in its table. */
static void find_places(const struct result *result, struct row_table *places)
{
    size_t count = result_row_count(result, TABLE_STACKS);
    AUTO_FREE uint32_t *depths = alloc_zeroed(count, sizeof(*depths));
    for (uint32_t id = 1; id < count; id++) {
        const struct stack_row *stack = result_stack(result, id);
        const struct frame_row *frame = result_frame(result, stack->frame);
        const struct function_row *function = result_function(result, frame->function);
        if (function->kind != KIND_NATIVE || !frame->module || !frame->address)
            continue;
        uint32_t index = row_table_intern(
            places, &(struct place){.vaddr = frame->address, .module = frame->module});
        struct place *place = row_table_at(places, index);
        depths[id] = 1 + (frame->inlined ? depths[stack->caller] : 0);
        place->depth = MAX(place->depth, depths[id]);
        place->knowledge |=
            (function_has_symbol(result_string(result, function->name)) ? KNOWS_SYMBOL : 0) |
            (function->file ? KNOWS_FILE : 0) | (frame->line ? KNOWS_LINE : 0);
    }
}

static bool improve(struct result *result, struct symbolizer *symbolizer, struct place *place)
{
    const struct native_location *locations;
    size_t count = symbolizer_resolve(symbolizer, place->vaddr, &locations);
    uint32_t knowledge = 0;
    for (size_t i = 0; i < count; i++)
        knowledge |= (function_has_symbol(locations[i].function.name) ? KNOWS_SYMBOL : 0) |
                     (locations[i].function.file[0] ? KNOWS_FILE : 0) |
                     (locations[i].line ? KNOWS_LINE : 0);
    bool loses_any = place->knowledge & ~knowledge || count < place->depth;
    bool gains_any = knowledge != place->knowledge || count > place->depth;
    if (!(knowledge & KNOWS_SYMBOL) || loses_any || !gains_any || count > MAX_INLINED_DEPTH)
        return false;
    later_names_set(result, place->module, place->vaddr, locations, count);
    place->knowledge = knowledge;
    place->depth = count;
    return place->is_improved = true;
}

static struct module_outcome finalize_module(struct result *result,
                                             const struct debug_folders *folders,
                                             struct place *places, size_t count)
{
    struct module_outcome outcome = {.module = places->module, .addresses = count};
    const struct module_row *module = result_module(result, places->module);
    const char *build_id = result_string(result, module->build_id);
    CLEANUP(debug_paths_deinit) struct debug_paths paths = {0};
    debug_folders_find(folders, build_id, &paths);
    array_push(&paths.list, string_copy(result_string(result, module->path)));
    array_for_each(path, &paths.list) {
        struct elf_image *image = debug_file_open_alone(*path, build_id);
        if (!image)
            continue;
        debug_file_search_also(image, folders);
        struct symbolizer *symbolizer = symbolizer_create(image, &(struct debug_search){*path, -1});
        bool has_helped = false;
        for (size_t i = 0; i < count; i++)
            has_helped |= improve(result, symbolizer, &places[i]);
        if (has_helped) {
            free(outcome.debug_path);
            outcome.debug_path = string_copy(*path);
        }
        symbolizer_destroy(symbolizer);
        elf_image_destroy(image);
    }
    for (size_t i = 0; i < count; i++) {
        outcome.improved += places[i].is_improved;
        outcome.without_symbol += !(places[i].knowledge & KNOWS_SYMBOL);
        outcome.with_line += !!(places[i].knowledge & KNOWS_LINE);
    }
    return outcome;
}

bool result_finalize(struct result *result, const struct debug_folders *folders,
                     struct finalize_outcome *outcome, struct error *error)
{
    *outcome = (struct finalize_outcome){0};
    CLEANUP(row_table_deinit) struct row_table table;
    row_table_init(&table, sizeof(struct place), offsetof(struct place, knowledge));
    find_places(result, &table);
    struct place *places = table.rows;
    qsort(places, table.count, sizeof(*places), compare_places);
    for (size_t first = 1, end = 1; first < table.count; first = end) {
        while (end < table.count && places[end].module == places[first].module)
            end++;
        struct module_outcome module =
            finalize_module(result, folders, places + first, end - first);
        array_push(&outcome->modules, module);
        outcome->improved += module.improved;
    }
    return !outcome->improved || later_names_apply(result, error);
}

void finalize_outcome_deinit(struct finalize_outcome *outcome)
{
    array_for_each(module, &outcome->modules)
        free(module->debug_path);
    array_deinit(&outcome->modules);
}

/* Whatever is at the final name is replaced, never followed: the result may be someone else's. */
static bool replace_names(const char *dir, const struct buffer *contents, struct error *error)
{
    AUTO_FREE char *format_path = string_format("%s/" FORMAT_FILE, dir);
    AUTO_FREE char *path = string_format("%s/" NAMES_FILE, dir);
    AUTO_FREE char *temporary = string_format("%s/." NAMES_FILE "-XXXXXX", dir);
    struct stat sibling;
    AUTO_CLOSE int fd = lstat(format_path, &sibling) == 0 ? mkostemp(temporary, O_CLOEXEC) : -1;
    if (fd < 0)
        return error_system(error, "cannot write to the result %s", dir);
    /* Whoever could read the result still can. Both may fail, for an ordinary user. */
    UNUSED bool has_same_owner = fchown(fd, sibling.st_uid, sibling.st_gid) == 0;
    fchmod(fd, sibling.st_mode & 0664);
    if (file_write_all(fd, contents->data, contents->size) && fsync(fd) == 0 &&
        rename(temporary, path) == 0)
        return true;
    error_system(error, "cannot write to the result %s", dir);
    unlink(temporary);
    return error_hint(error, "make room there, or give -search-dir to each report instead");
}

bool result_save_names(const struct result *result, struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    later_names_encode(result, &contents);
    /* A signal waits until no temporary file is left. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &previous);
    bool is_saved = !contents.size || replace_names(result->path, &contents, error);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return is_saved;
}
