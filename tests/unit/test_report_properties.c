/* Reports of random results, against sums made the slow way: sample by sample. */
#include "report/formats/text_width.h"
#include "report/ranking.h"
#include "tests/unit/result_builder.h"
#include "tests/unit/unit.h"

enum {
    SEEDS = 4,
    QUERIES = 100,
    SAMPLES = 120,
    FRAMES = 24,
    THREADS = 6,
    MAX_DEPTH = 9,
};

static uint32_t random_frame(struct result_builder *builder, uint64_t *seed)
{
    static const char *const names[] = {"a", "b", "日本語の関数", "e\u0301",
                                        "some.very.long.package.name.Outer$Inner.method"};
    const char *name = names[random_below(seed, COUNT_OF(names))];
    AUTO_FREE char *full_name = string_format(
        "%s(%s)", name, random_below(seed, 2) ? "int" : "java.lang.String, java.util.List");
    return FRAME(builder, name, full_name, random_below(seed, 2) ? "x/A.java" : "B.java",
                 .module = random_below(seed, 2) ? "/opt/a.so" : "/lib/b.so",
                 .address = random_below(seed, 3), .is_inlined = random_below(seed, 4) == 0,
                 .tier = random_below(seed, TIER_COMPILED), .line = random_below(seed, 3));
}

static struct result_builder random_result(uint64_t seed)
{
    struct result_builder builder = builder_start(NULL);
    uint32_t frames[FRAMES], threads[THREADS], stack[MAX_DEPTH];
    for (size_t i = 0; i < FRAMES; i++)
        frames[i] = random_frame(&builder, &seed);
    for (uint32_t i = 0; i < THREADS; i++) {
        builder_process(&builder, 1 + i / 2, "twin");
        threads[i] = builder_thread(&builder, 10 + i, "twin", random_below(&seed, 3));
    }
    for (size_t i = 0; i < SAMPLES; i++) {
        size_t depth = random_below(&seed, MAX_DEPTH + 1);
        for (size_t level = 0; level < depth; level++)
            stack[level] = frames[random_below(&seed, MIN(FRAMES, 2 + 4 * level))];
        builder.thread = threads[random_below(&seed, THREADS)];
        builder.task = (const char *[]){NULL, "load", "a"}[random_below(&seed, 3)];
        builder.like = (struct sample_row){
            .time_us = random_below(&seed, US_PER_S),
            .cpu = random_below(&seed, 2),
            .object = result_writer_string(builder.writer, random_below(&seed, 2) ? "a" : NULL),
            .wait = random_below(&seed, WAIT_IDLE),
            .peer = threads[random_below(&seed, 2)],
        };
        builder.flags = random_word(&seed) % SAMPLE_BIT(SAMPLE_FLAG_COUNT);
        builder_sample(&builder, (1 + random_below(&seed, 5000)) * NS_PER_US, stack, depth);
    }
    builder_finish(&builder, US_PER_S);
    return builder;
}

static struct query query_by(unsigned key_bits)
{
    struct query query = DEFAULT_QUERY;
    for (enum key_id key = 0; key < KEY_COUNT; key++)
        if (key_bits & KEY_BIT(key))
            query.grouping.keys[query.grouping.count++] = key;
    return query;
}

/* Each key by itself, all together, and then a few at random. */
static struct query random_query(size_t number, uint64_t *seed)
{
    static const char *const options[] = {"",
                                          "inline-mode off",
                                          "call-stack-mode user-only",
                                          "call-stack-mode user-plus-one|inline-mode off",
                                          "filter stack=a|filter stack!=b",
                                          "filter thread=1*|filter task!=load",
                                          "time-filter 0.2:0.7",
                                          "filter module=a.so|filter cpuid=1|filter sync-obj=a"};
    unsigned keys = number == KEY_COUNT ? ALL_KEYS : KEY_BIT(number % KEY_COUNT);
    for (size_t i = 0; i < number / KEY_COUNT; i++)
        keys |= KEY_BIT(random_below(seed, KEY_COUNT));
    struct query query = query_of(options[random_below(seed, COUNT_OF(options))]);
    query.grouping = query_by(keys).grouping;
    return query;
}

struct recount {
    const struct result *result;
    const struct grouping *grouping;
    struct rank rank;
};

static bool is_in_group(const struct recount *recount, const struct sample_row *sample,
                        uint32_t stack)
{
    const struct result *result = recount->result;
    struct subject subject = {result_stack(result, stack)->frame, sample->thread,
                              traits_of_sample(sample, ALL_KEYS)};
    for (size_t i = 0; i < recount->grouping->count; i++) {
        enum key_id key = recount->grouping->keys[i];
        if (group_key_identify(key, result, subject) !=
            group_key_identify(key, result, recount->rank.subject))
            return false;
    }
    return true;
}

static void recount_samples(void *context, const struct sample_row *samples, size_t count)
{
    struct recount *recount = context;
    for (const struct sample_row *sample = samples; sample < samples + count; sample++) {
        bool is_anywhere = is_in_group(recount, sample, sample->stack);
        recount->rank.self += is_anywhere ? sample->weight : 0;
        for (uint32_t id = sample->stack; id; id = result_stack(recount->result, id)->caller)
            is_anywhere |= is_in_group(recount, sample, id);
        recount->rank.total += is_anywhere ? sample->weight : 0;
    }
}

static void check_ranking(const struct result *result, const struct query *query)
{
    struct error error;
    CLEANUP(profile_deinit) struct profile profile;
    assert_true(profile_init(&profile, result, query, &error));
    CLEANUP(describer_deinit) struct describer describer;
    describer_init(&describer, result);
    CLEANUP(ranking_deinit)
    struct ranking ranking = ranking_compute(&profile, &query->grouping, &describer);

    CLEANUP(selection_deinit) struct selection selection;
    assert_true(selection_init(&selection, result, query, &error));

    uint64_t sum = 0;
    array_for_each(rank, &ranking) {
        struct recount recount = {result, &query->grouping, {.subject = rank->subject}};
        assert_true(selection_scan(&selection, recount_samples, &recount, &error));
        assert_int_equal(rank->self, recount.rank.self);
        assert_int_equal(rank->total, recount.rank.total);
        assert_true(rank == ranking.items || rank[-1].self >= rank->self);
        sum += rank->self;
    }
    assert_int_equal(sum, profile.total);
}

TEST(self_and_total_are_right_under_every_grouping)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        BUILDER builder = random_result(seed << 32);
        for (uint64_t number = 0, chance = seed << 32; number < QUERIES; number++) {
            CLEANUP(query_deinit) struct query query = random_query(number, &chance);
            check_ranking(builder.result, &query);
        }
    }
}

static struct report *create(const struct result_builder *builder, const struct report_type *type,
                             struct query query)
{
    struct error error;
    struct report *report = report_create(type, builder->result, &query, &error);
    assert_non_null(report);
    return report;
}

static uint64_t sum_of_rows(const struct result_builder *builder, const struct report_type *type,
                            struct query query)
{
    CLEANUP(report_destroyp) struct report *report = create(builder, type, query);
    const struct table *table = report->tables.items[0];
    uint64_t sum = 0;
    for (size_t row = 0; row < table->rows.count; row++)
        if ((type != &report_callstacks || !cell_at(table, row, "depth").number) &&
            (type != &report_gprof_cc || cell_at(table, row, "entry").type == CELL_TEXT))
            sum += cell_at(table, row, "self").number;
    assert_int_equal(sum, table->attributes.items[2].value.number);

    array_for_each(a, &table->columns)
        for (const struct column *b = table->columns.items; b < a; b++)
            assert_false(a->audience & b->audience && strcmp(a->id, b->id) == 0);
    return sum;
}

TEST(every_report_adds_up_under_every_grouping_and_filter)
{
    BUILDER builder = random_result(7);
    for (uint64_t number = 0, seed = 0; number < QUERIES; number++) {
        CLEANUP(query_deinit) struct query query = random_query(number, &seed);
        uint64_t sum = sum_of_rows(&builder, &report_hotspots, query);
        assert_int_equal(sum_of_rows(&builder, &report_timeline, query), sum);
        assert_int_equal(sum_of_rows(&builder, &report_top_down, query), sum);
        query.grouping.count = 0;
        assert_int_equal(sum_of_rows(&builder, &report_callstacks, query), sum);
        assert_int_equal(sum_of_rows(&builder, &report_gprof_cc, query), sum);
    }
}

TEST(a_filter_and_its_opposite_share_the_whole)
{
    BUILDER builder = random_result(9);
    uint64_t whole = sum_of_rows(&builder, &report_hotspots, DEFAULT_QUERY);
    for (enum key_id key = 0; key < KEY_COUNT; key++) {
        struct query by_key = query_by(KEY_BIT(key));
        CLEANUP(report_destroyp) struct report *report = create(&builder, &report_hotspots, by_key);
        const struct table *table = report->tables.items[0];
        struct cell_scratch scratch;
        const char *value = cell_exact(table_cells(table, 0)[0], &scratch);
        uint64_t parts[2];
        for (size_t i = 0; i < 2; i++) {
            AUTO_FREE char *option =
                string_format("filter %s%s=%s", group_keys[key].name, i ? "!" : "", value);
            CLEANUP(query_deinit) struct query query = query_of(option);
            parts[i] = sum_of_rows(&builder, &report_hotspots, query);
        }
        assert_true(parts[0] >= cell_at(table, 0, "self").number);
        assert_int_equal(parts[0] + parts[1], whole);
    }
}

static void check_tree(const struct table *tree, bool is_whole)
{
    const struct row *rows = tree->rows.items;
    for (size_t row = 0; row < tree->rows.count; row++) {
        assert_true(row ? rows[row].depth && rows[row].depth <= rows[row - 1].depth + 1
                        : !rows[row].depth);
        uint64_t sum = cell_at(tree, row, "self").number, previous = UINT64_MAX;
        for (size_t i = row + 1; i < tree->rows.count && rows[i].depth > rows[row].depth; i++) {
            if (rows[i].depth != rows[row].depth + 1)
                continue;
            assert_true(cell_at(tree, i, "total").number <= previous);
            sum += previous = cell_at(tree, i, "total").number;
        }
        uint64_t total = cell_at(tree, row, "total").number;
        assert_true(is_whole ? sum == total : sum <= total);
    }
}

TEST(a_node_is_its_own_time_and_its_children)
{
    for (uint64_t seed = 0; seed < 4 * SEEDS; seed++) {
        BUILDER builder = random_result(seed << 32);
        struct query query = query_by(random_word(&(uint64_t){seed}) & ORIGIN_KEYS);
        query.limit = seed % 2 ? seed * 7 : 0;
        CLEANUP(report_destroyp) struct report *report = create(&builder, &report_top_down, query);
        check_tree(report->tables.items[0], !query.limit);
        if (query.limit)
            assert_int_equal(report->tables.items[0]->rows.count, query.limit);
    }
}

static void assert_fits(const char *text, size_t width)
{
    AUTO_FREE char *lines = string_copy(text);
    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));)
        if (text_width(line) > width)
            fail_msg("wider than %zu: %s", width, line);
}

TEST(text_fits_any_terminal)
{
    BUILDER builder = random_result(11);
    struct query by_thread = query_by(KEY_BIT(KEY_THREAD) | KEY_BIT(KEY_FUNCTION));
    for (size_t width = 68; width <= 160; width += 3) {
        struct format_options options = {.width = width};
        for (size_t i = 0; report_type_at(i) != &report_hw_events; i++)
            assert_fits(
                builder_print(&builder, report_type_at(i), DEFAULT_QUERY, &format_text, options),
                width);
        assert_fits(builder_print(&builder, &report_hotspots, by_thread, &format_text, options),
                    width);
    }
    /* Where nothing can fit, it still ends. */
    assert_contains(builder_print(&builder, &report_summary, DEFAULT_QUERY, &format_text,
                                  (struct format_options){.width = 1}),
                    "Top Hotspots");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(self_and_total_are_right_under_every_grouping),
        cmocka_unit_test(every_report_adds_up_under_every_grouping_and_filter),
        cmocka_unit_test(a_filter_and_its_opposite_share_the_whole),
        cmocka_unit_test(a_node_is_its_own_time_and_its_children),
        cmocka_unit_test(text_fits_any_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
