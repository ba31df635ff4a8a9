/* An ELF file that a target has mapped: its symbols, DWARF, unwind rules and machine code. */
#include <fcntl.h>

#include "common/cleanup.h"
#include "native/elf_file.h"
#include "native/function_code.h"
#include "native/machine_loops.h"
#include "native/unwind_table.h"
#include "tests/fuzz/fuzz.h"

#define STACK_ADDRESS UINT64_C(0x7ffc00000000)

enum {
    PLACES = 48,
    COPIED_FUNCTIONS = 3,
    STACK_WORDS = 32,
    MAX_CODE_SIZE = 4096,
    MAX_SEGMENTS = 12, /* more only slow every read down */
};

/* Spread over the first segment of code. */
static void choose_places(const struct elf_image *image, uint64_t places[PLACES])
{
    uint64_t start = elf_image_entry_vaddr(image), size = PLACES;
    array_for_each(segment, &image->segments) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        start = segment->p_vaddr;
        size = MIN(segment->p_filesz, (uint64_t)MAX_CODE_SIZE);
        break;
    }
    for (size_t i = 0; i < PLACES; i++)
        places[i] = start + i * size / PLACES;
}

static void look_up_symbols(struct elf_image *image)
{
    uint64_t vaddr;
    elf_image_find_symbol(image, "main", &vaddr);
    elf_image_find_export(image, "outer", &vaddr);
    elf_image_imports_any(image, (const char *[]){"rand_r", NULL});
    elf_image_mapping_vaddr(image, 0, &vaddr);
}

static void name_place(struct symbolizer *symbolizer, uint64_t vaddr)
{
    const struct native_location *locations;
    size_t count = symbolizer_resolve(symbolizer, vaddr, &locations);
    CLEANUP(buffer_deinit) struct buffer texts = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_append_text(&texts, locations[i].function.name);
        buffer_append_text(&texts, locations[i].function.full_name);
        buffer_append_text(&texts, locations[i].function.file);
        buffer_append_text(&texts, locations[i].file);
    }
    uint64_t start, end;
    if (symbolizer_find_bounds(symbolizer, vaddr, &start, &end))
        FUZZ_CHECK(start <= vaddr && vaddr < end);
}

static void copy_function(struct elf_image *image, struct symbolizer *symbolizer, uint64_t vaddr)
{
    CLEANUP(code_copy_destroyp)
    struct code_copy *copy = code_copy_from_image(image, symbolizer, vaddr);
    if (!copy)
        return;
    CLEANUP(disassembly_deinit)
    struct disassembly code = disassemble(copy->bytes.data, copy->bytes.size, copy->address);
    CLEANUP(machine_loops_deinit) struct machine_loops loops = machine_loops_find(copy, &code);
    for (size_t i = 0; i < code.instructions.count; i++)
        FUZZ_CHECK(loops.innermost[i] == 0 || loops.innermost[i] < loops.list.count);
}

static void walk_from(struct unwind_table *table, const struct stack_copy *stack, uint64_t vaddr)
{
    struct registers registers = {.interrupted = true};
    for (int id = 0; id < REGISTER_COUNT; id++)
        register_set(&registers, id, STACK_ADDRESS + 64);
    register_set(&registers, REGISTER_SP, STACK_ADDRESS);
    register_set(&registers, REGISTER_PC, vaddr);
    for (size_t steps = 0; unwind_table_step(table, 0, stack, &registers) == UNWIND_STEPPED;)
        FUZZ_CHECK(++steps <= 2 * stack->size);
}

static void unwind(struct elf_image *image, const uint64_t places[PLACES])
{
    uint64_t words[STACK_WORDS];
    for (size_t i = 0; i < STACK_WORDS; i++)
        words[i] = i % 4 == 2 ? STACK_ADDRESS + (i + 4) * sizeof(*words) : places[i * 7 % PLACES];
    struct stack_copy stack = {STACK_ADDRESS, (const uint8_t *)words, .size = sizeof(words)};
    struct unwind_table *table = unwind_table_create(image);
    for (size_t i = 0; i < PLACES; i++)
        walk_from(table, &stack, places[i]);
    unwind_table_destroy(table);
}

static void examine(struct elf_image *image)
{
    uint64_t places[PLACES];
    choose_places(image, places);
    look_up_symbols(image);
    unwind(image, places);
    struct symbolizer *symbolizer = symbolizer_create(image, &(struct debug_search){"", -1});
    for (size_t i = 0; i < PLACES; i++)
        name_place(symbolizer, places[i]);
    for (size_t i = 1; i <= COPIED_FUNCTIONS; i++)
        copy_function(image, symbolizer, places[i * PLACES / (COPIED_FUNCTIONS + 1)]);
    symbolizer_destroy(symbolizer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* That section may name any file of this machine. */
    static const char link[] = "debugaltlink";
    if (size == 0 || memmem(data, size, link, strlen(link)))
        return 0;
    struct error error = {0};
    /* Only a file's DWARF is read a unit at a time. */
    AUTO_CLOSE int fd = open(fuzz_file(data, size), O_RDONLY | O_CLOEXEC);
    struct elf_image *image = elf_image_create(fd, "input.so", &error);
    if (!image) {
        FUZZ_CHECK(strstr(error.message, "input.so"));
        return 0;
    }
    if (image->segments.count <= MAX_SEGMENTS)
        examine(image);
    elf_image_destroy(image);
    return 0;
}
