#include "cli/option_names.h"

#include "cli/suggest.h"
#include "common/cleanup.h"
#include "common/text.h"

struct option_list {
    const struct cli_option **items;
    size_t count;
    size_t capacity;
};

static void option_list_deinit(struct option_list *options)
{
    array_deinit(options);
}

static const struct cli_option *find_named(const struct option_list *options, const char *name)
{
    array_for_each(option, options)
        if (text_equals((*option)->name, name))
            return *option;
    return NULL;
}

static void add_table(struct option_list *options, const struct cli_option *table)
{
    for (const struct cli_option *option = table; option && option->name; option++)
        if (!find_named(options, option->name))
            array_push(options, option);
}

static void add_options_of(struct option_list *options, const struct action *action)
{
    array_push(options, &action->option);
    for (size_t i = 0; i < MAX_OPTION_TABLES; i++)
        add_table(options, action->option_tables[i]);
    add_table(options, general_options);
}

const struct action *action_named(const char *name)
{
    for (const struct action *const *action = all_actions; *action; action++)
        if (text_equals((*action)->option.name, name))
            return *action;
    return NULL;
}

const struct cli_option *action_option(const struct action *action, const char *name)
{
    CLEANUP(option_list_deinit) struct option_list options = {0};
    add_options_of(&options, action);
    return find_named(&options, name);
}

static bool has_short_name(const struct cli_option *option, const char *typed)
{
    return option->short_name && text_equals(option->short_name, typed);
}

static const char *exact_match(const char *typed, const struct option_list *options,
                               const struct word_list *names)
{
    array_for_each(name, names)
        if (text_equals(*name, typed))
            return *name;
    array_for_each(option, options)
        if (has_short_name(*option, typed))
            return (*option)->name;
    return NULL;
}

enum abbreviation {
    NOT_ABBREVIATED,
    FIRST_WORDS, /* -group for -group-by */
    EVERY_WORD,  /* -rep-out for -report-output */
};

static enum abbreviation abbreviation_of(const char *name, const char *typed)
{
    for (;; typed++, name++) {
        size_t length = strcspn(typed, "-");
        if (length == 0 || strncmp(typed, name, length) != 0)
            return NOT_ABBREVIATED;
        typed += length;
        name += strcspn(name, "-");
        if (!*typed)
            return *name ? FIRST_WORDS : EVERY_WORD;
        if (!*name)
            return NOT_ABBREVIATED;
    }
}

static struct word_list best_matches(const char *typed, const struct option_list *options,
                                     const struct word_list *names)
{
    struct word_list matches = {0};
    const char *exact = exact_match(typed, options, names);
    if (exact)
        array_push(&matches, exact);
    for (enum abbreviation kind = EVERY_WORD; kind != NOT_ABBREVIATED && !matches.count; kind--)
        array_for_each(name, names)
            if (abbreviation_of(*name, typed) == kind)
                array_push(&matches, *name);
    return matches;
}

static void refuse_unknown(const char *typed, const struct word_list *available,
                           struct error *error)
{
    error_usage(error, "unknown option -%s", typed);
    CLEANUP(word_list_deinit) struct word_list nearest = suggest_nearest(typed, available);
    AUTO_FREE char *suggestion = word_list_join(&nearest, "-");
    if (nearest.count)
        error_hint(error, "did you mean %s?", suggestion);
    else
        error_hint(error, "`prof -help ACTION` lists an action's options");
}

const struct cli_option *option_resolve(const char *typed, struct error *error)
{
    CLEANUP(option_list_deinit) struct option_list options = {0};
    for (const struct action *const *action = all_actions; *action; action++)
        add_options_of(&options, *action);

    CLEANUP(word_list_deinit) struct word_list names = {0};
    array_for_each(option, &options)
        if (!(*option)->is_hidden || text_equals((*option)->name, typed))
            array_push(&names, (*option)->name);

    CLEANUP(word_list_deinit) struct word_list matches = best_matches(typed, &options, &names);
    if (matches.count == 0) {
        refuse_unknown(typed, &names, error);
        return NULL;
    }
    if (matches.count > 1) {
        AUTO_FREE char *meanings = word_list_join(&matches, "-");
        error_usage(error, "-%s is ambiguous: it could be %s", typed, meanings);
        return NULL;
    }
    return find_named(&options, matches.items[0]);
}
