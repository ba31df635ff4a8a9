#include "collector/perf_data/call_chain.h"

#include "collector/unwind/native_step.h"
#include "result/import.h"

enum link {
    LINK_KEPT,    /* the frame pointer leads to the caller */
    LINK_SKIPS,   /* it is some outer frame's, or no frame pointer at all */
    LINK_ROOT,    /* there is no caller */
    LINK_UNKNOWN, /* generated code, a missing file, or no rule */
    LINK_GO,      /* Go always keeps frame pointers, though its rules never use them */
};

void chain_checker_init(struct chain_checker *checker, struct name_pool *names)
{
    *checker =
        (struct chain_checker){.gap = name_pool_get(names, KIND_MARKER, FUNCTION_MISSING_CALLERS)};
}

void chain_checker_deinit(struct chain_checker *checker)
{
    map_deinit_values(&checker->files);
}

static bool is_go(struct chain_checker *checker, const struct binary *binary)
{
    bool *known = map_get(&checker->files, (uintptr_t)binary);
    if (!known) {
        uint64_t vaddr;
        known = NEW(bool);
        *known = elf_image_find_symbol(binary->image, "runtime.main", &vaddr);
        map_put(&checker->files, (uintptr_t)binary, known);
    }
    return *known;
}

/* Steps over the frame on a made-up stack, which only the frame pointer points into. */
static enum link link_at(struct chain_checker *checker, const struct mapping *mapping,
                         uint64_t instruction)
{
    enum {
        WORDS = 64,
        STACK_ADDRESS = 1 << 30,
        FP = STACK_ADDRESS + (WORDS - 2) * sizeof(uint64_t),
        CALLER_SP = STACK_ADDRESS + WORDS * sizeof(uint64_t),
    };
    /* A function that realigns its stack finds its caller's in one of these words. */
    static const uint64_t words[WORDS] = {[0 ... WORDS - 1] = CALLER_SP};
    if (!mapping || !mapping->usable)
        return LINK_UNKNOWN;
    if (is_go(checker, mapping->binary))
        return LINK_GO;
    struct registers registers = {0};
    register_set(&registers, REGISTER_PC, instruction + 1); /* as a return address would be */
    register_set(&registers, REGISTER_SP, STACK_ADDRESS / 2);
    register_set(&registers, REGISTER_FP, FP);
    struct stack_copy stack = {STACK_ADDRESS, (const uint8_t *)words, .size = sizeof(words)};
    switch (unwind_table_step(mapping->binary->table, mapping->load_bias, &stack, &registers)) {
    case UNWIND_STEPPED:
        return registers.value[REGISTER_SP] == CALLER_SP ? LINK_KEPT : LINK_SKIPS;
    case UNWIND_ROOT:
        return LINK_ROOT;
    case UNWIND_NO_RULE:
        return LINK_UNKNOWN;
    default:
        return LINK_SKIPS;
    }
}

void call_chain_add_frame(struct address_space *space, const struct code_map *generated,
                          uint64_t address, struct frame_list *out)
{
    const struct mapping *mapping = address_space_find(space, address);
    if (mapping && mapping->binary) {
        frame_list_add(out, (struct frame){.kind = FRAME_NATIVE,
                                           .binary = mapping->binary,
                                           .address = address - mapping->load_bias});
        return;
    }
    struct code_name *name =
        range_list_value(&generated->stubs, address) ?: generated->names->unknown;
    frame_list_add(
        out,
        (struct frame){.name = name, .tier = name->kind == KIND_JAVA ? TIER_COMPILED : TIER_NONE});
}

static bool can_return_to(struct chain_checker *checker, struct address_space *space,
                          uint64_t address)
{
    const struct mapping *mapping = address_space_find(space, address - 1);
    return mapping && (!mapping->usable || is_go(checker, mapping->binary) ||
                       native_is_return_address(space, address));
}

uint32_t call_chain_check(struct chain_checker *checker, struct address_space *space,
                          const struct code_map *generated, struct call_chain chain,
                          struct frame_list *out)
{
    enum link link = LINK_UNKNOWN;
    bool has_gap = false;
    size_t i = 0;
    for (; i < chain.count && link != LINK_ROOT; i++) {
        uint64_t pc = chain.addresses[i], instruction = pc - (i > 0);
        if (i > 0 && !can_return_to(checker, space, pc))
            break;
        if (link == LINK_SKIPS) {
            frame_list_add(out, (struct frame){.name = checker->gap});
            has_gap = true;
        }
        call_chain_add_frame(space, generated, instruction, out);
        const struct mapping *mapping = address_space_find(space, instruction);
        checker->passed_generated_code |= mapping && !mapping->binary;
        link = link_at(checker, mapping, instruction);
    }
    bool is_truncated = i == chain.count && chain.is_full;
    bool is_finished = link == LINK_ROOT || (link == LINK_GO && i == chain.count && !is_truncated);
    checker->doubtful_chains += has_gap || (!is_finished && !is_truncated);
    if (is_finished)
        return 0;
    const struct name_pool *names = generated->names;
    frame_list_add(out, (struct frame){.name = is_truncated ? names->truncated : names->broken});
    return SAMPLE_BIT(is_truncated ? SAMPLE_TRUNCATED_DEPTH : SAMPLE_BROKEN_NATIVE);
}
