#include "agent/standalone/options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum key_kind {
    KEY_VALUE,
    KEY_SWITCH,
    KEY_ANALYSIS,
    KEY_PERF_MAP,
};

/* Any other key is a knob. */
static const struct key {
    const char *name;
    enum key_kind kind;
} keys[] = {
    {"result-dir", KEY_VALUE},   {"collect", KEY_ANALYSIS},  {"duration", KEY_VALUE},
    {"ring-buffer", KEY_VALUE},  {"rotate", KEY_VALUE},      {"keep", KEY_VALUE},
    {"label", KEY_VALUE},        {"data-limit", KEY_VALUE},  {"start-paused", KEY_SWITCH},
    {"resume-after", KEY_VALUE}, {"perf-map", KEY_PERF_MAP}, {0},
};

enum {
    LONGEST_KEY = 64
};

static bool add_argument(struct options *options, const char *prefix, const char *name,
                         const char *value, struct problem *problem)
{
    if (options->argument_count == MAX_OPTIONS)
        return problem_usage(problem, "there are more than %d", MAX_OPTIONS);
    if (asprintf(&options->arguments[options->argument_count], "%s%s%s%s", prefix, name,
                 value ? "=" : "", value ? value : "") < 0)
        return problem_set(problem, "out of memory");
    options->argument_count++;
    return true;
}

static bool add_option(struct options *options, char *value, struct problem *problem)
{
    const char *name = strsep(&value, "=");
    const struct key *key = keys;
    while (key->name && strcmp(key->name, name) != 0)
        key++;
    if (!key->name)
        return add_argument(options, "-knob=", name, value, problem);

    if (key->kind == KEY_SWITCH || key->kind == KEY_PERF_MAP) {
        bool is_on = !value || strcmp(value, "true") == 0;
        if (!is_on && strcmp(value, "false") != 0)
            return problem_usage(problem, "%s is true or false, not '%s'", name, value);
        if (key->kind == KEY_SWITCH)
            return !is_on || add_argument(options, "-", name, NULL, problem);
        options->wants_perf_map = is_on;
        return true;
    }
    if (!value || !*value)
        return problem_usage(problem, "%s needs a value: %s=VALUE", name, name);
    if (key->kind == KEY_ANALYSIS) {
        options->names_analysis = true;
        for (char *plus = value; (plus = strchr(plus, '+'));)
            *plus = ',';
    }
    return add_argument(options, "-", name, value, problem);
}

bool options_init(struct options *options, const char *text, struct problem *problem)
{
    *options = (struct options){0};
    char *copy = strdup(text);
    bool parsed = copy || problem_set(problem, "out of memory");
    for (char *rest = copy; rest && parsed;) {
        char *option = strsep(&rest, ",");
        parsed = !*option || add_option(options, option, problem);
    }
    free(copy);
    if (parsed && options->wants_perf_map && options->argument_count)
        return problem_usage(problem, "perf-map starts no collector, so it takes no other option; "
                                      "to have both, give -agentpath twice");
    return parsed;
}

void options_deinit(struct options *options)
{
    for (size_t i = 0; i < options->argument_count; i++)
        free(options->arguments[i]);
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t edit_distance(const char *word, const char *key)
{
    size_t row[LONGEST_KEY + 1], length = strlen(key);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *word; word++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (*word != key[j - 1]);
            diagonal = row[j];
            row[j] = smaller(replaced, smaller(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

static const char *nearest_key(const char *word)
{
    const char *nearest = NULL;
    size_t length = strlen(word), best = (length + 2) / 3 + 1;
    for (const struct key *key = keys; key->name; key++) {
        size_t distance =
            length >= 3 && strstr(key->name, word) ? 1 : edit_distance(word, key->name);
        if (distance < best) {
            best = distance;
            nearest = key->name;
        }
    }
    return nearest;
}

bool options_explain_refusal(const char *error, const char *hint, struct problem *problem)
{
    char word[LONGEST_KEY + 1];
    if (sscanf(error, "unknown knob '%64[^']", word) != 1)
        return problem_usage(problem, "%s%s%s", error, *hint ? "; " : "", hint);

    /* prof knows the knobs, and we know the rest. */
    const char *nearest = nearest_key(word);
    if (nearest)
        return problem_usage(problem, "unknown key '%s'; did you mean %s?", word, nearest);
    if (strncmp(hint, "use ", strlen("use ")) != 0)
        return problem_usage(problem, "unknown key '%s'; %s", word, hint);
    char names[sizeof(keys) / sizeof(*keys) * LONGEST_KEY] = "", *end = names;
    for (const struct key *key = keys; key->name; key++)
        end = stpcpy(stpcpy(end, key->name), ", ");
    return problem_usage(problem, "unknown key '%s'; use %s%s", word, names, hint + strlen("use "));
}
