#include "cli/command_line.h"

#include "cli/analyses.h"
#include "cli/collect_options.h"
#include "cli/option_names.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "tests/unit/unit.h"

#define WORDS(...) ((char *[]){__VA_ARGS__, NULL})
#define COLLECT(...) parse_collect(WORDS(__VA_ARGS__))

/* The options are good until the next call. */
static struct collection_options parse_collect(char *const *words)
{
    static struct collect_request request;
    collect_request_deinit(&request);
    request = (struct collect_request){0};
    CLEANUP(command_line_deinit) struct command_line line;
    struct error error;
    if (!command_line_parse(words, &line, &error) ||
        !collect_request_init(&request, &line.arguments, &analysis_types, &error))
        fail_msg("%s", error.message);
    return request.options;
}

TEST(defaults)
{
    struct collection_options options = COLLECT("-collect", "hotspots", "--", "java");
    assert_string_equal(options.analysis, "hotspots");
    assert_string_equal(options.result_name.pattern, "r@@@{at}");
    assert_string_equal(options.result_name.analysis, "hs");
    assert_int_equal(options.sampling_mode, SAMPLING_AUTO);
    assert_int_equal(options.agent_policy, AGENT_AUTO);
    assert_int_equal(options.period_ns, 10 * NS_PER_MS);
    assert_int_equal(options.duration_ns, 0);
    assert_int_equal(options.kill_after_ns, 30 * NS_PER_S);
    assert_int_equal(options.target_kind, TARGET_LAUNCH);
    assert_int_equal(options.runtime_mode, RUNTIME_MIXED);
    assert_int_equal(options.data_limit_bytes, 1000000000);
    assert_true(options.collect_stacks && options.follow_children);
    assert_false(options.has_cpu_mask || options.start_paused || options.renames_result);
    assert_false(options.per_cpu || options.detach_on_stop || options.working_dir);
}

TEST(every_option_reaches_the_collector)
{
    struct collection_options options = COLLECT(
        "-r", "out", "--duration=2.5", "-c", "hotspots", "--on-stop", "detach", "-kill-after=0",
        "-app-work", "/srv", "-k", "sampling-interval=0.01", "-knob=enable-stack-collection=false",
        "-knob", "per-cpu=true", "-knob", "java-agent=off", "java");
    assert_string_equal(options.result_name.pattern, "out");
    assert_string_equal(options.working_dir, "/srv");
    assert_int_equal(options.duration_ns, 2500 * NS_PER_MS);
    assert_int_equal(options.kill_after_ns, 0);
    assert_int_equal(options.period_ns, 10 * NS_PER_US);
    assert_int_equal(options.agent_policy, AGENT_OFF);
    assert_true(options.detach_on_stop && options.per_cpu && !options.collect_stacks);
}

TEST(the_agent_attaches_with_its_token)
{
    struct collection_options options =
        COLLECT("-c=hotspots", "-target-pid=4121", "-agent-token=t0", "-rotate=0.5", "-keep=3",
                "-data-limit=0.0000001", "-label=a=b=c", "-label=ab=");
    assert_int_equal(options.target_kind, TARGET_ATTACH);
    assert_int_equal(options.pid, 4121);
    assert_string_equal(options.agent_token, "t0");
    assert_true(options.renames_result);
    assert_int_equal(options.rotate_ns, 500 * NS_PER_MS);
    assert_int_equal(options.keep_count, 3);
    assert_int_equal(options.data_limit_bytes, 1);
    assert_string_equal(options.labels[0], "a=b=c");
    assert_string_equal(options.labels[1], "ab=");
    assert_null(options.labels[2]);
}

TEST(hardware_sampling_is_finer_unless_told_otherwise)
{
    struct collection_options options = COLLECT("-c", "advanced-hotspots", "java");
    assert_int_equal(options.sampling_mode, SAMPLING_HW);
    assert_int_equal(options.period_ns, NS_PER_MS);
    assert_string_equal(options.result_name.analysis, "ah");

    assert_int_equal(COLLECT("-c=advanced-hotspots,hotspots", "java").period_ns, NS_PER_MS);
    assert_int_equal(COLLECT("-c=hotspots", "-k=sampling-mode=hw", "java").period_ns, NS_PER_MS);
    options = COLLECT("-c=hotspots", "-k=sampling-interval=5", "-k=sampling-mode=hw", "java");
    assert_int_equal(options.period_ns, 5 * NS_PER_MS);
}

TEST(the_target_keeps_its_own_options)
{
    char **bare = WORDS("-c", "hotspots", "java", "-r", "--", "-help");
    assert_ptr_equal(parse_collect(bare).command, bare + 2);
    char **separated = WORDS("-c", "hotspots", "--", "-odd-name", "--");
    assert_ptr_equal(parse_collect(separated).command, separated + 3);
}

TEST(the_last_switch_counts)
{
    CLEANUP(command_line_deinit) struct command_line line;
    struct error error;
    char **words = WORDS("-c=hotspots", "-summary", "--no-sum", "-no-q", "-q");
    assert_true(command_line_parse(words, &line, &error));
    assert_false(arguments_switch(&line.arguments, "summary", true));
    assert_true(arguments_switch(&line.arguments, "quiet", false));
}

/* Scripts rely on these: a new option must not change what any of them means. */
TEST(short_forms_keep_their_meaning)
{
    static const char *const forms[][2] = {
        {"c", "collect"},
        {"R", "report"},
        {"r", "result-dir"},
        {"d", "duration"},
        {"k", "knob"},
        {"q", "quiet"},
        {"h", "help"},
        {"V", "version"},
        {"rep", "report"},
        {"report", "report"},
        {"report-out", "report-output"},
        {"r-o", "report-output"},
        {"result", "result-dir"},
        {"group", "group-by"},
        {"coll", "collect"},
        {"dur", "duration"},
        {"form", "format"},
        {"a-w-d", "app-working-dir"},
        {"return-app", "return-app-exitcode"},
        {"lim", "limit"},
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct error error;
        const struct cli_option *option = option_resolve(forms[i][0], &error);
        assert_string_equal(option ? option->name : error.message, forms[i][1]);
    }
}

TEST(a_short_form_of_two_options_is_ambiguous)
{
    struct error error;
    assert_null(option_resolve("col", &error));
    assert_string_equal(error.message, "-col is ambiguous: it could be -collect or -column");
    assert_null(option_resolve("v", &error));
    assert_contains(error.message, "-view or -version");
}

static void check_table(const struct cli_option *table)
{
    for (const struct cli_option *option = table; option && option->name; option++) {
        struct error error;
        const struct cli_option *first = option_resolve(option->name, &error);
        assert_true(option->help || option->is_hidden);
        assert_true(first && !first->argument == !option->argument);
        if (option->short_name)
            assert_ptr_equal(option_resolve(option->short_name, &error), first);
    }
}

/* The parser reads an option before it knows the action. */
TEST(actions_agree_on_the_options_that_they_share)
{
    for (const struct action *const *action = all_actions; *action; action++)
        for (size_t i = 0; i < MAX_OPTION_TABLES; i++)
            check_table((*action)->option_tables[i]);
}

TEST(random_words_parse_or_are_wrong_usage)
{
    static char *const vocabulary[] = {
        "-c",         "-c=hotspots", "hotspots", "-R",   "-r",    "--", "-",          "",
        "---",        "-=",          "--=",      "-no-", "-no-q", "-k", "=",          "?",
        "-k=per-cpu", "-d",          "1",        "-h",   "-r-",   ",",  "-on-stop=?", "\xff",
    };
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        char *words[7] = {0};
        for (size_t i = random_below(&seed, COUNT_OF(words)); i-- > 0;)
            words[i] = vocabulary[random_below(&seed, COUNT_OF(vocabulary))];

        CLEANUP(command_line_deinit) struct command_line line;
        CLEANUP(collect_request_deinit) struct collect_request request = {0};
        struct error error = {0};
        bool is_valid = command_line_parse(words, &line, &error);
        if (is_valid && line.action == &action_collect && !line.wants_help && !line.wanted_choices)
            is_valid = collect_request_init(&request, &line.arguments, &analysis_types, &error);
        assert_true(is_valid ? line.action || line.wanted_choices : error.is_usage);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults),
        cmocka_unit_test(every_option_reaches_the_collector),
        cmocka_unit_test(the_agent_attaches_with_its_token),
        cmocka_unit_test(hardware_sampling_is_finer_unless_told_otherwise),
        cmocka_unit_test(the_target_keeps_its_own_options),
        cmocka_unit_test(the_last_switch_counts),
        cmocka_unit_test(short_forms_keep_their_meaning),
        cmocka_unit_test(a_short_form_of_two_options_is_ambiguous),
        cmocka_unit_test(actions_agree_on_the_options_that_they_share),
        cmocka_unit_test(random_words_parse_or_are_wrong_usage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
