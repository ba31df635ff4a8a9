#include "collector/code/packed_store.h"

#include <stdlib.h>
#include <zstd.h>

#include "common/alloc.h"

enum {
    /* Small, since one string that stays keeps its whole block. */
    BLOCK_SIZE = 32 << 10,
    COMPRESSION_LEVEL = -1,
};

struct packed_block {
    struct buffer bytes;
    size_t unpacked_size; /* 0 unless the bytes are compressed */
    size_t strings;
};

static void block_destroy(struct packed_block *block)
{
    buffer_deinit(&block->bytes);
    free(block);
}

void packed_store_deinit(struct packed_store *store)
{
    if (store->filling)
        block_destroy(store->filling);
    buffer_deinit(&store->unpacked);
    ZSTD_freeCCtx(store->compressor);
    *store = (struct packed_store){0};
}

/* What does not shrink stays as it is. Else the next block takes over its memory. */
static void pack(struct packed_store *store, struct packed_block *block, struct packed_block *next)
{
    if (!store->compressor && !(store->compressor = ZSTD_createCCtx()))
        return;
    size_t room = block->bytes.size;
    store->unpacked_block = NULL;
    store->unpacked.size = 0;
    size_t size = ZSTD_compressCCtx(store->compressor, buffer_extend(&store->unpacked, room), room,
                                    block->bytes.data, room, COMPRESSION_LEVEL);
    if (ZSTD_isError(size))
        return;
    next->bytes = block->bytes;
    next->bytes.size = 0;
    block->bytes = (struct buffer){0};
    block->unpacked_size = room;
    buffer_append(&block->bytes, store->unpacked.data, size);
}

struct packed_bytes packed_store_add(struct packed_store *store, const void *bytes, uint32_t size)
{
    struct packed_block *last = store->filling;
    if (last && last->strings == 0)
        last->bytes.size = 0;
    if (!last || last->bytes.size >= BLOCK_SIZE) {
        store->filling = NEW(struct packed_block);
        if (last)
            pack(store, last, store->filling);
    }
    struct packed_block *block = store->filling;
    struct packed_bytes packed = {block, block->bytes.size, size};
    buffer_append(&block->bytes, bytes, size);
    block->strings++;
    return packed;
}

void packed_store_release(struct packed_store *store, struct packed_bytes packed)
{
    if (--packed.block->strings > 0 || packed.block == store->filling)
        return;
    if (store->unpacked_block == packed.block)
        store->unpacked_block = NULL;
    block_destroy(packed.block);
}

static bool unpack(struct packed_store *store, const struct packed_block *block)
{
    if (store->unpacked_block == block)
        return true;
    store->unpacked.size = 0;
    size_t size = ZSTD_decompress(buffer_extend(&store->unpacked, block->unpacked_size),
                                  block->unpacked_size, block->bytes.data, block->bytes.size);
    store->unpacked_block = size == block->unpacked_size ? block : NULL;
    return store->unpacked_block;
}

struct cursor packed_store_read(struct packed_store *store, struct packed_bytes packed)
{
    const struct packed_block *block = packed.block;
    if (packed.size == 0 || (block->unpacked_size && !unpack(store, block)))
        return cursor_over(NULL, 0);
    const struct buffer *bytes = block->unpacked_size ? &store->unpacked : &block->bytes;
    return cursor_over(bytes->data + packed.offset, packed.size);
}
