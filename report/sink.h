/* Buffered output. The first failure is kept and ends the writing, so it is checked once. */
#pragma once

#include <stdbool.h>

#include "common/buffer.h"

enum {
    SINK_MEMORY = -1 /* as `fd`: everything stays in `pending` */
};

struct sink {
    int fd;
    int failure; /* an errno, or 0 */
    struct buffer pending;
};

void sink_deinit(struct sink *sink);

void sink_write(struct sink *sink, const void *bytes, size_t size);
void sink_text(struct sink *sink, const char *text);
void sink_repeat(struct sink *sink, char character, size_t count);
/* Whether everything so far was written. */
bool sink_flush(struct sink *sink);
