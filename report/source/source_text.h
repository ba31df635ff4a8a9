/* A source file as printable lines, and which of them are worth showing. */
#pragma once

#include <stdbool.h>

#include "common/array.h"
#include "common/buffer.h"

struct source_text {
    ARRAY(struct text_line {
        char *text;
        bool is_shown;
    }) lines;
};

struct source_text source_text_split(const struct buffer *bytes);
void source_text_deinit(struct source_text *text);

static inline bool source_text_has(const struct source_text *text, uint32_t number)
{
    return number >= 1 && number <= text->lines.count;
}

/* Shows the function that has these two lines, if its layout tells where it starts and ends. */
void source_text_show_function(struct source_text *text, const char *name, uint32_t first,
                               uint32_t last);
/* Shows a few lines around this one, unless it is shown as a part of its function. */
void source_text_show_around(struct source_text *text, uint32_t number);
