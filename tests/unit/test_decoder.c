/* The short cuts around Capstone must say what it says. */
#include "collector/unwind/instruction_x86_64.h"
#include "common/cleanup.h"
#include "common/hash.h"
#include "native/disassembler.h"
#include "tests/unit/unit.h"

enum {
    START = 0x70000000
};

TEST(a_transfer_read_from_its_bytes_is_the_one_that_is_disassembled)
{
    size_t found = 0;
    for (unsigned opcode = 0; opcode < 512; opcode++) {
        uint64_t random = hash_word(opcode);
        uint8_t bytes[2 + sizeof(random)] = {0x0f, (uint8_t)opcode};
        memcpy(bytes + 2, &random, sizeof(random));
        const uint8_t *code = bytes + opcode / 256;
        struct machine_instruction quick;
        if (!read_direct_transfer(code, sizeof(random), START, &quick))
            continue;
        found++;
        CLEANUP(disassembly_deinit) struct disassembly slow = disassemble(code, quick.size, START);
        assert_int_equal(slow.instructions.count, 1);
        assert_int_equal(quick.flow, slow.instructions.items[0].flow);
        assert_int_equal(quick.target, slow.instructions.items[0].target);
        assert_false(read_direct_transfer(code, quick.size - 1, START, &quick));
    }
    assert_int_equal(found, 3 + 2 * 16);
}

TEST(only_whole_far_transfers_are_found)
{
    static const uint8_t code[] = "\x90\xeb\x01\xe8\0\0\0\0\x0f\x84\0\0\0\0\xe9\0\0";
    assert_int_equal(find_far_transfer(code, sizeof(code), 0), 3);
    assert_int_equal(find_far_transfer(code, sizeof(code), 4), 8);
    assert_int_equal(find_far_transfer(code, sizeof(code), 9), sizeof(code));
}

TEST(what_a_decoder_has_seen_does_not_change_its_answers)
{
    /* Few values, so that instructions recur with other bytes after them. */
    static const uint8_t values[] = {0x00, 0x0f, 0x24, 0x2e, 0x48, 0x5d, 0x66, 0x74,
                                     0x83, 0x89, 0x90, 0xc4, 0xe3, 0xf0, 0xf3, 0xff};
    struct decoder *seasoned = decoder_create();
    for (uint64_t round = 0; round < 3000; round++) {
        uint8_t code[MAX_INSTRUCTION_SIZE];
        uint64_t random = hash_word(hash_word(round));
        for (size_t i = 0; i < sizeof(code); i++, random /= COUNT_OF(values))
            code[i] = values[random % COUNT_OF(values)];
        size_t size = round % 2 ? sizeof(code) : random;
        struct decoder *fresh = decoder_create();
        struct instruction expected = decoder_decode(fresh, code, size, START + round);
        struct instruction actual = decoder_decode(seasoned, code, size, START + round);
        assert_memory_equal(&actual, &expected, sizeof(actual));
        decoder_destroy(fresh);
    }
    decoder_destroy(seasoned);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_transfer_read_from_its_bytes_is_the_one_that_is_disassembled),
        cmocka_unit_test(only_whole_far_transfers_are_found),
        cmocka_unit_test(what_a_decoder_has_seen_does_not_change_its_answers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
