/* The short cuts around Capstone must say what it says. */
#include "collector/unwind/plain_instruction_x86_64.h"
#include "common/cleanup.h"
#include "common/hash.h"
#include "native/disassembler.h"
#include "native/vector_size_x86_64.h"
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

TEST(a_plain_instruction_is_decoded_as_capstone_does)
{
    static const char *const starts[] = {"",
                                         "\x0f",
                                         "\x66",
                                         "\x66\x0f\x1f",
                                         "\x66\x66",
                                         "\xc5\xf8",
                                         "\xf0\x83\x44\x24\xc0",
                                         "\xc4\xe2\x79",
                                         "\xc4\xe3\x79",
                                         "\x62\xf2\x7d\x48",
                                         "\x62\xf3\x7d\x48",
                                         "\xc5",
                                         "\xc5\xf9",
                                         "\xc4\xe1",
                                         "\xc4\xc1\xf9",
                                         "\x62\xf1",
                                         "\x62\xd1\xfe\x48"};
    struct decoder *decoder = decoder_create();
    size_t found = 0;
    for (uint64_t round = 0; round < 1000000; round++) {
        uint64_t choice = hash_word(round), random[] = {hash_word(choice), hash_word(~choice)};
        uint8_t code[MAX_INSTRUCTION_SIZE];
        memcpy(code, random, sizeof(code));
        bool has_rex = choice & 1;
        const char *start = starts[(choice >> 8) % COUNT_OF(starts)];
        code[0] = has_rex ? 0x40 | (code[0] & 15) : code[0];
        for (size_t i = 0; start[i]; i++)
            code[has_rex + i] = start[i];

        struct instruction quick;
        if (!plain_instruction_decode(code, sizeof(code), &quick))
            continue;
        struct instruction slow = decoder_decode_slowly(decoder, code, sizeof(code), START);
        /* Of a vector instruction that Capstone does not know, only the size is certain. */
        bool is_unknown = __builtin_popcount(slow.clobbers) > 2;
        if (is_unknown && vector_instruction_size(code, sizeof(code)) == quick.size)
            continue;
        /* Capstone 4 takes a byte too many where EVEX says how to round. */
        if (code[0] == EVEX && code[3] & 0x10 && code[5] >= 0xc0)
            slow.size = vector_instruction_size(code, sizeof(code));
        found++;
        if (memcmp(&quick, &slow, sizeof(slow)) != 0)
            fail_msg("they differ on %02x %02x %02x %02x %02x", code[0], code[1], code[2], code[3],
                     code[4]);
        assert_false(plain_instruction_decode(code, quick.size - 1, &quick));
    }
    assert_true(found > 30000);
    decoder_destroy(decoder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_transfer_read_from_its_bytes_is_the_one_that_is_disassembled),
        cmocka_unit_test(only_whole_far_transfers_are_found),
        cmocka_unit_test(a_plain_instruction_is_decoded_as_capstone_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
