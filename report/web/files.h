/* The HTML, CSS, JavaScript and SVG files that web.mk builds into the program. */
#pragma once

#include <stddef.h>

struct web_file {
    const char *name; /* its path below report/, such as "web/style.css" */
    const char *text; /* NUL-terminated */
    size_t size;
};

/* Sorted by name; ends with a row of zeroes. */
extern const struct web_file web_files[];

/* NULL if there is none. */
const struct web_file *web_file_named(const char *name);
const char *web_file_content_type(const struct web_file *file);
