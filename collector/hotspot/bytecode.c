/* Reads bytecodes as they lie in a running JVM, which rewrites some into quicker ones. */
#include "collector/hotspot/bytecode.h"

#include "common/cursor.h"

enum opcode {
    IINC = 132,
    IFEQ = 153,
    GOTO = 167,
    TABLESWITCH = 170,
    LOOKUPSWITCH = 171,
    WIDE = 196,
    IFNULL = 198,
    IFNONNULL = 199,
    GOTO_W = 200,
    FAST_LINEARSWITCH = 228,
    FAST_BINARYSWITCH = 229,
};

/*
 * 0 where it varies, and for a breakpoint, which hides the instruction that it stands on. From 203
 * on they are HotSpot's own. One of those that stands for two instructions leaves the second in
 * place.
 */
static const uint8_t sizes[256] = {
    [0 ... 15] = 1,    [16] = 2,          [17] = 3,          [18] = 2,          [19 ... 20] = 3,
    [21 ... 25] = 2,   [26 ... 53] = 1,   [54 ... 58] = 2,   [59 ... 131] = 1,  [132] = 3,
    [133 ... 152] = 1, [153 ... 168] = 3, [169] = 2,         [172 ... 177] = 1, [178 ... 184] = 3,
    [185 ... 186] = 5, [187] = 3,         [188] = 2,         [189] = 3,         [190 ... 191] = 1,
    [192 ... 193] = 3, [194 ... 195] = 1, [197] = 4,         [198 ... 199] = 3, [200 ... 201] = 5,
    [203 ... 219] = 3, [220 ... 223] = 1, [224 ... 226] = 2, [227] = 3,         [230] = 2,
    [231] = 3,         [232] = 1,         [233 ... 235] = 3, [236] = 1,         [237] = 2,
};

struct loop_list {
    ARRAY(struct method_loop) loops;
};

static int64_t read_s32(struct cursor *in)
{
    return (int32_t)__builtin_bswap32(cursor_u32(in));
}

static void note_branch(struct loop_list *list, struct cursor *in, size_t at, int64_t distance)
{
    if ((int64_t)at + distance < 0 || at + distance >= in->size)
        in->failed = true;
    else if (distance <= 0 && !in->failed)
        array_push(&list->loops, (struct method_loop){.first = at + distance, .last = at});
}

static void read_switch(struct loop_list *list, struct cursor *in, size_t at, bool is_table)
{
    cursor_bytes(in, -in->offset % 4);
    note_branch(list, in, at, read_s32(in));
    int64_t count = read_s32(in);
    if (is_table)
        count = read_s32(in) - count + 1;
    while (count-- > 0 && !in->failed) {
        cursor_bytes(in, is_table ? 0 : 4);
        note_branch(list, in, at, read_s32(in));
    }
}

static void read_instruction(struct loop_list *list, struct cursor *in)
{
    size_t at = in->offset;
    uint8_t opcode = cursor_u8(in);
    if ((opcode >= IFEQ && opcode <= GOTO) || opcode == IFNULL || opcode == IFNONNULL)
        note_branch(list, in, at, (int16_t)__builtin_bswap16(cursor_u16(in)));
    else if (opcode == GOTO_W)
        note_branch(list, in, at, read_s32(in));
    else if (opcode == TABLESWITCH || opcode == LOOKUPSWITCH || opcode == FAST_LINEARSWITCH ||
             opcode == FAST_BINARYSWITCH)
        read_switch(list, in, at, opcode == TABLESWITCH);
    else if (opcode == WIDE)
        cursor_bytes(in, cursor_u8(in) == IINC ? 4 : 2);
    else if (sizes[opcode])
        cursor_bytes(in, sizes[opcode] - 1);
    else
        in->failed = true;
}

static int compare_loops(const void *left, const void *right)
{
    const struct method_loop *a = left, *b = right;
    return a->first != b->first ? COMPARE(a->first, b->first) : COMPARE(b->last, a->last);
}

struct method_loops *bytecode_find_loops(const uint8_t *code, size_t size)
{
    struct loop_list list = {0};
    struct cursor in = cursor_over(code, size);
    while (cursor_left(&in))
        read_instruction(&list, &in);
    if (in.failed || list.loops.count == 0) {
        array_deinit(&list.loops);
        return NULL;
    }

    /* All branches to one place make one loop. */
    array_sort(&list.loops, compare_loops);
    struct method_loops *found =
        alloc_zeroed(1, sizeof(*found) + list.loops.count * sizeof(*found->items));
    struct method_loop *loops = found->items;
    array_for_each(loop, &list.loops)
        if (found->count == 0 || loops[found->count - 1].first != loop->first)
            loops[found->count++] = *loop;
    array_deinit(&list.loops);

    /* An inner loop may leave straight for the outer one's start, before its own last branch. */
    for (size_t outer = 0; outer < found->count; outer++)
        for (size_t i = outer + 1; i < found->count && loops[i].first <= loops[outer].last; i++)
            loops[outer].last = MAX(loops[outer].last, loops[i].last);
    return found;
}
