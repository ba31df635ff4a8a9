#include "native/unwind_table.h"

#include "common/hash.h"
#include "common/map.h"
#include "native/elf_file.h"
#include "native/frame_program.h"
#include "native/frame_rule.h"
#include "native/stubs_x86_64.h"

/* Calls are few, but a long run is interrupted at ever new instructions. */
enum {
    MAX_LEAF_RULES = 5000
};

/* An FDE, and those of its rules that were needed. Most addresses of a function share one. */
struct function_rules {
    struct buffer program; /* empty if it cannot be run */
    ARRAY(struct rule_range {
        uint64_t start_vaddr;
        uint64_t end_vaddr;
        struct frame_rule *rule;
        bool is_shared;
    }) rules;
};

struct unwind_table {
    struct elf_image *image;
    struct frame_index *frames;
    struct map call_rules, leaf_rules; /* by vaddr, and borrowed */
    struct map functions;              /* by the FDE's start */
    struct map simple_rules;           /* by a hash of what they say */

    char *image_path; /* set until the debug file has been looked for */
    int root_fd;
    struct elf_image *debug_file;
};

struct unwind_table *unwind_table_create(struct elf_image *image)
{
    struct unwind_table *table = NEW(struct unwind_table);
    table->image = image;
    table->frames = frame_index_create(image);
    return table;
}

void unwind_table_destroy(struct unwind_table *table)
{
    if (!table)
        return;
    map_for_each(entry, &table->functions) {
        struct function_rules *function = entry->value;
        array_for_each(range, &function->rules)
            if (!range->is_shared)
                free(range->rule);
        array_deinit(&function->rules);
        buffer_deinit(&function->program);
    }
    map_deinit_values(&table->functions);
    map_deinit_values(&table->simple_rules);
    map_deinit(&table->call_rules);
    map_deinit(&table->leaf_rules);
    frame_index_destroy(table->frames);
    elf_image_destroy(table->debug_file);
    free(table->image_path);
    free(table);
}

void unwind_table_search_debug_files(struct unwind_table *table, const struct debug_search *search)
{
    free(table->image_path);
    table->image_path = string_copy(search->image_path ? search->image_path : "");
    table->root_fd = search->root_fd;
}

static bool find_entry(struct unwind_table *table, uint64_t vaddr, struct frame_entry *entry)
{
    if (frame_index_find(table->frames, vaddr, entry))
        return true;
    if (!table->image_path || table->debug_file)
        return false;
    table->debug_file =
        debug_file_open(table->image, &(struct debug_search){table->image_path, table->root_fd});
    free(table->image_path);
    table->image_path = NULL;
    if (!table->debug_file)
        return false;
    frame_index_add_debug_file(table->frames, table->debug_file);
    elf_file_close(table->debug_file);
    return frame_index_find(table->frames, vaddr, entry);
}

static struct function_rules *function_for(struct unwind_table *table,
                                           const struct frame_entry *entry)
{
    struct function_rules *function = map_get(&table->functions, entry->start_vaddr);
    if (!function) {
        function = NEW(struct function_rules);
        if (!frame_program_build(entry, &function->program))
            function->program.size = 0;
        map_put(&table->functions, entry->start_vaddr, function);
    }
    return function;
}

/* Takes the rule. Most functions have one of a few dozen, which then stay in the CPU's cache. */
static struct rule_range share_rule(struct unwind_table *table, struct frame_rule *rule)
{
    struct rule_range range = {rule->start_vaddr, rule->end_vaddr, .rule = rule};
    if (rule->kind != RULE_SIMPLE)
        return range;
    size_t size = offsetof(struct frame_rule, start_vaddr);
    uint64_t key = hash_bytes(rule, size);
    struct frame_rule *same = map_get(&table->simple_rules, key);
    range.is_shared = !same || memcmp(same, rule, size) == 0;
    if (!same) {
        map_put(&table->simple_rules, key, rule);
    } else if (range.is_shared) {
        free(rule);
        range.rule = same;
    }
    return range;
}

static const struct frame_rule *rule_in_entry(struct unwind_table *table,
                                              const struct frame_entry *entry, uint64_t vaddr)
{
    static const struct frame_rule bad = {.kind = RULE_BAD};
    struct function_rules *function = function_for(table, entry);
    array_for_each(known, &function->rules)
        if (vaddr >= known->start_vaddr && vaddr < known->end_vaddr)
            return known->rule;
    struct frame_rule *rule =
        function->program.size ? frame_rule_create(entry, &function->program, vaddr) : NULL;
    if (!rule)
        return &bad;
    struct rule_range range = share_rule(table, rule);
    array_push(&function->rules, range);
    return range.rule;
}

static const struct frame_rule *find_rule(struct unwind_table *table, uint64_t vaddr)
{
    static const struct frame_rule none = {.kind = RULE_NONE}, sigreturn = {.kind = RULE_SIGRETURN};
    static const struct frame_rule before_push = {RULE_SIMPLE, REGISTER_SP,
                                                  .cfa_offset = sizeof(uint64_t)};
    static const struct frame_rule after_push = {RULE_SIMPLE, REGISTER_SP,
                                                 .cfa_offset = 2 * sizeof(uint64_t)};
    struct frame_entry entry;
    if (find_entry(table, vaddr, &entry))
        return rule_in_entry(table, &entry, vaddr);

    /* lld and static links give the PLT no FDE, and musl gives its signal trampoline none. */
    struct plt_stub stub;
    if (sigreturn_stub_at(table->image, vaddr))
        return &sigreturn;
    if (plt_stub_at(table->image, vaddr, &stub))
        return stub.has_pushed ? &after_push : &before_push;
    return &none;
}

static enum unwind_step step_simply(const struct frame_rule *rule, const struct stack_copy *stack,
                                    struct registers *registers)
{
    uint64_t sp = registers->value[REGISTER_SP], pc;
    uint64_t cfa = registers->value[rule->cfa_register] + rule->cfa_offset;
    if (!register_is_known(registers, rule->cfa_register) || cfa <= sp)
        return UNWIND_FAILED;
    if (!stack_copy_read(stack, cfa - sizeof(pc), &pc))
        return UNWIND_PAST_STACK;
    /* Zeroes are common on a stack, so one is no proof of a root. */
    if (pc == 0)
        return UNWIND_FAILED;

    for (int i = 0; i < SAVED_REGISTER_COUNT; i++) {
        uint64_t slot = cfa + rule->slots[i], value;
        /* A slot below sp has been popped by an epilogue: the register holds its value again. */
        if (rule->slots[i] == SLOT_UNCHANGED || slot < sp)
            continue;
        if (rule->slots[i] != SLOT_LOST && stack_copy_read(stack, slot, &value))
            register_set(registers, saved_registers[i], value);
        else
            register_forget(registers, saved_registers[i]);
    }
    registers->known &= REGISTERS_CALLEE_SAVED;
    register_set(registers, REGISTER_SP, cfa);
    register_set(registers, REGISTER_PC, pc);
    registers->interrupted = false;
    return UNWIND_STEPPED;
}

/*
 * Every walk ends: sp climbs within the copy. It may stay once, where a top frame holds its return
 * address in a register (vfork). A signal frame may also lead off the copy, to another stack.
 */
static enum unwind_step check_progress(const struct stack_copy *stack,
                                       const struct registers *callee,
                                       const struct registers *caller)
{
    uint64_t sp = callee->value[REGISTER_SP], caller_sp = caller->value[REGISTER_SP];
    if (sp > stack_copy_end(stack) || (!caller->interrupted && caller_sp > stack_copy_end(stack)))
        return UNWIND_PAST_STACK;
    if (caller->interrupted)
        return caller_sp > sp || caller_sp < stack->address ? UNWIND_STEPPED : UNWIND_FAILED;
    bool advances = caller_sp > sp || (caller_sp == sp && callee->interrupted);
    return advances && caller->value[REGISTER_PC] ? UNWIND_STEPPED : UNWIND_FAILED;
}

static enum unwind_step step_generally(const struct frame_rule *rule,
                                       const struct stack_copy *stack, struct registers *registers)
{
    struct registers caller;
    enum unwind_step step = UNWIND_PAST_STACK;
    if (rule->kind == RULE_GENERAL)
        step = frame_rule_apply(rule, stack, registers, &caller);
    else if (sigreturn_stub_read(stack, registers->value[REGISTER_SP], &caller))
        step = UNWIND_STEPPED;
    if (step == UNWIND_STEPPED)
        step = check_progress(stack, registers, &caller);
    if (step == UNWIND_STEPPED)
        *registers = caller;
    return step;
}

enum unwind_step unwind_table_step(struct unwind_table *table, uint64_t load_bias,
                                   const struct stack_copy *stack, struct registers *registers)
{
    /* A call can be the last instruction of its function, so look inside it. */
    uint64_t vaddr = registers->value[REGISTER_PC] - load_bias - !registers->interrupted;
    struct map *rules = registers->interrupted ? &table->leaf_rules : &table->call_rules;
    const struct frame_rule *rule = map_get(rules, vaddr);
    if (!rule) {
        if (!elf_file_bytes_at(table->image, vaddr))
            return UNWIND_NO_RULE;
        if (table->leaf_rules.count == MAX_LEAF_RULES)
            map_deinit(&table->leaf_rules);
        rule = find_rule(table, vaddr);
        map_put(rules, vaddr, (void *)rule);
    }
    if (rule->kind == RULE_NONE)
        return UNWIND_NO_RULE;
    if (rule->kind == RULE_BAD)
        return UNWIND_FAILED;
    if (rule->kind == RULE_ROOT)
        return UNWIND_ROOT;
    if (registers->interrupted && registers->value[REGISTER_SP] < stack->address)
        return UNWIND_PAST_STACK;
    return rule->kind == RULE_SIMPLE ? step_simply(rule, stack, registers)
                                     : step_generally(rule, stack, registers);
}
