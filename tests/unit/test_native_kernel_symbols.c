#include "common/cleanup.h"
#include "native/kernel_symbols.h"
#include "tests/unit/native_fixture.h"
#include "tests/unit/unit.h"

DEFINE_CLEANUP(struct kernel_symbols, kernel_symbols_destroy)

static struct kernel_symbols *load(const char *text)
{
    fixture_write("kallsyms", text, strlen(text));
    return kernel_symbols_create("kallsyms");
}

TEST(addresses_get_the_function_that_covers_them)
{
    CLEANUP(kernel_symbols_destroyp)
    struct kernel_symbols *symbols = load("0000000000001000 A cpu_debug_store\n"
                                          "ffffffff81000000 T _text\n"
                                          "ffffffff81000000 T startup_64\n"
                                          "ffffffff81000000 T _stext\n"
                                          "ffffffff810000f0 T __pfx_memcpy\n"
                                          "ffffffff81000100 T __memcpy\n"
                                          "ffffffff81000100 T memcpy\n"
                                          "ffffffff81000200 t __do_sys_getpid\n"
                                          "ffffffff81000200 T __x64_sys_getpid\n"
                                          "ffffffff81000200 T __ia32_sys_getpid\n"
                                          "ffffffff81000300 T _etext\n"
                                          "ffffffff82000000 D jiffies\n"
                                          "not a symbol\n"
                                          "ffffffffc0100000 t xfs_iget\t[xfs]\n"
                                          "ffffffffc0000000 t nft_do_chain\t[nf_tables]");
    static const struct {
        uint64_t address;
        const char *name, *module;
    } cases[] = {
        {0xffffffff81000000, "startup_64", "vmlinux"},
        {0xffffffff810001ff, "memcpy", "vmlinux"},
        {0xffffffff81000210, "__x64_sys_getpid", "vmlinux"},
        {0xffffffffc0000010, "nft_do_chain", "nf_tables"},
        {0xffffffffc0100010, "xfs_iget", "xfs"},
        {0x1000, NULL, NULL},
        {0xffffffff80ffffff, NULL, NULL},
        {0xffffffff810000f8, NULL, NULL},
        {0xffffffff81000300, NULL, NULL},
        {0xffffffff82000000, NULL, NULL},
        {0xffffffffc0010000, NULL, NULL},
        {0xffffffffc0200000, NULL, NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct kernel_symbol symbol;
        bool found = kernel_symbols_find(symbols, cases[i].address, &symbol);
        assert_int_equal(found, cases[i].name != NULL);
        if (found) {
            assert_string_equal(symbol.name, cases[i].name);
            assert_string_equal(symbol.module, cases[i].module);
            assert_int_equal(symbol.start_address, cases[i].address & ~0xffULL);
        }
    }
}

TEST(hidden_or_missing_symbols_name_nothing)
{
    struct kernel_symbol symbol;
    CLEANUP(kernel_symbols_destroyp)
    struct kernel_symbols *hidden = load("0000000000000000 T read\n0000000000000000 T write\n");
    CLEANUP(kernel_symbols_destroyp) struct kernel_symbols *missing = kernel_symbols_create("none");
    assert_false(kernel_symbols_find(hidden, 0, &symbol));
    assert_false(kernel_symbols_find(hidden, 0xffffffff81000000, &symbol));
    assert_false(kernel_symbols_find(missing, 0xffffffff81000000, &symbol));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_get_the_function_that_covers_them),
        cmocka_unit_test(hidden_or_missing_symbols_name_nothing),
    };
    return cmocka_run_group_tests(tests, fixture_folder_create, fixture_folder_remove);
}
