#pragma once

#include <stdbool.h>
#include <string.h>

#include "common/buffer.h"

static inline bool text_equals(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && text_equals(text + length - suffix_length, suffix);
}

/* What follows the last slash. */
static inline const char *path_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/*
 * Appends any bytes as printable UTF-8 that is legal in XML and harmless on a terminal. The JVM's
 * modified UTF-8 is converted. Control characters and noncharacters become `\uXXXX`, and stray
 * bytes `\xXX`, so that names which differ stay different. Its own output passes unchanged.
 */
void text_append_printable(struct buffer *out, const char *bytes, size_t size);
/* The same for a C string; the caller owns the result. */
char *text_printable(const char *text);
