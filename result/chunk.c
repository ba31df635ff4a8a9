#include "result/chunk.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "common/alloc.h"

enum {
    /* Higher levels search harder for repeats, which only strings have many of. */
    COMPRESSION_LEVEL = 1,
    STREAM_COMPRESSION_LEVEL = 3,
    STREAM_WINDOW_LOG = 19,
    MAX_STREAM_WINDOW_LOG = 23,
    /* Zeroes: the header of a block that is not compressed, not the last, and has no bytes. */
    EMPTY_BLOCK_SIZE = 3,
};

struct chunk_codec {
    ZSTD_CCtx *compressor, *stream_compressor;
    ZSTD_DCtx *decompressor, *stream_decompressor;
    struct buffer stored;
};

struct chunk_codec *chunk_codec_create(void)
{
    return NEW(struct chunk_codec);
}

void chunk_codec_destroy(struct chunk_codec *codec)
{
    ZSTD_freeCCtx(codec->compressor);
    ZSTD_freeDCtx(codec->decompressor);
    ZSTD_freeCCtx(codec->stream_compressor);
    ZSTD_freeDCtx(codec->stream_decompressor);
    buffer_deinit(&codec->stored);
    free(codec);
}

void chunk_codec_restart_stream(struct chunk_codec *codec)
{
    if (codec->stream_compressor)
        ZSTD_CCtx_reset(codec->stream_compressor, ZSTD_reset_session_only);
    if (codec->stream_decompressor)
        ZSTD_DCtx_reset(codec->stream_decompressor, ZSTD_reset_session_only);
}

static uint32_t checksum(uint32_t previous, const struct chunk_header *header, const void *stored)
{
    uint32_t crc = crc32(previous, (const Bytef *)header, offsetof(struct chunk_header, crc));
    return header->stored_size ? crc32(crc, stored, header->stored_size) : crc;
}

/* What is missing for a reader to accept that it expands so much. */
static size_t padding_size(size_t raw_size, size_t stored_size)
{
    size_t least = (raw_size + MAX_CHUNK_EXPANSION - 1) / MAX_CHUNK_EXPANSION;
    return least - MIN(least, sizeof(struct chunk_header) + stored_size);
}

static bool compress_whole(struct chunk_codec *codec, const struct buffer *payload)
{
    struct buffer *stored = &codec->stored;
    if (!codec->compressor && !(codec->compressor = ZSTD_createCCtx()))
        return false;
    size_t size = ZSTD_compressCCtx(codec->compressor, buffer_extend(stored, payload->size),
                                    payload->size, payload->data, payload->size, COMPRESSION_LEVEL);
    if (ZSTD_isError(size) || size >= payload->size)
        return false;
    stored->size = size;
    uint32_t padding = padding_size(payload->size, size);
    if (padding) {
        buffer_append(stored, (uint32_t[]){ZSTD_MAGIC_SKIPPABLE_START, padding}, 8);
        memset(buffer_extend(stored, padding), 0, padding);
    }
    return true;
}

/* It fails only for want of memory, before the stream has begun. */
static bool compress_streamed(struct chunk_codec *codec, const struct buffer *payload)
{
    ZSTD_CCtx **stream = &codec->stream_compressor;
    if (!*stream) {
        if (!(*stream = ZSTD_createCCtx()))
            return false;
        ZSTD_CCtx_setParameter(*stream, ZSTD_c_compressionLevel, STREAM_COMPRESSION_LEVEL);
        ZSTD_CCtx_setParameter(*stream, ZSTD_c_windowLog, STREAM_WINDOW_LOG);
    }
    size_t room = ZSTD_compressBound(payload->size);
    ZSTD_inBuffer in = {payload->data, payload->size, 0};
    ZSTD_outBuffer out = {buffer_extend(&codec->stored, room), room, 0};
    if (ZSTD_compressStream2(*stream, &out, &in, ZSTD_e_flush) != 0)
        return false;
    codec->stored.size = out.pos;
    while (padding_size(payload->size, codec->stored.size))
        buffer_append(&codec->stored, (uint8_t[EMPTY_BLOCK_SIZE]){0}, EMPTY_BLOCK_SIZE);
    return true;
}

void chunk_encode(struct chunk_codec *codec, const char *tag, uint32_t flags,
                  const struct buffer *payload, uint32_t *crc, struct buffer *out)
{
    const struct buffer *stored = &codec->stored;
    codec->stored.size = 0;
    if (!(flags & CHUNK_STREAMED ? compress_streamed : compress_whole)(codec, payload)) {
        flags &= ~CHUNK_STREAMED;
        stored = payload;
    }
    struct chunk_header header = {
        .flags = flags, .stored_size = stored->size, .raw_size = payload->size};
    memcpy(header.tag, tag, sizeof(header.tag));
    *crc = header.crc = checksum(*crc, &header, stored->data);
    buffer_append(out, &header, sizeof(header));
    buffer_append(out, stored->data, stored->size);
}

static bool decompress_whole(struct chunk_codec *codec, struct buffer *payload)
{
    if (!codec->decompressor && !(codec->decompressor = ZSTD_createDCtx()))
        return false;
    return ZSTD_decompressDCtx(codec->decompressor, payload->data, payload->size,
                               codec->stored.data, codec->stored.size) == payload->size;
}

static bool decompress_streamed(struct chunk_codec *codec, struct buffer *payload)
{
    ZSTD_DCtx **stream = &codec->stream_decompressor;
    if (!*stream) {
        if (!(*stream = ZSTD_createDCtx()))
            return false;
        ZSTD_DCtx_setParameter(*stream, ZSTD_d_windowLogMax, MAX_STREAM_WINDOW_LOG);
    }
    /* A byte to spare shows if there is more than the header says. */
    size_t size = payload->size;
    buffer_append_byte(payload, 0);
    ZSTD_inBuffer in = {codec->stored.data, codec->stored.size, 0};
    ZSTD_outBuffer out = {payload->data, payload->size--, 0};
    return !ZSTD_isError(ZSTD_decompressStream(*stream, &out, &in)) && in.pos == in.size &&
           out.pos == size;
}

bool chunk_decode(struct chunk_codec *codec, int fd, const struct chunk *chunk,
                  struct buffer *payload, struct error *error)
{
    const struct chunk_header *header = &chunk->header;
    if (!chunk_has_possible_sizes(header))
        return error_set(error, "impossible size");

    bool is_streamed = header->flags & CHUNK_STREAMED;
    bool is_compressed = is_streamed || header->stored_size < header->raw_size;
    payload->size = codec->stored.size = 0;
    uint8_t *stored = buffer_extend(is_compressed ? &codec->stored : payload, header->stored_size);
    ssize_t got =
        pread(fd, stored, header->stored_size, (off_t)(chunk->file_offset + sizeof(*header)));
    if (got < 0)
        return error_system(error, "read");
    if (got != header->stored_size || checksum(chunk->previous_crc, header, stored) != header->crc)
        return error_set(error, "wrong checksum");
    if (!is_compressed)
        return true;
    buffer_extend(payload, header->raw_size);
    return (is_streamed ? decompress_streamed : decompress_whole)(codec, payload) ||
           error_set(error, "bad compressed data");
}

bool chunk_has_possible_sizes(const struct chunk_header *header)
{
    uint32_t most_stored = header->flags & CHUNK_STREAMED ? MAX_CHUNK_SIZE : header->raw_size;
    return header->raw_size <= MAX_CHUNK_SIZE && header->stored_size <= most_stored &&
           !padding_size(header->raw_size, header->stored_size);
}

bool chunk_has_tag(const struct chunk *chunk, const char *tag)
{
    return memcmp(chunk->header.tag, tag, sizeof(chunk->header.tag)) == 0;
}

char *segment_path(const char *part_dir, uint64_t number)
{
    return string_format("%s/%08lu" SEGMENT_SUFFIX, part_dir, number);
}
