#include "report/source/function_set.h"

#include "common/text.h"

enum {
    MAX_OFFERED = 5
};

enum likeness {
    SAME_NAME,
    SAME_ENDING,
    SAME_PART,
};

struct matches {
    ARRAY(uint32_t) ids;
    struct buffer names; /* the first few */
    size_t name_count;
};

static bool is_alike(const char *candidate, const char *name, enum likeness likeness)
{
    if (likeness == SAME_PART)
        return strcasestr(candidate, name);
    size_t before = strlen(candidate) - strlen(name);
    return text_ends_with(candidate, name) &&
           (before == 0 || (likeness == SAME_ENDING && strchr(".:$", candidate[before - 1])));
}

static void matches_deinit(struct matches *matches)
{
    array_deinit(&matches->ids);
    buffer_deinit(&matches->names);
}

static struct matches find_alike(const struct result *result, const char *name,
                                 enum likeness likeness)
{
    struct matches matches = {0};
    AUTO_FREE bool *is_listed = alloc_zeroed(result->strings.strings.count, sizeof(bool));
    for (uint32_t id = 1; id < result_row_count(result, TABLE_FUNCTIONS); id++) {
        const struct function_row *function = result_function(result, id);
        const char *candidate = result_string(result, function->name);
        if (!is_alike(candidate, name, likeness) &&
            !(likeness != SAME_PART && strchr(name, '(') &&
              is_alike(result_string(result, function->full_name), name, likeness)) &&
            !text_equals(result_string(result, function->full_name), name))
            continue;
        array_push(&matches.ids, id);
        if (!is_listed[function->name] && matches.name_count++ < MAX_OFFERED)
            buffer_printf(&matches.names, "%s%s", matches.names.size ? ", " : "", candidate);
        is_listed[function->name] = true;
    }
    if (matches.name_count > MAX_OFFERED)
        buffer_printf(&matches.names, " and %zu more", matches.name_count - MAX_OFFERED);
    return matches;
}

bool function_set_find(const struct result *result, const char *name, struct function_set *set,
                       struct error *error)
{
    AUTO_FREE char *wanted = text_printable(name);
    for (enum likeness likeness = SAME_NAME; likeness <= SAME_PART; likeness++) {
        CLEANUP(matches_deinit) struct matches matches = find_alike(result, wanted, likeness);
        if (matches.name_count == 0)
            continue;
        if (likeness == SAME_NAME || (likeness == SAME_ENDING && matches.name_count == 1)) {
            *set = (struct function_set){TAKE(matches.ids.items), matches.ids.count};
            return true;
        }
        error_usage(error, "%s is called '%s'",
                    likeness == SAME_PART ? "no function of the result" : "more than one function",
                    wanted);
        return error_hint(error, "the result has %s", buffer_text(&matches.names));
    }
    error_usage(error, "no function of the result is called '%s'", wanted);
    return error_hint(error, "-report hotspots lists the functions that have samples");
}
