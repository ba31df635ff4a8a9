#include "collector/code/code_map.h"
#include "collector/code/packed_store.h"
#include "collector/process/requests.h"
#include "collector/unwind/instruction_x86_64.h"
#include "common/buffer.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "tests/unit/unit.h"

#define POOL(names)                                                                                \
    CLEANUP(name_pool_deinit) struct name_pool names;                                              \
    name_pool_init(&names)

static struct code_name *java(struct name_pool *names, const char *class_name,
                              const char *signature)
{
    return name_pool_get_java(
        names, &(struct java_method_spelling){class_name, "run", signature, "A.java"});
}

TEST(a_method_is_spelled_as_in_java)
{
    POOL(names);
    const struct code_name *name = java(&names, "a/b/A$Inner", "(I[[Ljava/lang/String;Z)V");
    assert_string_equal(name->name, "a.b.A$Inner.run");
    assert_string_equal(name->full_name, "a.b.A$Inner.run(int, java.lang.String[][], boolean)");
    assert_string_equal(name->file, "a/b/A.java");
    assert_ptr_not_equal(name, java(&names, "a/b/A$Inner", "(J)V"));
    const char *const malformed[] = {"",     "I",  "(",   "(I", "(Ljava/lang/String)V",
                                     "(Q)V", "()", "([)V"};
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        assert_null(java(&names, "A", malformed[i]));
}

TEST(a_lambda_has_one_name_in_every_run_and_release)
{
    POOL(names);
    const char *const spellings[] = {"a/A$$Lambda$12", "a/A$$Lambda$3+0x0000000800c01a00",
                                     "a/A$$Lambda+0x00007f10", "a/A$$Lambda$3.0x0000000800c01a00",
                                     "a/A$$Lambda$3/0x0000000800c01a00"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        assert_string_equal(java(&names, spellings[i], "()V")->name, "a.A$$Lambda.run");
    assert_string_equal(java(&names, "a/A$1", "()V")->name, "a.A$1.run");
    assert_string_equal(java(&names, "Hex0xff", "()V")->name, "Hex0xff.run");
}

TEST(a_sweep_frees_only_names_that_nobody_holds)
{
    POOL(names);
    size_t built_in = names.names.count;
    struct code_name *held = code_name_hold(java(&names, "Held", "()V"));
    java(&names, "Loose", "()V");
    name_pool_sweep(&names);
    assert_int_equal(names.names.count, built_in + 1);
    assert_ptr_equal(java(&names, "Held", "()V"), held);
}

/* 100 bytes at 0x1000: the first 10 in the method itself, the next 20 in one inlined into it. */
static struct buffer method_record(const char *class_signature)
{
    struct buffer body = {0};
    const char *const strings[] = {class_signature, "outer", "()V", "A.java",
                                   "LB;",           "inner", "()V", "B.java"};
    const uint64_t head[] = {0x1000, 100, 2}, places[] = {10, 0, 1, 0, 4, 40, 20, 1, 1, 1, 8, 80};
    for (size_t i = 0; i < COUNT_OF(head); i++)
        buffer_append_varint(&body, head[i]);
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        buffer_append(&body, strings[i], strlen(strings[i]) + 1);
    for (size_t i = 0; i < COUNT_OF(places); i++)
        buffer_append_varint(&body, places[i]);
    return body;
}

static const char *resolve(const struct code_map *map, uint64_t address, uint64_t time_ns)
{
    static char text[256];
    struct frame_list stack = {0};
    code_map_resolve(map, address, time_ns, &stack);
    text[0] = '\0';
    array_for_each(frame, &stack.frames)
        snprintf(text + strlen(text), sizeof(text) - strlen(text), "%s:%u ", frame->name->name,
                 frame->line);
    array_deinit(&stack.frames);
    return text;
}

TEST(an_address_has_the_method_that_was_there_at_the_time)
{
    POOL(names);
    CLEANUP(code_map_deinit) struct code_map map;
    code_map_init(&map, &names);
    CLEANUP(buffer_deinit) struct buffer first = method_record("LA;");
    CLEANUP(buffer_deinit) struct buffer second = method_record("LC;");
    assert_true(code_map_add_method(&map, cursor_over(first.data, first.size), 10 * NS_PER_S));
    assert_string_equal(resolve(&map, 0x1009, 10 * NS_PER_S - NS_PER_MS), "A.outer:40 ");
    assert_string_equal(resolve(&map, 0x100a, 11 * NS_PER_S), "B.inner:80 A.outer:40 ");
    assert_string_equal(resolve(&map, 0x1063, 11 * NS_PER_S), "A.outer:0 ");
    assert_string_equal(resolve(&map, 0x1064, 11 * NS_PER_S), "");
    assert_string_equal(resolve(&map, 0x1000, 5 * NS_PER_S), "");

    code_map_remove_method(&map, 0x1000, 12 * NS_PER_S);
    assert_string_equal(resolve(&map, 0x1000, 12 * NS_PER_S - 1), "A.outer:40 ");
    assert_string_equal(resolve(&map, 0x1000, 12 * NS_PER_S + 1), "");
    assert_true(code_map_add_method(&map, cursor_over(second.data, second.size),
                                    12 * NS_PER_S + NS_PER_MS));
    assert_string_equal(resolve(&map, 0x1000, 12 * NS_PER_S - 1), "");
    assert_string_equal(resolve(&map, 0x1000, 12 * NS_PER_S + 1), "C.outer:40 ");
}

TEST(a_damaged_record_does_no_harm)
{
    POOL(names);
    uint64_t seed = 1;
    size_t resolved = 0;
    for (int round = 0; round < 2000; round++) {
        CLEANUP(code_map_deinit) struct code_map map;
        code_map_init(&map, &names);
        CLEANUP(buffer_deinit) struct buffer body = method_record("LA;");
        body.data[random_below(&seed, body.size)] = random_word(&seed);
        code_map_add_method(&map, cursor_over(body.data, body.size - random_below(&seed, 8)), 0);
        resolved += resolve(&map, 0x1000 + random_below(&seed, 40), 0)[0] != '\0';
    }
    assert_in_range(resolved, 1000, 1999);
}

TEST(packed_strings_come_back_while_others_come_and_go)
{
    enum {
        COUNT = 500,
        MAX_SIZE = 3000
    };
    static struct {
        struct packed_bytes packed;
        uint8_t bytes[MAX_SIZE];
    } strings[COUNT];
    CLEANUP(packed_store_deinit) struct packed_store store = {0};
    uint64_t seed = 1;
    for (size_t round = 0; round < 20 * (size_t)COUNT; round++) {
        __auto_type string = &strings[round < COUNT ? round : random_below(&seed, COUNT)];
        if (round >= COUNT) {
            struct cursor found = packed_store_read(&store, string->packed);
            assert_int_equal(found.size, string->packed.size);
            assert_true(found.size == 0 || memcmp(found.data, string->bytes, found.size) == 0);
            packed_store_release(&store, string->packed);
        }
        /* Some blocks shrink, and some do not. */
        size_t size = random_below(&seed, MAX_SIZE), variety = round / COUNT % 2 ? 256 : 2;
        for (size_t i = 0; i < size; i++)
            string->bytes[i] = random_below(&seed, variety);
        string->packed = packed_store_add(&store, string->bytes, size);
    }
    for (size_t i = 0; i < COUNT; i++)
        packed_store_release(&store, strings[i].packed);
}

TEST(requests_come_out_by_time_and_then_by_arrival)
{
    CLEANUP(request_queue_deinit) struct request_queue queue = {0};
    const uint64_t times[] = {30, 10, 20, 10, 99};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        request_queue_add(&queue, (struct request){AGENT_MARK, times[i], .depth = i});
    struct request request;
    const size_t order[] = {1, 3, 2, 0};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        assert_true(request_queue_take(&queue, 30, &request));
        assert_int_equal(request.depth, order[i]);
    }
    assert_false(request_queue_take(&queue, 30, &request));
}

static bool ends_in_call(const char *bytes, size_t size, uint64_t *target)
{
    uint8_t code[CALL_SITE_SIZE];
    memset(code, 0x90, sizeof(code));
    memcpy(code + sizeof(code) - size, bytes, size);
    return call_precedes(code, 0x5000, target);
}

TEST(every_form_of_call_is_recognised)
{
    uint64_t target;
    assert_true(ends_in_call("\xe8\xf0\xff\xff\xff", 5, &target));
    assert_int_equal(target, 0x4ff0);
    assert_true(ends_in_call("\x49\xba\x11\x22\0\0\0\0\0\0\x41\xff\xd2", 13, &target));
    assert_int_equal(target, 0x2211);
    assert_true(ends_in_call("\xff\xd6", 2, &target) && target == 0);
    assert_true(ends_in_call("\xff\x54\x24\x08", 4, &target));
    assert_true(ends_in_call("\xff\x15\1\2\3\4", 6, &target));
    assert_false(ends_in_call("\xff\xe0", 2, &target));
    assert_false(ends_in_call("\xff\x50\x08\x90", 4, &target));
}

TEST(vector_instructions_have_their_size_whether_capstone_knows_them_or_not)
{
    static const struct {
        const char *bytes;
        size_t size;
    } cases[] = {
        {"\x62\xf2\x7d\x48\xdc\xc1", 6},             /* vaesenc zmm0, zmm0, zmm1 */
        {"\x62\xf3\x7d\x48\x44\x44\x24\x01\x11", 9}, /* vpclmulqdq zmm0, zmm0, [rsp+64], 0x11 */
        {"\xc4\xe1\xfb\x92\xc8", 5},                 /* kmovq k1, rax */
        {"\xc4\xe2\x7d\xdc\x05\1\2\3\4", 9},         /* vaesenc ymm0, ymm0, [rip+...] */
    };
    struct decoder *decoder = decoder_create();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint8_t code[MAX_INSTRUCTION_SIZE] = {0};
        memcpy(code, cases[i].bytes, cases[i].size);
        struct instruction instruction = decoder_decode(decoder, code, sizeof(code), 0x1000);
        assert_int_equal(instruction.operation, OP_OTHER);
        assert_int_equal(instruction.size, cases[i].size);
    }
    decoder_destroy(decoder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_method_is_spelled_as_in_java),
        cmocka_unit_test(a_lambda_has_one_name_in_every_run_and_release),
        cmocka_unit_test(a_sweep_frees_only_names_that_nobody_holds),
        cmocka_unit_test(an_address_has_the_method_that_was_there_at_the_time),
        cmocka_unit_test(a_damaged_record_does_no_harm),
        cmocka_unit_test(packed_strings_come_back_while_others_come_and_go),
        cmocka_unit_test(requests_come_out_by_time_and_then_by_arrival),
        cmocka_unit_test(every_form_of_call_is_recognised),
        cmocka_unit_test(vector_instructions_have_their_size_whether_capstone_knows_them_or_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
