#include "common/cleanup.h"
#include "native/function_name.h"
#include "tests/unit/unit.h"

static void expect_names(const char *symbol, const char *expected, const char *expected_full)
{
    CLEANUP(function_name_deinit) struct function_name name = {0};
    function_name_from_symbol(&name, symbol);
    function_name_mark_clone(&name, symbol);
    assert_string_equal(buffer_text(&name.name), expected);
    assert_string_equal(buffer_text(&name.full_name), expected_full ? expected_full : expected);
}

TEST(c_names_lose_their_version_and_clone_suffix)
{
    expect_names("memcpy@@GLIBC_2.14", "memcpy", NULL);
    expect_names("parse.isra.0.cold", "parse", "parse [clone .isra.0.cold]");
    expect_names("main.partition", "main.partition", NULL);
    expect_names("i", "i", NULL); /* not `int` */
    expect_names("_Zebra", "_Zebra", NULL);
}

TEST(cplusplus_names_come_with_and_without_parameters)
{
    expect_names("_ZNK3app5Table4findEPKci", "app::Table::find",
                 "app::Table::find(char const*, int) const");
    expect_names("_Z3maxIiET_S0_S0_.constprop.0", "max<int>",
                 "max<int>(int, int) [clone .constprop.0]");
    expect_names("_ZN3appclEi", "app::operator()", "app::operator()(int)");
}

TEST(rust_names_lose_their_hash)
{
    expect_names("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write", NULL);
    expect_names("_ZN24_$LT$app..part..Tree$GT$4walk17h0123456789abcdefE.llvm.42",
                 "<app::part::Tree>::walk", "<app::part::Tree>::walk [clone .llvm.42]");
    expect_names("_RNvNtCs1234_3app4tree4walk", "app::tree::walk", NULL);
}

TEST(fortran_procedures_and_openmp_regions_are_readable)
{
    expect_names("__physics_MOD_step.constprop.0", "physics::step",
                 "physics::step [clone .constprop.0]");
    expect_names("__physics_MOD_", "__physics_MOD_", NULL);
    expect_names("__physics_MOD_step._omp_fn.1", "physics::step$omp$parallel@#1", NULL);
    expect_names("_ZL7computei._omp_fn.0", "compute$omp$parallel@#0",
                 "compute(int)$omp$parallel@#0");
}

TEST(a_name_that_would_explode_stays_mangled)
{
    /* Each parameter is a pair of the one before. */
    CLEANUP(buffer_deinit) struct buffer symbol = {0};
    buffer_append_text(&symbol, "_Z1f1PIiiE");
    for (const char *previous = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *previous; previous++)
        buffer_printf(&symbol, "S_IS%c_S%c_E", *previous, *previous);
    expect_names(buffer_text(&symbol), buffer_text(&symbol), NULL);
    expect_names("_Z1f1PIiiES_IS0_S0_E", "f", "f(P<int, int>, P<P<int, int>, P<int, int> >)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(c_names_lose_their_version_and_clone_suffix),
        cmocka_unit_test(cplusplus_names_come_with_and_without_parameters),
        cmocka_unit_test(rust_names_lose_their_hash),
        cmocka_unit_test(fortran_procedures_and_openmp_regions_are_readable),
        cmocka_unit_test(a_name_that_would_explode_stays_mangled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
