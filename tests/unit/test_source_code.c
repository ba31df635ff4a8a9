/* Loops in bytecodes and in machine code, and code on its way through a result. */
#include "tests/unit/unit.h"

#include "collector/hotspot/bytecode.h"
#include "native/machine_loops.h"
#include "result/code.h"
#include "tests/unit/result_builder.h"

#define BYTES(...) (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})

enum {
    START = 0x1000
};

static struct code_copy *copy_of(const uint8_t *bytes, size_t size)
{
    struct code_copy *copy = code_copy_create(START);
    buffer_append(&copy->bytes, bytes, size);
    return copy;
}

/* `expected` has a digit for each instruction: the number of loops around it. Takes the copy. */
static void assert_depths(struct code_copy *copy, const char *expected)
{
    CLEANUP(disassembly_deinit)
    struct disassembly code = disassemble(copy->bytes.data, copy->bytes.size, START);
    CLEANUP(machine_loops_deinit) struct machine_loops loops = machine_loops_find(copy, &code);
    CLEANUP(buffer_deinit) struct buffer depths = {0};
    for (size_t i = 0; i < code.instructions.count; i++) {
        unsigned depth = 0;
        for (uint32_t id = loops.innermost[i]; id; id = loops.list.items[id].outer)
            depth++;
        buffer_printf(&depths, "%u", depth);
    }
    code_copy_destroy(copy);
    if (expected)
        assert_string_equal(buffer_text(&depths), expected);
}

TEST(machine_loops_nest)
{
    /* outer: inc eax; inner: dec ecx; jne inner; jb outer; ret */
    assert_depths(copy_of(BYTES(0xff, 0xc0, 0xff, 0xc9, 0x75, 0xfc, 0x72, 0xf8, 0xc3)), "12210");
}

TEST(a_jump_back_from_a_rare_path_is_no_loop)
{
    /* je rare; back: inc eax; ret; rare: dec ecx; jmp back */
    assert_depths(copy_of(BYTES(0x74, 0x03, 0xff, 0xc0, 0xc3, 0xff, 0xc9, 0xeb, 0xf9)), "00000");
}

TEST(a_call_that_never_returns_closes_no_loop)
{
    for (int never_returns = 0; never_returns <= 1; never_returns++) {
        /* je rare; back: inc eax; call die; rare: jmp back */
        struct code_copy *copy =
            copy_of(BYTES(0x74, 0x07, 0xff, 0xc0, 0xe8, 0, 1, 0, 0, 0xeb, 0xf7));
        code_copy_add_call(copy, (struct code_call){4, never_returns, "die"});
        assert_depths(copy, never_returns ? "0000" : "0111");
    }
}

TEST(a_loop_goes_through_a_switch)
{
    /* top: inc eax; jmp rax; (padding) nop; case: jmp top; other case: ret */
    assert_depths(copy_of(BYTES(0xff, 0xc0, 0xff, 0xe0, 0x90, 0xeb, 0xf9, 0xc3)), "11010");
}

TEST(an_unknown_vector_instruction_keeps_its_size)
{
    /* vpdpbusd zmm0, zmm1, zmm2; ret */
    CLEANUP(disassembly_deinit)
    struct disassembly code = disassemble(BYTES(0x62, 0xf2, 0x75, 0x48, 0x50, 0xc2, 0xc3), START);
    assert_int_equal(code.instructions.count, 2);
    assert_int_equal(disassembly_find(&code, START + 5), 0);
    assert_string_equal(disassembly_text(&code, &code.instructions.items[1]), "ret");
}

TEST(an_inner_loop_may_leave_for_the_outer_ones_start)
{
    /* 0: iload_0; 1: iload_0; 2: ifeq 0; 5: iinc; 8: goto 1 */
    AUTO_FREE struct method_loops *loops =
        bytecode_find_loops(BYTES(26, 26, 153, 0xff, 0xfe, 132, 0, 1, 167, 0xff, 0xf9));
    assert_int_equal(loops->count, 2);
    for (size_t i = 0; i < loops->count; i++) {
        assert_int_equal(loops->items[i].first, i);
        assert_int_equal(loops->items[i].last, 8);
    }
}

TEST(bytecodes_that_make_no_sense_have_no_loops)
{
    assert_null(bytecode_find_loops(BYTES(26, 167, 0xff, 0xf0)));      /* a goto before the start */
    assert_null(bytecode_find_loops(BYTES(202, 26, 167, 0xff, 0xff))); /* a breakpoint */
}

TEST(any_bytes_can_be_searched_for_loops)
{
    static const uint8_t common[] = {0x75, 0xeb, 0xf0, 0xfa, 0xff, 0xe0, 0x90, 167, 170, 171, 0, 2};
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        uint8_t bytes[200];
        size_t size = 1 + random_below(&seed, sizeof(bytes));
        for (size_t i = 0; i < size; i++)
            bytes[i] = random_below(&seed, 4) ? common[random_below(&seed, sizeof(common))]
                                              : random_word(&seed);
        assert_depths(copy_of(bytes, size), NULL);
        AUTO_FREE struct method_loops *loops = bytecode_find_loops(bytes, size);
        for (size_t i = 0; loops && i < loops->count; i++)
            assert_in_range(loops->items[i].last, loops->items[i].first, size - 1);
    }
}

static void store_compilation(struct result_writer *writer, uint16_t compilation, size_t size)
{
    CLEANUP(code_copy_destroyp) struct code_copy *copy = code_copy_create(START);
    for (size_t i = 0; i < size; i++)
        buffer_append_byte(&copy->bytes, i * compilation);
    struct code_location chain[] = {{"a", "a()", 1}, {"b", "b()", 2}, {"c", "c()", 3}};
    code_copy_add_chain(copy, 0, chain, 3);
    code_copy_add_chain(copy, 10, chain, 1);
    chain[1].line = compilation;
    code_copy_add_chain(copy, 20, chain, 2);
    code_store(writer, copy, 0, compilation);
}

TEST(compilations_at_one_address_stay_apart_across_segments)
{
    enum {
        LARGE = 70000
    };
    struct error error = {0};
    BUILDER builder = builder_start(NULL);
    struct result_writer *writer = builder.writer;
    for (int segment = 0; segment < 2; segment++) {
        store_compilation(writer, 7, LARGE);
        store_compilation(writer, 9, 30);
        assert_true(result_writer_next_segment(writer, 1, &error));
    }
    builder_finish(&builder, 1);
    struct stored_code *stored = stored_code_create(builder.result);
    for (uint16_t compilation = 7; compilation <= 9; compilation += 2) {
        const struct code_copy *copy = stored_code_find(
            stored, &(struct frame_row){.address = START + 25, .compilation = compilation});
        assert_int_equal(copy->bytes.size, compilation == 7 ? LARGE : 30);
        for (size_t i = 0; i < copy->bytes.size; i++)
            assert_int_equal(copy->bytes.data[i], (uint8_t)(i * compilation));
        struct code_location chain[MAX_PLACE_DEPTH];
        assert_int_equal(code_copy_chain_at(copy, START + 9, chain), 3);
        assert_int_equal(code_copy_chain_at(copy, START + 10, chain), 1);
        assert_int_equal(code_copy_chain_at(copy, START + 25, chain), 2);
        assert_string_equal(chain[0].full_name, "a()");
        assert_int_equal(chain[1].line, compilation);
    }
    assert_null(stored_code_find(stored, &(struct frame_row){START, .compilation = 8}));
    assert_null(stored_code_find(stored, &(struct frame_row){START + 30, .compilation = 9}));
    stored_code_destroy(stored);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(machine_loops_nest),
        cmocka_unit_test(a_jump_back_from_a_rare_path_is_no_loop),
        cmocka_unit_test(a_call_that_never_returns_closes_no_loop),
        cmocka_unit_test(a_loop_goes_through_a_switch),
        cmocka_unit_test(an_unknown_vector_instruction_keeps_its_size),
        cmocka_unit_test(an_inner_loop_may_leave_for_the_outer_ones_start),
        cmocka_unit_test(bytecodes_that_make_no_sense_have_no_loops),
        cmocka_unit_test(any_bytes_can_be_searched_for_loops),
        cmocka_unit_test(compilations_at_one_address_stay_apart_across_segments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
