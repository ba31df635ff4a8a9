/* Measures and cuts valid UTF-8 by the columns that it takes on a terminal, in any locale. */
#pragma once

#include "common/buffer.h"

size_t text_width(const char *text);
/* The size in bytes of the longest start of `text` that is at most `width` wide. */
size_t text_fitting_size(const char *text, size_t width);
/* Appends the name, with "..." in place of what does not fit and matters least. */
void text_append_shortened(struct buffer *out, const char *name, size_t width);
