/*
 * A Java loop is one in the method's bytecodes, so it is the same loop whether it was interpreted,
 * inlined, or unrolled and split by a JIT. A native loop is one in the machine code.
 */
#include "report/source/loop_mode.h"

#include <inttypes.h>

#include "report/source/code_finder.h"
#include "report/source/loop_name.h"

enum {
    MAX_NESTING = 32
};

struct loop_place {
    uint32_t line;
    uint64_t address; /* stands in for a line that is unknown */
};

/* The outermost first. */
struct loop_nest {
    struct loop_place loops[MAX_NESTING];
    size_t count;
};

struct loop_rewriter {
    bool keeps_functions;
    uint32_t outside; /* the frame of stacks without a loop */
    struct code_finder *code;
    ARRAY(struct loop_row) java_loops; /* by function, outer ones first */
};

static void nest_add(struct loop_nest *nest, uint32_t line, uint64_t address)
{
    /* Loops on one line have one name. */
    if (nest->count < MAX_NESTING &&
        !(line && nest->count && nest->loops[nest->count - 1].line == line))
        nest->loops[nest->count++] = (struct loop_place){line, address};
}

static int compare_loops(const void *left, const void *right)
{
    const struct loop_row *a = left, *b = right;
    return a->function != b->function ? COMPARE(a->function, b->function)
                                      : COMPARE(a->first_bytecode, b->first_bytecode);
}

static void find_java_loops(const struct loop_rewriter *rewriter, const struct frame_row *frame,
                            struct loop_nest *nest)
{
    const struct loop_row *loops = rewriter->java_loops.items;
    size_t low = 0, high = rewriter->java_loops.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (loops[middle].function < frame->function)
            low = middle + 1;
        else
            high = middle;
    }
    uint32_t index = frame->bytecode - 1;
    for (size_t i = low; i < rewriter->java_loops.count && loops[i].function == frame->function;
         i++)
        if (loops[i].first_bytecode <= index && index <= loops[i].last_bytecode)
            nest_add(nest, loops[i].line, loops[i].first_bytecode);
}

/* A compiler may move an instruction into the loop of a function that it is no part of. */
static bool is_inside(const struct code_location *sample, size_t sample_count,
                      const struct code_location *test, size_t test_count)
{
    for (size_t depth = 1; depth < test_count; depth++)
        if (depth >= sample_count || sample[depth].full_name != test[depth].full_name)
            return false;
    return true;
}

static void find_native_loops(struct loop_rewriter *rewriter, const struct frame_row *frame,
                              size_t depth, struct loop_nest *nest)
{
    const struct found_code *code = code_finder_find(rewriter->code, frame);
    size_t index = code ? disassembly_find(&code->disassembly, frame->address) : SIZE_MAX;
    if (index == SIZE_MAX)
        return;
    const struct machine_loop *all = code->loops.list.items, *around[MAX_NESTING];
    size_t count = 0;
    for (uint32_t id = code->loops.innermost[index]; id && count < MAX_NESTING; id = all[id].outer)
        around[count++] = &all[id];

    struct code_location sample[MAX_PLACE_DEPTH], test[MAX_PLACE_DEPTH];
    size_t sample_count = code_copy_chain_at(code->copy, frame->address, sample);
    while (count-- > 0) {
        size_t test_count = code_copy_chain_at(code->copy, around[count]->test_address, test);
        if (MAX(test_count, (size_t)1) == depth + 1 &&
            is_inside(sample, sample_count, test, test_count))
            nest_add(nest, test_count ? test[depth].line : 0,
                     code->disassembly.instructions.items[around[count]->header].address);
    }
}

static size_t inline_depth(const struct result *result, uint32_t stack)
{
    size_t depth = 0;
    for (; stack && result_frame(result, result_stack(result, stack)->frame)->inlined; depth++)
        stack = result_stack(result, stack)->caller;
    return depth;
}

static uint32_t intern_loop_name(struct result *result, struct loop_place loop, uint32_t function)
{
    const char *in = result_string(result, function);
    AUTO_FREE char *name =
        loop.line ? string_format(LOOP_PREFIX " at line %" PRIu32 " in %s]", loop.line, in)
                  : string_format(LOOP_PREFIX "@0x%" PRIx64 " in %s]", loop.address, in);
    return string_table_intern(&result->strings, name);
}

/* A loop's frame is its function's under another name, so it has the same line, module and tier. */
static uint32_t intern_loop(struct result *result, struct frame_row frame, struct loop_place loop)
{
    struct function_row function = *result_function(result, frame.function);
    function.name = intern_loop_name(result, loop, function.name);
    function.full_name = intern_loop_name(result, loop, function.full_name);
    function.start_address = function.kind == KIND_NATIVE ? loop.address : 0;
    frame.function = row_table_intern(&result->tables[TABLE_FUNCTIONS], &function);
    return row_table_intern(&result->tables[TABLE_FRAMES], &frame);
}

static uint32_t add_loops(void *context, struct result *result, uint32_t stack, uint32_t new_caller)
{
    struct loop_rewriter *rewriter = context;
    uint32_t id = result_stack(result, stack)->frame;
    struct frame_row frame = *result_frame(result, id);
    enum function_kind kind = result_function(result, frame.function)->kind;
    struct loop_nest nest;
    nest.count = 0;
    if (kind == KIND_JAVA && frame.bytecode)
        find_java_loops(rewriter, &frame, &nest);
    else if (kind == KIND_NATIVE)
        find_native_loops(rewriter, &frame, inline_depth(result, stack), &nest);

    struct stack_row kept = *result_stack(result, new_caller);
    if (rewriter->keeps_functions)
        new_caller = intern_stack(result, new_caller, id);
    else if (nest.count && kept.frame == rewriter->outside)
        new_caller = kept.caller;
    else if (!nest.count && !new_caller)
        /* `[truncated]` stays, since loops may be missing above it. */
        return intern_stack(result, kind == KIND_MARKER ? intern_stack(result, 0, id) : 0,
                            rewriter->outside);
    /* Without its function, a loop has no frame to be inlined into. */
    frame.inlined &= rewriter->keeps_functions;
    for (size_t i = 0; i < nest.count; i++)
        new_caller = intern_stack(result, new_caller, intern_loop(result, frame, nest.loops[i]));
    return new_caller;
}

void loop_mode_apply(struct stack_map *map, uint32_t outside, const char *const *binary_dirs)
{
    struct result *result = map->result;
    struct loop_rewriter rewriter = {
        .keeps_functions = !outside,
        .outside = outside,
        .code = code_finder_create(result, binary_dirs),
    };
    for (size_t id = 1; id < result_row_count(result, TABLE_LOOPS); id++)
        array_push(&rewriter.java_loops, *RESULT_ROW(result, TABLE_LOOPS, loop_row, id));
    array_sort(&rewriter.java_loops, compare_loops);
    stack_map_rewrite(map, add_loops, &rewriter);
    array_deinit(&rewriter.java_loops);
    code_finder_destroy(rewriter.code);
}
