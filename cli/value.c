#include "cli/value.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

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
