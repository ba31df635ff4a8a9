#include "report/exports/protobuf.h"

#define ZLIB_CONST
#include <errno.h>
#include <zlib.h>

#include "common/cleanup.h"
#include "report/pprof_fields.h"

void protobuf_number(struct buffer *out, unsigned field, uint64_t value)
{
    if (!value)
        return;
    buffer_append_varint(out, field << 3 | WIRE_VARINT);
    buffer_append_varint(out, value);
}

void protobuf_bytes(struct buffer *out, unsigned field, const void *bytes, size_t size)
{
    buffer_append_varint(out, field << 3 | WIRE_BYTES);
    buffer_append_varint(out, size);
    buffer_append(out, bytes, size);
}

void protobuf_message(struct buffer *out, unsigned field, struct buffer *message)
{
    protobuf_bytes(out, field, message->data, message->size);
    buffer_deinit(message);
}

void protobuf_write_gzipped(struct sink *sink, const struct buffer *bytes)
{
    enum {
        GZIP_WINDOW = 16 + MAX_WBITS,
        MEMORY_LEVEL = 8,
        STEP = 1 << 16
    };
    CLEANUP(deflateEnd) z_stream stream = {0};
    int status = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                              Z_DEFAULT_STRATEGY);
    while (status == Z_OK) {
        uint8_t packed[STEP];
        size_t left = bytes->size - stream.total_in;
        stream.next_in = bytes->data + stream.total_in;
        stream.avail_in = MIN(left, (size_t)STEP);
        stream.next_out = packed;
        stream.avail_out = sizeof(packed);
        status = deflate(&stream, left > STEP ? Z_NO_FLUSH : Z_FINISH);
        sink_write(sink, packed, sizeof(packed) - stream.avail_out);
    }
    if (status != Z_STREAM_END)
        sink->failure = ENOMEM;
}
