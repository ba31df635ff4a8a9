#include "common/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define FORMAT_INTO(text, format)                                                                  \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        vsnprintf(text, sizeof(text), format, arguments);                                          \
        va_end(arguments);                                                                         \
    } while (0)

static void append_cause(struct error *error, const char *cause)
{
    size_t used = strlen(error->message);
    snprintf(error->message + used, sizeof(error->message) - used, ": %s", cause);
}

bool error_set(struct error *error, const char *format, ...)
{
    *error = (struct error){0};
    FORMAT_INTO(error->message, format);
    return false;
}

bool error_usage(struct error *error, const char *format, ...)
{
    *error = (struct error){.is_usage = true};
    FORMAT_INTO(error->message, format);
    return false;
}

bool error_system(struct error *error, const char *format, ...)
{
    *error = (struct error){.system_code = errno};
    FORMAT_INTO(error->message, format);
    append_cause(error, strerror(error->system_code));
    return false;
}

bool error_prefix(struct error *error, const char *format, ...)
{
    char cause[sizeof(error->message)];
    memcpy(cause, error->message, sizeof(cause));
    FORMAT_INTO(error->message, format);
    append_cause(error, cause);
    return false;
}

bool error_hint(struct error *error, const char *format, ...)
{
    FORMAT_INTO(error->hint, format);
    return false;
}
