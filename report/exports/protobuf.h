/* Writes protocol buffers. */
#pragma once

#include "report/sink.h"

/* 0 is the default, and is left out. */
void protobuf_number(struct buffer *out, unsigned field, uint64_t value);
void protobuf_bytes(struct buffer *out, unsigned field, const void *bytes, size_t size);
/* Also for a packed list. Leaves `message` empty. */
void protobuf_message(struct buffer *out, unsigned field, struct buffer *message);

void protobuf_write_gzipped(struct sink *sink, const struct buffer *bytes);
