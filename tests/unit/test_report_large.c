/* A ranking of enough stacks to take the ways that small results never do. */
#include "report/ranking.h"
#include "tests/unit/result_builder.h"
#include "tests/unit/unit.h"

enum {
    FUNCTIONS = 60, /* so few that most stacks have some twice */
    STACKS = 80000,
    /* One thread has samples in most stacks, and the other in few. */
    BUSY = 0,
    RARE = 1,
    RARE_EVERY = 200,
};

struct expected {
    uint64_t self, total;
};

static void add_samples(struct result_builder *builder, struct expected expected[2][FUNCTIONS])
{
    builder_process(builder, 1, "app");
    const uint32_t threads[] = {builder_thread(builder, 1 + BUSY, "busy", THREAD_APPLICATION),
                                builder_thread(builder, 1 + RARE, "rare", THREAD_APPLICATION)};
    uint32_t frames[FUNCTIONS];
    for (uint32_t i = 0; i < FUNCTIONS; i++) {
        AUTO_FREE char *name = string_format("%u", i);
        frames[i] = FRAME(builder, name, .tier = TIER_C2, .is_inlined = i % 2);
    }
    AUTO_FREE struct made_stack {
        uint64_t functions; /* a bit for each */
        uint32_t id;
    } *stacks = alloc_zeroed(STACKS, sizeof(*stacks));
    uint64_t seed = 1;
    for (size_t i = 1; i < STACKS; i++) {
        struct made_stack caller = stacks[i - 1 - random_below(&seed, (i + 1) / 2)];
        uint32_t leaf = random_below(&seed, FUNCTIONS);
        stacks[i].functions = caller.functions | UINT64_C(1) << leaf;
        builder->like.stack = stacks[i].id = result_writer_add(
            builder->writer, TABLE_STACKS, &(struct stack_row){caller.id, frames[leaf]});
        /* Some stacks get several samples, whose sum needs more than 48 bits. */
        for (int n = 0, count = i % 1000 ? 1 : 5; n < count; n++) {
            size_t thread = random_below(&seed, RARE_EVERY) ? BUSY : RARE;
            uint64_t weight = 1 + random_below(&seed, 1000) + (count > 1 ? UINT64_C(1) << 47 : 0);
            builder->thread = threads[thread];
            builder_sample(builder, weight, NULL, 0);
            expected[thread][leaf].self += weight;
            for (uint32_t function = 0; function < FUNCTIONS; function++)
                expected[thread][function].total += weight * (stacks[i].functions >> function & 1);
        }
    }
}

TEST(self_and_total_weights_are_exact)
{
    static struct expected expected[2][FUNCTIONS];
    BUILDER builder = builder_start(NULL);
    add_samples(&builder, expected);
    builder_finish(&builder, 1);
    const struct result *result = builder.result;

    struct query query = {.will_be_ranked = true, .grouping = {{KEY_THREAD, KEY_FUNCTION}, 2}};
    struct error error;
    CLEANUP(profile_deinit) struct profile profile;
    assert_true(profile_init(&profile, result, &query, &error));
    assert_non_null(profile.outermost.of_stack);
    CLEANUP(describer_deinit) struct describer describer;
    describer_init(&describer, result);
    CLEANUP(ranking_deinit)
    struct ranking ranking = ranking_compute(&profile, &query.grouping, &describer);

    assert_int_equal(ranking.count, 2 * FUNCTIONS);
    array_for_each(rank, &ranking) {
        size_t thread = result_thread(result, rank->subject.thread)->tid - 1;
        size_t function = strtoul(frame_function_name(result, rank->subject.frame), NULL, 10);
        assert_int_equal(rank->self, expected[thread][function].self);
        assert_int_equal(rank->total, expected[thread][function].total);
    }
}

static struct ranking rank_without_inlined(const struct result *result, bool is_prepared)
{
    struct query query = {
        .will_be_ranked = is_prepared, .hides_inlined = true, .grouping = {{KEY_FUNCTION}, 1}};
    CLEANUP(profile_deinit) struct profile profile;
    assert_true(profile_init(&profile, result, &query, &(struct error){0}));
    assert_int_equal(profile.outermost.of_stack != NULL, is_prepared);
    CLEANUP(describer_deinit) struct describer describer;
    describer_init(&describer, result);
    return ranking_compute(&profile, &query.grouping, &describer);
}

TEST(the_stacks_that_a_mode_adds_are_prepared_too)
{
    static struct expected unused[2][FUNCTIONS];
    BUILDER builder = builder_start(NULL);
    add_samples(&builder, unused);
    builder_finish(&builder, 1);
    size_t stored_stacks = result_row_count(builder.result, TABLE_STACKS);
    CLEANUP(ranking_deinit) struct ranking prepared = rank_without_inlined(builder.result, true);
    assert_true(result_row_count(builder.result, TABLE_STACKS) > stored_stacks);
    CLEANUP(ranking_deinit) struct ranking plain = rank_without_inlined(builder.result, false);

    assert_int_equal(prepared.count, plain.count);
    for (size_t i = 0; i < plain.count; i++) {
        assert_int_equal(prepared.items[i].subject.frame, plain.items[i].subject.frame);
        assert_int_equal(prepared.items[i].total, plain.items[i].total);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(self_and_total_weights_are_exact),
        cmocka_unit_test(the_stacks_that_a_mode_adds_are_prepared_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
