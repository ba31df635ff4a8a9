/* Seeded damage to real files must not crash, hang or make a walk endless. */
#include <elf.h>
#include <fcntl.h>

#include "common/alloc.h"
#include "common/cleanup.h"
#include "tests/unit/native_fixture.h"
#include "tests/unit/unit.h"

#define STACK_ADDRESS UINT64_C(0x7ffc00000000)

enum {
    ROUNDS = 600,
    CODE_START = 0x1000,
    CODE_SIZE = 0x400,
    STACK_WORDS = 64,
};

struct tally {
    size_t named, unnamed, stepped;
};

/* Picks among the headers and the sections evenly, so that small ones get their share. */
static void damage(const struct buffer *original, uint8_t *bytes, uint64_t *seed)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)original->data;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(original->data + header->e_shoff);
    size_t pick = random_below(seed, header->e_shnum + 4);
    size_t start = 0, size = header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr);
    if (pick < header->e_shnum && sections[pick].sh_type != SHT_NOBITS && sections[pick].sh_size) {
        start = sections[pick].sh_offset;
        size = sections[pick].sh_size;
    } else if (pick % 2) {
        start = header->e_shoff;
        size = header->e_shnum * sizeof(Elf64_Shdr);
    }
    for (size_t count = 1 + random_below(seed, 6); count > 0; count--) {
        static const uint8_t extremes[] = {0, 1, 0x7f, 0x80, 0xff};
        bytes[start + random_below(seed, size)] =
            random_below(seed, 2) ? random_word(seed)
                                  : extremes[random_below(seed, sizeof(extremes))];
    }
}

static size_t walk(struct unwind_table *table, const struct stack_copy *stack, uint64_t vaddr)
{
    struct registers registers = {.interrupted = true};
    for (int id = 0; id < REGISTER_COUNT; id++)
        register_set(&registers, id, STACK_ADDRESS + 64);
    register_set(&registers, REGISTER_SP, STACK_ADDRESS);
    register_set(&registers, REGISTER_PC, vaddr);
    size_t steps = 0;
    while (unwind_table_step(table, 0, stack, &registers) == UNWIND_STEPPED)
        assert_true(++steps <= 2 * stack->size);
    return steps;
}

static void exercise(struct elf_image *image, uint64_t *seed, struct tally *tally)
{
    CLEANUP(fixture_close) struct fixture fixture = {.fd = -1, .image = image};
    fixture.symbolizer = symbolizer_create(image, &(struct debug_search){"", -1});
    fixture.unwind_table = unwind_table_create(image);
    uint64_t words[STACK_WORDS], found;
    for (size_t i = 0; i < STACK_WORDS; i++)
        words[i] = random_below(seed, 4) ? CODE_START + random_below(seed, CODE_SIZE)
                                         : STACK_ADDRESS + random_below(seed, sizeof(words));
    struct stack_copy stack = {STACK_ADDRESS, (const uint8_t *)words, .size = sizeof(words)};
    for (uint64_t vaddr = CODE_START; vaddr < CODE_START + CODE_SIZE;
         vaddr += 1 + random_below(seed, 16)) {
        bool is_named = fixture_names_at(&fixture, vaddr)[0];
        tally->named += is_named;
        tally->unnamed += !is_named;
        tally->stepped += walk(fixture.unwind_table, &stack, vaddr);
    }
    elf_image_find_symbol(image, "main", &found);
    elf_image_mapping_vaddr(image, CODE_START, &found);
}

static void survive(const char *path, uint64_t seed)
{
    CLEANUP(buffer_deinit) struct buffer original = {0};
    fixture_read(path, &original);
    struct tally tally = {0};
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_FREE uint8_t *bytes = alloc_copy(original.data, original.size);
        for (size_t count = 1 + random_below(&seed, 3); count > 0; count--)
            damage(&original, bytes, &seed);
        size_t size = random_below(&seed, 20) ? original.size : random_below(&seed, original.size);
        bytes = alloc_resize(bytes, size + 1, 1);
        struct error error = {0};
        /* A file's DWARF is read a unit at a time, and that in memory whole. */
        fixture_write("damaged", bytes, size);
        AUTO_CLOSE int fd = open("damaged", O_RDONLY | O_CLOEXEC);
        struct elf_image *image = round % 2 ? elf_image_create(fd, path, &error)
                                            : elf_image_create_in_memory(bytes, size, path, &error);
        if (image)
            exercise(image, &seed, &tally);
        else
            assert_contains(error.message, path);
    }
    /* Or the damage kept everything from being read. */
    assert_true(tally.named > ROUNDS && tally.unnamed > ROUNDS && tally.stepped > ROUNDS);
}

TEST(damaged_cplusplus_with_dwarf)
{
    fixture_run("g++ -g -O2 -shared -fPIC $FIXTURES/shapes.cc -o shapes.so");
    survive("shapes.so", 1ULL << 32);
}

TEST(damaged_unwind_rules)
{
    fixture_run(
        "cc -s -O2 -shared -fPIC $FIXTURES/frames.c $FIXTURES/rules.s -Wl,-Bsymbolic -o rules.so");
    survive("rules.so", 2ULL << 32);
}

TEST(damaged_debug_frame_and_dwarf_4)
{
    fixture_run("cc -gdwarf-4 -O2 -fno-asynchronous-unwind-tables $FIXTURES/frames.c -o frames");
    survive("frames", 3ULL << 32);
}

TEST(a_name_without_an_end_stops_with_its_section)
{
    static const char *const compressions[] = {"none", "zlib", "zlib-gnu"};
    fixture_run("echo 'static void the_last_name(void) {}' | cc -g -shared -xc - -o one.so");
    fixture_run("objcopy --dump-section .debug_str=names one.so");
    CLEANUP(buffer_deinit) struct buffer names = {0};
    fixture_read("names", &names);
    const uint8_t *name = memmem(names.data, names.size, "the_last_name", strlen("the_last_name"));
    size_t length = names.data + names.size - name;
    memset(names.data, 'x', names.size);
    fixture_write("names", names.data, names.size);
    fixture_run("objcopy --update-section .debug_str=names one.so");
    for (size_t i = 0; i < COUNT_OF(compressions); i++) {
        fixture_run("objcopy --strip-all --keep-section='.debug*' one.so bare.so && "
                    "objcopy --compress-debug-sections=%s bare.so",
                    compressions[i]);
        CLEANUP(fixture_close) struct fixture fixture = fixture_open("bare.so");
        const char *found = fixture_names_at(&fixture, fixture_symbol("one.so", "the_last_name"));
        assert_int_equal(strspn(found, "x"), length);
        assert_int_equal(strlen(found), length);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damaged_cplusplus_with_dwarf),
        cmocka_unit_test(damaged_unwind_rules),
        cmocka_unit_test(damaged_debug_frame_and_dwarf_4),
        cmocka_unit_test(a_name_without_an_end_stops_with_its_section),
    };
    return cmocka_run_group_tests(tests, fixture_folder_create, fixture_folder_remove);
}
