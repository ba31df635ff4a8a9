#include "report/query.h"

#include <math.h>

#include "common/text.h"

#define MAX_SECONDS 1e9

const char *const call_stack_mode_names[CALL_STACK_MODE_COUNT] = {
    [CALL_STACK_ALL] = "all",
    [CALL_STACK_USER_ONLY] = "user-only",
    [CALL_STACK_USER_PLUS_ONE] = "user-plus-one",
};

const char *const loop_mode_names[LOOP_MODE_COUNT] = {
    [LOOPS_HIDDEN] = "function-only",
    [LOOPS_AND_FUNCTIONS] = "loop-and-function",
    [LOOPS_ONLY] = "loop-only",
};

static bool find_key(const char *name, enum key_id *key, struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer names = {0};
    for (*key = 0; *key < KEY_COUNT; ++*key) {
        if (text_equals(group_keys[*key].name, name))
            return true;
        buffer_printf(&names, "%s%s", *key ? ", " : "", group_keys[*key].name);
    }
    error_usage(error, "unknown key '%s'", name);
    return error_hint(error, "use %s", buffer_text(&names));
}

static bool set_metric(struct query *query, const char *value, UNUSED struct error *error)
{
    query->metric = value;
    return true;
}

static bool add_filter(struct query *query, const char *value, struct error *error)
{
    const char *equals = strchr(value, '=');
    if (!equals) {
        error_usage(error, "-filter takes KEY=VALUE or KEY!=VALUE, not '%s'", value);
        return error_hint(error, "-filter=? lists the keys");
    }
    struct filter filter = {KEY_FUNCTION, .is_negated = equals > value && equals[-1] == '!'};
    AUTO_FREE char *key = string_format("%.*s", (int)(equals - value) - filter.is_negated, value);
    filter.matches_callers = text_equals(key, FILTER_STACK);
    if (!filter.matches_callers && !find_key(key, &filter.key, error))
        return false;
    filter.pattern = text_printable(equals + 1);
    array_push(&query->filters, filter);
    return true;
}

/* Plain decimal seconds, up to `end`. None leaves `*us` as it is. */
static bool parse_time(const char *text, const char *end, uint64_t *us)
{
    if (text == end)
        return true;
    char *parsed;
    double seconds = strtod(text, &parsed);
    if (parsed != end || text + strspn(text, "0123456789.") != end || seconds > MAX_SECONDS)
        return false;
    *us = llround(seconds * 1e6);
    return true;
}

static bool set_time_filter(struct query *query, const char *value, struct error *error)
{
    const char *colon = strchr(value, ':');
    uint64_t from = 0, until = 0;
    if (!colon || !parse_time(value, colon, &from) ||
        !parse_time(colon + 1, value + strlen(value), &until)) {
        error_usage(error, "-time-filter takes FROM:UNTIL in seconds, not '%s'", value);
        return error_hint(error, "either end may be left out, as in 2.5:");
    }
    if (colon[1] && until <= from)
        return error_usage(error, "-time-filter %s does not end after it starts", value);
    query->from_us = from;
    query->until_us = until;
    return true;
}

static bool set_inline_mode(struct query *query, const char *value, struct error *error)
{
    query->hides_inlined = text_equals(value, "off");
    return query->hides_inlined || text_equals(value, "on") ||
           error_usage(error, "-inline-mode takes on or off, not '%s'", value);
}

/* `count` if it is none of them. */
static size_t find_name(const char *const *names, size_t count, const char *value)
{
    size_t index = 0;
    while (index < count && !text_equals(names[index], value))
        index++;
    return index;
}

static bool set_call_stack_mode(struct query *query, const char *value, struct error *error)
{
    query->call_stack_mode = find_name(call_stack_mode_names, CALL_STACK_MODE_COUNT, value);
    return query->call_stack_mode < CALL_STACK_MODE_COUNT ||
           error_usage(error, "-call-stack-mode takes all, user-only or user-plus-one, not '%s'",
                       value);
}

static bool set_loop_mode(struct query *query, const char *value, struct error *error)
{
    query->loop_mode = find_name(loop_mode_names, LOOP_MODE_COUNT, value);
    return query->loop_mode < LOOP_MODE_COUNT ||
           error_usage(error,
                       "-loop-mode takes function-only, loop-and-function or loop-only, not '%s'",
                       value);
}

static bool add_grouping(struct query *query, const char *value, struct error *error)
{
    AUTO_FREE char *names = string_copy(value);
    for (char *rest = names, *name; (name = strsep(&rest, ","));) {
        enum key_id key;
        if (!find_key(name, &key, error))
            return false;
        if (!grouping_has(&query->grouping, key))
            query->grouping.keys[query->grouping.count++] = key;
    }
    return true;
}

static const struct {
    const char *name;
    bool (*set)(struct query *query, const char *value, struct error *error);
} options[] = {
    {"metric", set_metric},
    {"filter", add_filter},
    {"time-filter", set_time_filter},
    {"inline-mode", set_inline_mode},
    {"call-stack-mode", set_call_stack_mode},
    {"loop-mode", set_loop_mode},
    {"group-by", add_grouping},
};

bool query_set(struct query *query, const char *option, const char *value, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (text_equals(options[i].name, option))
            return options[i].set(query, value, error);
    return error_usage(error, "a query has no option '%s'", option);
}

const char *query_option_at(size_t index)
{
    return index < COUNT_OF(options) ? options[index].name : NULL;
}

void query_deinit(struct query *query)
{
    array_for_each(filter, &query->filters)
        free(filter->pattern);
    array_deinit(&query->filters);
    free(TAKE(query->binary_dirs));
}

bool query_filters_by(const struct query *query, enum key_id key)
{
    array_for_each(filter, &query->filters)
        if (filter->key == key)
            return true;
    return false;
}
