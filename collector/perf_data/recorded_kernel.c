#include "collector/perf_data/recorded_kernel.h"

#include <elf.h>

#include "collector/perf_data/recorded_code.h"
#include "common/file.h"
#include "common/text.h"

#define KERNEL_PATH "[kernel.kallsyms]"

enum {
    MAX_SYMBOLS_SIZE = 256 << 20,
    MAX_NOTES_SIZE = 1 << 20,
};

struct kernel_frame {
    uint32_t id;
    bool is_named;
};

void recorded_kernel_deinit(struct recorded_kernel *kernel)
{
    kernel_symbols_destroy(kernel->symbols);
    map_deinit_values(&kernel->frames);
}

/* perf appends the name of a symbol to the path, and gives its address as the offset. */
void recorded_kernel_map(struct recorded_kernel *kernel, const struct perf_file *file,
                         const struct mapping_event *mapping, const char *build_id)
{
    if (!text_starts_with(mapping->path, KERNEL_PATH))
        return;
    kernel->start = mapping->start;
    kernel->end = mapping->end;
    kernel->anchor_address = mapping->file_offset;
    snprintf(kernel->anchor_name, sizeof(kernel->anchor_name), " %s\n",
             mapping->path + strlen(KERNEL_PATH));
    snprintf(kernel->build_id, sizeof(kernel->build_id), "%s",
             build_id[0] ? build_id : perf_file_build_id(file, KERNEL_PATH));
}

static bool is_running(const char *build_id)
{
    CLEANUP(buffer_deinit) struct buffer notes = {0};
    struct error ignored;
    if (!file_read("/sys/kernel/notes", MAX_NOTES_SIZE, &notes, &ignored))
        return false;
    struct cursor in = cursor_over(notes.data, notes.size);
    for (Elf64_Nhdr note; cursor_copy(&in, &note, sizeof(note));) {
        struct cursor owner = cursor_slice(&in, (note.n_namesz + 3) & ~3U);
        char text[BUILD_ID_TEXT_SIZE];
        build_id_to_text(text, cursor_bytes(&in, (note.n_descsz + 3) & ~3U), note.n_descsz);
        if (note.n_type == NT_GNU_BUILD_ID && owner.data &&
            text_equals(cursor_string(&owner), ELF_NOTE_GNU))
            return text_equals(text, build_id);
    }
    return false;
}

/* Only a list that is known to be of the recorded kernel may have it at another address. */
static void try_symbols(struct recorded_kernel *kernel, const char *path, bool may_have_moved)
{
    CLEANUP(buffer_deinit) struct buffer list = {0};
    struct error ignored;
    if (kernel->symbols || !path || !file_read(path, MAX_SYMBOLS_SIZE, &list, &ignored))
        return;
    const char *text = buffer_text(&list), *line = strstr(text, kernel->anchor_name);
    while (line && line > text && line[-1] != '\n')
        line--;
    uint64_t address = line ? strtoull(line, NULL, 16) : 0;
    if (!address || (address != kernel->anchor_address && !may_have_moved))
        return;
    kernel->shift = address - kernel->anchor_address;
    kernel->symbols = kernel_symbols_create(path);
}

static void load(struct recorded_kernel *kernel)
{
    kernel->is_loaded = true;
    if (kernel->anchor_address) {
        for (const char *const *dir = kernel->import->request.search_dirs; dir && *dir; dir++) {
            AUTO_FREE char *path = string_format("%s/kallsyms", *dir);
            try_symbols(kernel, path, false);
        }
        if (!kernel->build_id[0] || is_running(kernel->build_id))
            try_symbols(kernel, "/proc/kallsyms", kernel->build_id[0]);
        AUTO_FREE char *cached = perf_cache_path(kernel->build_id, "kallsyms");
        try_symbols(kernel, cached, true);
    }
    if (!kernel->symbols)
        import_warn(kernel->import,
                    "no names for the kernel: another one runs here, or its addresses are hidden; "
                    "put a copy of its /proc/kallsyms in a folder, and name that with -search-dir");
}

static struct kernel_frame *add_frame(struct recorded_kernel *kernel, uint64_t address)
{
    if (!kernel->is_loaded)
        load(kernel);
    /* Modules do not move with the rest. */
    bool is_placed = !kernel->shift || (address >= kernel->start && address < kernel->end);
    struct kernel_symbol symbol = {.name = FUNCTION_UNKNOWN};
    struct kernel_frame *frame = NEW(struct kernel_frame);
    frame->is_named = kernel->symbols && is_placed &&
                      kernel_symbols_find(kernel->symbols, address + kernel->shift, &symbol);
    frame->id = import_frame(
        kernel->import,
        &(struct imported_frame){
            .kind = KIND_KERNEL,
            .name = symbol.name,
            .module = symbol.module,
            .start_address = frame->is_named ? symbol.start_address - kernel->shift : 0,
            .row.address = address,
        });
    map_put(&kernel->frames, address, frame);
    return frame;
}

void recorded_kernel_push(struct recorded_kernel *kernel, struct imported_stack *stack,
                          uint64_t address)
{
    const struct kernel_frame *frame =
        map_get(&kernel->frames, address) ?: add_frame(kernel, address);
    import_push(kernel->import, stack, frame->id);
    stack->flags &= ~UNNAMED_BITS;
    stack->flags |= frame->is_named ? 0 : SAMPLE_BIT(SAMPLE_UNNAMED_KERNEL);
}
