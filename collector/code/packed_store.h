/* Keeps many strings of bytes that are seldom read, compressed together. All zeroes is empty. */
#pragma once

#include "common/array.h"
#include "common/buffer.h"
#include "common/cursor.h"

struct packed_bytes {
    struct packed_block *block;
    uint32_t offset;
    uint32_t size;
};

struct packed_store {
    ARRAY(struct packed_block *) fresh; /* not packed yet; the last is being filled */
    const struct packed_block *unpacked_block;
    struct buffer unpacked;
    struct ZSTD_CCtx_s *compressor;
};

/* All its strings must have been released. */
void packed_store_deinit(struct packed_store *store);

struct packed_bytes packed_store_add(struct packed_store *store, const void *bytes, uint32_t size);
void packed_store_release(struct packed_store *store, struct packed_bytes packed);
/* Lasts until the next call on the store. */
struct cursor packed_store_read(struct packed_store *store, struct packed_bytes packed);
