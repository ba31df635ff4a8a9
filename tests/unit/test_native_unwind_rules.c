#include "tests/unit/native_fixture.h"
#include "tests/unit/unit.h"

#define BIAS UINT64_C(0x7f0000000000)
#define SP UINT64_C(0x7ffc00000000)

static const uint64_t words[] = {100, 101, 102, 103, 104, 105, 0, 107};
static const struct stack_copy stack = {SP, (const uint8_t *)words, .size = sizeof(words)};
static struct fixture rules;

static struct registers registers_in(const char *function)
{
    struct registers registers = {.interrupted = true};
    for (int id = 0; id < REGISTER_COUNT; id++)
        register_set(&registers, id, 1000 + id);
    register_set(&registers, REGISTER_SP, SP);
    register_set(&registers, REGISTER_PC, BIAS + fixture_symbol("rules.so", function));
    return registers;
}

static void expect_caller(const struct stack_copy *copy, struct registers *registers, uint64_t pc,
                          uint64_t sp)
{
    assert_int_equal(unwind_table_step(rules.unwind_table, BIAS, copy, registers), UNWIND_STEPPED);
    assert_int_equal(registers->value[REGISTER_PC], pc);
    assert_int_equal(registers->value[REGISTER_SP], sp);
    assert_false(registers->interrupted);
    assert_false(register_is_known(registers, REGISTER_RAX));
}

static void expect_no_step(struct registers registers, enum unwind_step outcome)
{
    struct registers before = registers;
    assert_int_equal(unwind_table_step(rules.unwind_table, BIAS, &stack, &registers), outcome);
    assert_memory_equal(registers.value, before.value, sizeof(before.value));
    assert_int_equal(registers.known, before.known);
}

TEST(saved_registers_come_from_their_slots)
{
    struct registers registers = registers_in("saves_two");
    register_forget(&registers, REGISTER_RBX);
    register_forget(&registers, REGISTER_R12);
    expect_caller(&stack, &registers, 102, SP + 24);
    assert_true(register_is_known(&registers, REGISTER_RBX));
    assert_int_equal(registers.value[REGISTER_RBX], 101);
    assert_int_equal(registers.value[REGISTER_RBP], 100);
    assert_false(register_is_known(&registers, REGISTER_R12));
    assert_int_equal(registers.value[REGISTER_R13], 1000 + REGISTER_R13);
}

TEST(a_popped_register_keeps_its_value)
{
    struct registers registers = registers_in("has_popped_rbp");
    expect_caller(&stack, &registers, 100, SP + 8);
    assert_true(register_is_known(&registers, REGISTER_RBP));
    assert_int_equal(registers.value[REGISTER_RBP], 1000 + REGISTER_RBP);
}

TEST(a_slot_outside_the_copy_loses_only_its_register)
{
    struct stack_copy upper_part = {SP + 8, stack.bytes + 8, .size = stack.size - 8};
    struct registers registers = registers_in("saves_two");
    registers.value[REGISTER_PC]++;
    registers.interrupted = false;
    expect_caller(&upper_part, &registers, 102, SP + 24);
    assert_false(register_is_known(&registers, REGISTER_RBP));
    assert_int_equal(registers.value[REGISTER_RBX], 101);
}

TEST(a_return_address_belongs_to_the_call_before_it)
{
    struct registers registers = registers_in("has_popped_rbp");
    registers.interrupted = false;
    expect_caller(&stack, &registers, 102, SP + 24);
}

TEST(the_cfa_needs_its_register_and_the_copy)
{
    struct registers registers = registers_in("hangs_on_rbp");
    register_set(&registers, REGISTER_RBP, SP + sizeof(words) - 8);
    expect_no_step(registers, UNWIND_PAST_STACK);
    register_set(&registers, REGISTER_RBP, SP - 64);
    expect_no_step(registers, UNWIND_FAILED);
    register_set(&registers, REGISTER_RBP, SP + 40); /* under the zero */
    expect_no_step(registers, UNWIND_FAILED);
    register_set(&registers, REGISTER_RBP, SP + 16);
    registers.known &= ~REGISTER_BIT(REGISTER_RBP);
    expect_no_step(registers, UNWIND_FAILED);
    register_set(&registers, REGISTER_RBP, SP + 16);
    expect_caller(&stack, &registers, 103, SP + 32);
}

TEST(pc_and_sp_may_be_in_registers)
{
    struct registers registers = registers_in("like_vfork");
    expect_caller(&stack, &registers, 1000 + REGISTER_RDI, SP);
    registers = registers_in("like_longjmp");
    register_set(&registers, REGISTER_R8, SP + 48);
    expect_caller(&stack, &registers, 1000 + REGISTER_RDX, SP + 48);
}

TEST(a_root_differs_from_code_without_rules)
{
    expect_no_step(registers_in("is_root"), UNWIND_ROOT);
    expect_no_step(registers_in("has_no_rules"), UNWIND_NO_RULE);
}

TEST(bad_rules_fail)
{
    static const char *const functions[] = {
        "stands_still", "returns_to_itself",  "signal_frame_stands_still",
        "loops",        "overflows_division", "reads_wild_register",
        "has_no_cfa"};
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        expect_no_step(registers_in(functions[i]), UNWIND_FAILED);
}

static int set_up(void **state)
{
    if (fixture_folder_create(state) != 0)
        return 1;
    fixture_run("cc -shared $FIXTURES/rules.s -o rules.so");
    rules = fixture_open("rules.so");
    return 0;
}

static int tear_down(void **state)
{
    fixture_close(&rules);
    return fixture_folder_remove(state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(saved_registers_come_from_their_slots),
        cmocka_unit_test(a_popped_register_keeps_its_value),
        cmocka_unit_test(a_slot_outside_the_copy_loses_only_its_register),
        cmocka_unit_test(a_return_address_belongs_to_the_call_before_it),
        cmocka_unit_test(the_cfa_needs_its_register_and_the_copy),
        cmocka_unit_test(pc_and_sp_may_be_in_registers),
        cmocka_unit_test(a_root_differs_from_code_without_rules),
        cmocka_unit_test(bad_rules_fail),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
