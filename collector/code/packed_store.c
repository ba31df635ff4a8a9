#include "collector/code/packed_store.h"

#include <stdlib.h>
#include <zstd.h>

#include "common/alloc.h"

enum {
    /* Small, since one string that stays keeps its whole block. */
    BLOCK_SIZE = 32 << 10,
    /* The compressor takes twice as long over a block when it has not run lately. */
    BLOCKS_AT_ONCE = 16,
    COMPRESSION_LEVEL = -5,
};

struct packed_block {
    struct buffer bytes;
    size_t unpacked_size; /* 0 unless the bytes are compressed */
    size_t strings;
    bool is_fresh;
};

static void block_destroy(struct packed_block *block)
{
    buffer_deinit(&block->bytes);
    free(block);
}

void packed_store_deinit(struct packed_store *store)
{
    array_for_each(block, &store->fresh)
        block_destroy(*block);
    array_deinit(&store->fresh);
    buffer_deinit(&store->unpacked);
    ZSTD_freeCCtx(store->compressor);
    *store = (struct packed_store){0};
}

/* What does not shrink stays as it is. */
static void pack(struct packed_store *store, struct packed_block *block)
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
    buffer_deinit(&block->bytes);
    block->unpacked_size = room;
    buffer_append(&block->bytes, store->unpacked.data, size);
}

static void pack_fresh_blocks(struct packed_store *store)
{
    array_for_each(block, &store->fresh) {
        (*block)->is_fresh = false;
        if ((*block)->strings)
            pack(store, *block);
        else
            block_destroy(*block);
    }
    store->fresh.count = 0;
}

static struct packed_block *block_with_room(struct packed_store *store, size_t size)
{
    struct packed_block *block =
        store->fresh.count ? store->fresh.items[store->fresh.count - 1] : NULL;
    if (block && block->strings == 0)
        block->bytes.size = 0;
    if (block && block->bytes.size + size <= BLOCK_SIZE)
        return block;
    if (store->fresh.count == BLOCKS_AT_ONCE)
        pack_fresh_blocks(store);
    block = NEW(struct packed_block);
    block->is_fresh = true;
    buffer_extend(&block->bytes, BLOCK_SIZE);
    block->bytes.size = 0;
    array_push(&store->fresh, block);
    return block;
}

struct packed_bytes packed_store_add(struct packed_store *store, const void *bytes, uint32_t size)
{
    struct packed_block *block = block_with_room(store, size);
    struct packed_bytes packed = {block, block->bytes.size, size};
    buffer_append(&block->bytes, bytes, size);
    block->strings++;
    return packed;
}

void packed_store_release(struct packed_store *store, struct packed_bytes packed)
{
    if (--packed.block->strings > 0 || packed.block->is_fresh)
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
