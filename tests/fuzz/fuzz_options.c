/*
 * The command line, one word a line, with the values of its options; no action is run. An input
 * that starts without a dash is the agent's option string, which becomes a command line in turn.
 */

#include "agent/channel.h"
#include "agent/standalone/options.h"
#include "cli/analyses.h"
#include "cli/collect_options.h"
#include "cli/command_line.h"
#include "cli/message.h"
#include "cli/monitor_options.h"
#include "cli/report_columns.h"
#include "cli/report_comparison.h"
#include "cli/report_query.h"
#include "cli/source_object.h"
#include "cli/suggest.h"
#include "collector/remote/login.h"
#include "common/text.h"
#include "report/filter.h"
#include "tests/fuzz/fuzz.h"

/*
 * Some values are looked up on the machine as they are read: among its processes, containers,
 * folders and events. These take the place of those lookups.
 */

STAND_IN(process_search, const char *name, UNUSED pid_t *pid, struct error *error)
{
    return error_set(error, "no process %s", name);
}

STAND_IN(container_search, const char *name, UNUSED struct container *container, UNUSED pid_t *pid,
         struct error *error)
{
    return error_set(error, "no container %s", name);
}

STAND_IN(debug_folders_add, UNUSED struct debug_folders *folders, const char *path,
         struct error *error)
{
    return error_set(error, "no folder %s", path);
}

STAND_IN(pmu_name_encode, const char *name, UNUSED struct perf_event_attr *selector,
         struct error *error)
{
    return !strchr(name, ':') || error_usage(error, "no event %s", name);
}

STAND_IN(tracefs_event_id, const char *name, uint64_t *id, UNUSED struct error *error)
{
    *id = strlen(name);
    return true;
}

STAND_IN(uarch_add_events, UNUSED struct perf_events *events, UNUSED struct error *error)
{
    return true;
}

STAND_IN(perf_events_check, UNUSED struct perf_events *events, UNUSED struct error *error)
{
    return true;
}

static bool read_collection(const struct arguments *arguments, const struct choices *types,
                            struct error *error)
{
    CLEANUP(remote_host_deinit) struct remote_host host = {0};
    const char *system = arguments_value(arguments, "target-system", NULL);
    if (system && !remote_host_init(&host, system, error))
        return false;
    FUZZ_CHECK(!system || host.destination[0] != '-'); /* ssh would take it for an option */

    CLEANUP(collect_request_deinit) struct collect_request request;
    if (!collect_request_init(&request, arguments, types, error))
        return false;
    FUZZ_CHECK(request.options.period_ns > 0);
    free(result_name_path(&request.options.result_name, 0));
    return true;
}

static bool read_monitor(const struct arguments *arguments, struct error *error)
{
    CLEANUP(monitor_request_deinit) struct monitor_request request;
    if (!monitor_request_init(&request, arguments, error))
        return false;
    FUZZ_CHECK(request.whitelist.count || web_address_is_loopback(&request.listen.address));
    array_for_each(network, &request.whitelist)
        FUZZ_CHECK(web_networks_contain(&request.whitelist, &network->address));
    return !request.ring_buffer_ns || read_collection(arguments, &analysis_types, error);
}

static bool read_columns(const struct arguments *arguments, struct error *error)
{
    static const struct column columns[] = {
        {"function", "Function", IN_ALL, .is_key = true},
        {"self", "CPU Time:Self", .audience = IN_ALL},
        {"module", "Module", .audience = IN_ALL},
    };
    struct table *table = table_create("hotspots", "function", NULL);
    table_add_columns(table, columns, COUNT_OF(columns));
    for (uint64_t ns = 1; ns < 3; ns++)
        table_add_row(table, (struct cell[]){cell_text("main"), cell_seconds(ns), EMPTY_CELL});
    bool is_valid = report_columns_apply(arguments, table, error);
    table_destroy(table);
    return is_valid;
}

static bool read_report(const struct arguments *arguments, struct error *error)
{
    CLEANUP(query_deinit) struct query query = {0};
    CLEANUP(comparison_request_deinit) struct comparison_request comparing = {0};
    if (!source_object_read(arguments, &query.source_object, error) ||
        !comparison_request_read(&comparing, arguments, &report_hotspots, error) ||
        !report_query_read(arguments, "top-down", report_top_down.group_keys, &query, error))
        return false;
    FUZZ_CHECK(!query.until_us || query.from_us < query.until_us);
    array_for_each(filter, &query.filters)
        FUZZ_CHECK(pattern_matches(filter->pattern, filter->pattern));
    return read_columns(arguments, error);
}

static bool read_words(char *const *words, struct error *error)
{
    CLEANUP(command_line_deinit) struct command_line line;
    if (!command_line_parse(words, &line, error))
        return false;
    if (line.wants_help || line.wanted_choices)
        return true;
    if (line.action == &action_collect || line.action == &action_collect_with)
        return read_collection(&line.arguments, line.action->option.choices, error);
    if (line.action == &action_monitor)
        return read_monitor(&line.arguments, error);
    return read_report(&line.arguments, error);
}

static void read_agent_options(const char *text)
{
    channel_address_parse(text, &(struct channel_address){0});
    CLEANUP(options_deinit) struct options options;
    struct problem problem = {0};
    if (!options_init(&options, text, &problem)) {
        FUZZ_CHECK(problem.text[0]);
        return;
    }
    char *words[MAX_OPTIONS + 3] = {"-target-pid=1", "-collect=hotspots"};
    memcpy(words + 2 - options.names_analysis, options.arguments,
           options.argument_count * sizeof(char *));
    struct error error = {0};
    if (!read_words(words, &error))
        options_explain_refusal(error.message, error.hint, &problem);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    message_set_quiet(true);
    AUTO_FREE char *text = string_format("%.*s", (int)size, size ? (const char *)data : "");
    if (text[0] != '-') {
        read_agent_options(text);
        return 0;
    }
    /* Each word has a block of its own, so that a read past its end is seen. */
    ARRAY(char *) words = {0};
    for (char *rest = text; rest;) {
        char *word = string_copy(strsep(&rest, "\n"));
        array_push(&words, word);
    }
    array_push(&words, NULL);
    struct error error = {0};
    FUZZ_CHECK(read_words(words.items, &error) || error.message[0]);
    array_for_each(word, &words)
        free(*word);
    array_deinit(&words);
    return 0;
}
