#include "cli/value.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/clock.h"

#define MAX_SECONDS 1e9

static const char digits[] = "0123456789";

bool value_parse_integer(const char *what, const char *text, uint64_t min, uint64_t max,
                         uint64_t *value, struct error *error)
{
    errno = 0;
    uint64_t number = strtoull(text, NULL, 10);
    if (!*text || text[strspn(text, digits)] || errno || number < min || number > max)
        return error_usage(error,
                           "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                           what, min, max, text);
    *value = number;
    return true;
}

static bool is_decimal(const char *text)
{
    size_t whole = strspn(text, digits);
    if (text[whole] != '.')
        return whole && !text[whole];
    size_t fraction = strspn(text + whole + 1, digits);
    return whole + fraction && !text[whole + 1 + fraction];
}

bool value_parse_decimal(const char *what, const char *text, double min, double max, double *value,
                         struct error *error)
{
    double number = strtod(text, NULL); /* prof never leaves the C locale */
    if (!is_decimal(text) || number < min || number > max)
        return error_usage(error, "%s takes a number from %.15g to %.15g, not '%s'", what, min, max,
                           text);
    *value = number;
    return true;
}

bool value_parse_seconds(const char *what, const char *text, double least, uint64_t *ns,
                         struct error *error)
{
    double seconds = 0;
    if (!value_parse_decimal(what, text, least, MAX_SECONDS, &seconds, error))
        return false;
    *ns = llround(seconds * NS_PER_S);
    return true;
}

static bool take_number(const char **rest, unsigned long *number)
{
    size_t length = strspn(*rest, digits);
    *number = strtoul(*rest, NULL, 10);
    *rest += length;
    return length;
}

static bool take_range(const char **rest, unsigned long *first, unsigned long *last)
{
    if (!take_number(rest, first))
        return false;
    *last = *first;
    if (**rest != '-')
        return true;
    ++*rest;
    return take_number(rest, last) && *first <= *last;
}

bool value_parse_cpus(const char *what, const char *text, size_t cpu_count, cpu_set_t *cpus,
                      struct error *error)
{
    size_t highest = MIN(cpu_count, CPU_SETSIZE) - 1;
    CPU_ZERO(cpus);
    for (const char *rest = text;; rest++) {
        unsigned long first, last;
        if (!take_range(&rest, &first, &last) || (*rest && *rest != ','))
            return error_usage(error, "%s takes CPU numbers and ranges, such as 0,2-5, not '%s'",
                               what, text);
        if (last > highest) {
            error_usage(error, "%s %s names a CPU that this machine does not have", what, text);
            return error_hint(error, "its CPUs are 0 to %zu", highest);
        }
        for (unsigned long cpu = first; cpu <= last; cpu++)
            CPU_SET(cpu, cpus);
        if (!*rest)
            return true;
    }
}

bool value_parse_boolean(const char *what, const char *text, bool *value, struct error *error)
{
    static const char *const pairs[] = {"false", "true", "off", "on", "no", "yes", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (strcasecmp(text, pairs[i]) == 0) {
            *value = i % 2;
            return true;
        }
    }
    return error_usage(error, "%s takes true or false, not '%s'", what, text);
}
