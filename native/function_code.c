#include "native/function_code.h"

#include "common/lazy/library.h"
#include "common/text.h"
#include "native/disassembler.h"

enum {
    MAX_EXAMINED_CALLEE = 2048
};

/* Returns whether the instruction has a line. */
static bool locate(struct code_copy *copy, struct symbolizer *symbolizer, uint64_t vaddr)
{
    const struct native_location *locations;
    struct code_location chain[MAX_PLACE_DEPTH];
    size_t found = symbolizer_resolve(symbolizer, vaddr, &locations);
    if (!found)
        return false;
    size_t count = MIN(found, (size_t)MAX_PLACE_DEPTH);
    for (size_t depth = 0; depth < count; depth++) {
        const struct native_location *at = &locations[found - 1 - depth];
        chain[depth] = (struct code_location){at->function.name, at->function.full_name, at->line};
    }
    code_copy_add_chain(copy, vaddr - copy->address, chain, count);
    return locations[0].line;
}

static const char *name_callee(const struct code_copy *copy, struct symbolizer *symbolizer,
                               const struct machine_instruction *instruction)
{
    if (instruction->slot)
        return symbolizer_name_slot(symbolizer, instruction->slot);
    if (!instruction->target ||
        (instruction->flow != FLOW_CALL && code_copy_holds(copy, instruction->target)))
        return NULL;
    const struct native_location *locations;
    size_t count = symbolizer_resolve(symbolizer, instruction->target, &locations);
    return count ? locations[count - 1].function.name : NULL;
}

/* These mostly lie in another file. */
static bool is_known_not_to_return(const char *callee)
{
    static const char *const prefixes[] = {
        "abort@",
        "exit@",
        "_exit@",
        "__assert_fail",
        "__stack_chk_fail",
        "__cxa_throw",
        "__cxa_rethrow",
        "_Unwind_Resume",
        "std::__throw_",
        "std::terminate",
        "core::panicking::",
        "longjmp@",
        "siglongjmp@",
        "__longjmp_chk",
        "pthread_exit@",
    };
    AUTO_FREE char *name = string_format("%s@", callee);
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return true;
    return false;
}

static bool read_function(struct elf_image *image, struct symbolizer *symbolizer, uint64_t vaddr,
                          size_t limit, uint64_t *start, struct buffer *bytes)
{
    uint64_t end;
    if (!symbolizer_find_bounds(symbolizer, vaddr, start, &end) || end - *start > limit)
        return false;
    size_t size = end - *start;
    return elf_image_read(image, *start, buffer_extend(bytes, size), size) == size;
}

static bool has_no_way_out(struct elf_image *image, struct symbolizer *symbolizer, uint64_t vaddr)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    uint64_t start;
    if (!read_function(image, symbolizer, vaddr, MAX_EXAMINED_CALLEE, &start, &bytes) ||
        start != vaddr || seems_to_have_return(bytes.data, bytes.size))
        return false;
    CLEANUP(disassembly_deinit)
    struct disassembly code = disassemble(bytes.data, bytes.size, start);
    enum flow last = FLOW_NEXT;
    array_for_each(instruction, &code.instructions) {
        last = instruction->flow;
        if (last == FLOW_RETURN || ((last == FLOW_JUMP || last == FLOW_BRANCH) &&
                                    instruction->target - start >= bytes.size))
            return false;
    }
    /* Assembly may run on into the next function. */
    return last != FLOW_NEXT && last != FLOW_BRANCH;
}

struct code_copy *code_copy_bytes_from_image(struct elf_image *image, struct symbolizer *symbolizer,
                                             uint64_t vaddr)
{
    CLEANUP(code_copy_destroyp) struct code_copy *copy = code_copy_create(0);
    return read_function(image, symbolizer, vaddr, MAX_CODE_COPY_SIZE, &copy->address, &copy->bytes)
               ? TAKE(copy)
               : NULL;
}

void code_copy_add_names(struct code_copy *copy, struct elf_image *image,
                         struct symbolizer *symbolizer)
{
    /* A collection that is short of descriptors goes on without. */
    if (!lazy_library_load("capstone"))
        return;
    CLEANUP(disassembly_deinit)
    struct disassembly code = disassemble(copy->bytes.data, copy->bytes.size, copy->address);
    bool has_lines = locate(copy, symbolizer, copy->address);
    array_for_each(instruction, &code.instructions) {
        if (has_lines)
            locate(copy, symbolizer, instruction->address);
        struct code_call call = {instruction->address - copy->address,
                                 .name = name_callee(copy, symbolizer, instruction)};
        if (!call.name)
            continue;
        call.never_returns = instruction->flow == FLOW_CALL &&
                             (is_known_not_to_return(call.name) ||
                              (instruction->target && !text_ends_with(call.name, "@plt") &&
                               has_no_way_out(image, symbolizer, instruction->target)));
        code_copy_add_call(copy, call);
    }
}

struct code_copy *code_copy_from_image(struct elf_image *image, struct symbolizer *symbolizer,
                                       uint64_t vaddr)
{
    struct code_copy *copy = code_copy_bytes_from_image(image, symbolizer, vaddr);
    if (copy)
        code_copy_add_names(copy, image, symbolizer);
    return copy;
}
