#include "report/sink.h"

#include <errno.h>
#include <string.h>

#include "common/file.h"

enum {
    FLUSH_SIZE = 64 << 10
};

void sink_deinit(struct sink *sink)
{
    buffer_deinit(&sink->pending);
}

bool sink_flush(struct sink *sink)
{
    if (sink->fd != SINK_MEMORY) {
        if (!sink->failure && !file_write_all(sink->fd, sink->pending.data, sink->pending.size))
            sink->failure = errno;
        sink->pending.size = 0;
    }
    return !sink->failure;
}

void sink_write(struct sink *sink, const void *bytes, size_t size)
{
    buffer_append(&sink->pending, bytes, size);
    if (sink->pending.size >= FLUSH_SIZE)
        sink_flush(sink);
}

void sink_text(struct sink *sink, const char *text)
{
    sink_write(sink, text, strlen(text));
}

void sink_repeat(struct sink *sink, char character, size_t count)
{
    memset(buffer_extend(&sink->pending, count), character, count);
}
