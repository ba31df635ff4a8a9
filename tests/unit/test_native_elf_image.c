#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>

#include "common/cleanup.h"
#include "tests/unit/native_fixture.h"
#include "tests/unit/unit.h"

#define BUILD "cc -O2 -shared -fPIC -Wl,--build-id=0x00c0ffee00c0ffee $FIXTURES/library.c"

DEFINE_CLEANUP(struct elf_image, elf_image_destroy)

TEST(symbols_are_found_by_name)
{
    static const char *const hash_styles[] = {"gnu", "sysv"};
    for (size_t i = 0; i < COUNT_OF(hash_styles); i++) {
        fixture_run(BUILD " -Wl,--hash-style=%s -o named.so", hash_styles[i]);
        CLEANUP(fixture_close) struct fixture library = fixture_open("named.so");
        uint64_t vaddr;
        int value;
        assert_string_equal(elf_image_build_id(library.image), "00c0ffee00c0ffee");
        assert_true(elf_image_find_export(library.image, "exported_variable", &vaddr));
        assert_int_equal(elf_image_read(library.image, vaddr, &value, sizeof(value)),
                         sizeof(value));
        assert_int_equal(value, 42);

        assert_false(elf_image_find_export(library.image, "hidden_variable", &vaddr));
        assert_true(elf_image_find_symbol(library.image, "hidden_variable", &vaddr));
        assert_int_equal(vaddr, fixture_symbol("named.so", "hidden_variable"));
        assert_int_equal(elf_image_read(library.image, vaddr, &value, sizeof(value)), 0);
        assert_false(elf_image_find_symbol(library.image, "rand_r", &vaddr));
        assert_false(elf_image_find_symbol(library.image, "out", &vaddr));
    }
}

TEST(a_symbol_is_found_anywhere_in_a_large_table)
{
    enum {
        COUNT = 3000 /* their entries and their names each fill several windows */
    };
    fixture_run("seq -f 'static int a_variable_with_a_long_name_%%g __attribute__((used));' %d"
                " >many.c; cc -shared -fPIC many.c -o many.so",
                COUNT);
    CLEANUP(fixture_close) struct fixture library = fixture_open("many.so");
    uint64_t lowest = UINT64_MAX, highest = 0, sum = 0, vaddr;
    for (int i = 1; i <= COUNT; i++) {
        AUTO_FREE char *name = string_format("a_variable_with_a_long_name_%d", i);
        assert_true(elf_image_find_symbol(library.image, name, &vaddr));
        lowest = MIN(lowest, vaddr), highest = MAX(highest, vaddr), sum += vaddr;
    }
    assert_int_equal(highest - lowest, (COUNT - 1) * sizeof(int));
    assert_int_equal(sum, (lowest + highest) * COUNT / 2);
    assert_false(elf_image_find_symbol(library.image, "long_name_1", &vaddr));
}

TEST(an_image_rebuilt_from_memory_has_names_and_rules)
{
    fixture_run(BUILD " -o loaded.so");
    void *handle = dlopen("./loaded.so", RTLD_NOW);
    struct link_map *map;
    assert_int_equal(dlinfo(handle, RTLD_DI_LINKMAP, &map), 0);
    AUTO_CLOSE int memory_fd = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    static _Alignas(Elf64_Ehdr) uint8_t bytes[1 << 16];
    assert_int_equal(pread(memory_fd, bytes, 1024, map->l_addr), 1024);
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)bytes;
    for (int i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr segment = ((const Elf64_Phdr *)(bytes + header->e_phoff))[i];
        if (segment.p_type == PT_LOAD)
            assert_int_equal(pread(memory_fd, bytes + segment.p_offset, segment.p_filesz,
                                   map->l_addr + segment.p_vaddr),
                             segment.p_filesz);
    }
    dlclose(handle);

    struct error error = {0};
    CLEANUP(fixture_close) struct fixture library = {.fd = -1};
    library.image = elf_image_create_in_memory(bytes, sizeof(bytes), "loaded.so", &error);
    library.symbolizer = symbolizer_create(library.image, &(struct debug_search){"", -1});
    uint64_t vaddr;
    assert_string_equal(elf_image_build_id(library.image), "00c0ffee00c0ffee");
    assert_true(elf_image_find_symbol(library.image, "outer", &vaddr));
    assert_int_equal(vaddr, fixture_symbol("loaded.so", "outer"));
    assert_string_equal(fixture_names_at(&library, vaddr), "outer");
    assert_contains(fixture_names_at(&library, fixture_symbol("loaded.so", "hidden")), "func@0x");
}

TEST(segments_may_share_a_page_of_the_file)
{
    const struct {
        Elf64_Ehdr header;
        Elf64_Phdr segments[3];
    } file = {
        {.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB},
         .e_type = ET_DYN,
         .e_machine = EM_X86_64,
         .e_entry = 0x1600,
         .e_phoff = sizeof(Elf64_Ehdr),
         .e_phentsize = sizeof(Elf64_Phdr),
         .e_phnum = 3},
        {{PT_LOAD, PF_R, .p_offset = 0, .p_vaddr = 0, .p_filesz = 0x5c0},
         {PT_LOAD, PF_R | PF_X, .p_offset = 0x5c0, .p_vaddr = 0x15c0, .p_filesz = 0x1000},
         {PT_LOAD, PF_R | PF_W, .p_offset = 0x15c0, .p_vaddr = 0x35c0, .p_filesz = 0x100}},
    };
    struct error error = {0};
    CLEANUP(elf_image_destroyp)
    struct elf_image *image = elf_image_create_in_memory(&file, sizeof(file), "packed", &error);
    uint64_t vaddr;
    assert_int_equal(elf_image_entry_vaddr(image), 0x1600);
    assert_true(elf_image_mapping_vaddr(image, 0, &vaddr));
    assert_int_equal(vaddr, 0x1000);
    assert_true(elf_image_mapping_vaddr(image, 0x1000, &vaddr));
    assert_int_equal(vaddr, 0x2000);
    assert_false(elf_image_mapping_vaddr(image, 0x2000, &vaddr));
}

TEST(other_files_are_refused_with_the_reason)
{
    static const struct {
        size_t offset;
        uint8_t value;
        const char *message;
    } cases[] = {
        {0, '#', "odd is not an ELF file"},
        {EI_CLASS, ELFCLASS32, "not 64-bit x86-64"},
        {offsetof(Elf64_Ehdr, e_machine), EM_AARCH64, "not 64-bit x86-64"},
        {offsetof(Elf64_Ehdr, e_type), ET_REL, "neither an executable nor"},
        {offsetof(Elf64_Ehdr, e_phoff) + 5, 1, "damaged program headers"},
    };
    fixture_run(BUILD " -o odd");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(buffer_deinit) struct buffer file = {0};
        struct error error = {0};
        fixture_read("odd", &file);
        file.data[cases[i].offset] = cases[i].value;
        assert_null(elf_image_create_in_memory(file.data, file.size, "odd", &error));
        assert_contains(error.message, cases[i].message);
    }
}

TEST(a_file_that_changes_lends_no_names)
{
    static const char *const changes[] = {": >held.so", "sed s/outer/OTHER/g original.so >held.so"};
    fixture_run(BUILD " -g -o original.so");
    uint64_t vaddr = fixture_symbol("original.so", "in_innermost"), found;
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        fixture_run("cp original.so held.so; touch -d yesterday held.so");
        CLEANUP(fixture_close) struct fixture unused = fixture_open("held.so");
        CLEANUP(fixture_close) struct fixture used = fixture_open("held.so");
        fixture_names_at(&used, fixture_symbol("original.so", "hidden"));
        fixture_run("%s", changes[i]);
        assert_string_equal(fixture_names_at(&unused, vaddr), "");
        assert_false(elf_image_find_symbol(unused.image, "OTHER", &found));
        assert_string_equal(fixture_names_at(&used, vaddr), "innermost < middle < outer");
    }
}

TEST(a_deleted_file_keeps_its_names)
{
    fixture_run(BUILD " -o deleted.so");
    uint64_t vaddr = fixture_symbol("deleted.so", "hidden");
    CLEANUP(fixture_close) struct fixture library = fixture_open("deleted.so");
    fixture_run("rm deleted.so");
    assert_string_equal(fixture_names_at(&library, vaddr), "hidden");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_are_found_by_name),
        cmocka_unit_test(a_symbol_is_found_anywhere_in_a_large_table),
        cmocka_unit_test(an_image_rebuilt_from_memory_has_names_and_rules),
        cmocka_unit_test(segments_may_share_a_page_of_the_file),
        cmocka_unit_test(other_files_are_refused_with_the_reason),
        cmocka_unit_test(a_file_that_changes_lends_no_names),
        cmocka_unit_test(a_deleted_file_keeps_its_names),
    };
    return cmocka_run_group_tests(tests, fixture_folder_create, fixture_folder_remove);
}
