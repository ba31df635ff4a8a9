#include "cli/collect_remote.h"

#include "cli/action.h"
#include "cli/analyses.h"
#include "cli/installation.h"
#include "cli/message.h"
#include "cli/result_location.h"
#include "collector/remote/client.h"
#include "collector/remote/link.h"
#include "collector/remote/server.h"
#include "common/cleanup.h"
#include "common/text.h"

struct words {
    ARRAY(char *) all;
};

static void words_deinit(struct words *words)
{
    array_for_each(word, &words->all)
        free(*word);
    array_deinit(&words->all);
}

static bool is_for_this_machine(const char *option)
{
    static const char *const names[] = {"target-system", "result-dir", "user-data-dir", "summary"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equals(option, names[i]))
            return true;
    return false;
}

static struct words remote_arguments(const struct arguments *arguments)
{
    struct words words = {0};
    array_for_each(given, &arguments->options)
        if (!is_for_this_machine(given->option->name))
            array_push(&words.all, string_format("-%s%s%s%s", given->is_negated ? "no-" : "",
                                                 given->option->name, given->value ? "=" : "",
                                                 given->value ? given->value : ""));
    array_push(&words.all, string_copy("--"));
    for (char *const *operand = arguments->operands; *operand; operand++)
        array_push(&words.all, string_copy(*operand));
    array_push(&words.all, NULL);
    return words;
}

static bool check_options(const struct arguments *arguments, struct error *error)
{
    const char *option = arguments_value(arguments, "rotate", NULL) ? "-rotate" : NULL;
    if (arguments->operands[0] && text_equals(arguments_value(arguments, "on-stop", ""), "detach"))
        option = "-on-stop detach";
    if (!option)
        return true;
    error_usage(error, "%s does not go with -target-system, which ends with its connection",
                option);
    return error_hint(error, "log in, and run prof there");
}

static char *create_result(const struct arguments *arguments, const struct choices *types,
                           struct error *error)
{
    AUTO_FREE char *pattern = result_location_pattern(arguments, RESULT_DEFAULT_PATTERN);
    struct collection_options options = {.result_name = {pattern, .pid = getpid()}};
    if (!analyses_choose(types, arguments->subject, &options, error))
        return NULL;
    free(options.analysis);
    return result_directory_create(&options.result_name, error);
}

bool collect_remotely(const struct arguments *arguments, const struct choices *types,
                      const struct collection_observer *observer, char **result_dir,
                      int *exit_status, struct error *error)
{
    CLEANUP(remote_host_deinit) struct remote_host host = {0};
    if (!remote_host_init(&host, arguments_value(arguments, "target-system", ""), error) ||
        !check_options(arguments, error))
        return false;
    AUTO_FREE char *root = installation_path("", error);
    AUTO_FREE char *dir = root ? create_result(arguments, types, error) : NULL;
    if (!dir)
        return false;

    CLEANUP(words_deinit) struct words words = remote_arguments(arguments);
    struct remote_collection collection = {
        host, root, words.all.items, arguments->operands[0] != NULL, dir, .observer = observer};
    bool succeeded = remote_collect(&collection, error);
    *exit_status = collection.exit_status;
    if (!succeeded || !collection.has_result) {
        result_directory_remove(dir);
        return succeeded;
    }
    result_directory_touch(dir);
    message_notice("moved the result from %s to %s", host.destination, dir);
    *result_dir = TAKE(dir);
    return true;
}

static bool serve(UNUSED const struct arguments *arguments, UNUSED int *exit_status,
                  struct error *error)
{
    AUTO_FREE char *program = installation_path("bin/prof", error);
    return program && remote_serve(program, error);
}

const struct action action_serve_remote = {.option = {REMOTE_ACTION, .is_hidden = true},
                                           .run = serve};
