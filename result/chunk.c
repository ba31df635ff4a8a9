#include "result/chunk.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "common/alloc.h"

enum {
    COMPRESSION_LEVEL = 3
};

struct chunk_codec {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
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
    buffer_deinit(&codec->stored);
    free(codec);
}

static uint32_t checksum(uint32_t previous, const struct chunk_header *header, const void *stored)
{
    uint32_t crc = crc32(previous, (const Bytef *)header, offsetof(struct chunk_header, crc));
    return crc32(crc, stored, header->stored_size);
}

void chunk_encode(struct chunk_codec *codec, const char *tag, uint32_t flags,
                  const struct buffer *payload, uint32_t *crc, struct buffer *out)
{
    if (!codec->compressor)
        codec->compressor = ZSTD_createCCtx();
    codec->stored.size = 0;
    uint8_t *stored = buffer_extend(&codec->stored, payload->size);
    size_t size = codec->compressor
                      ? ZSTD_compressCCtx(codec->compressor, stored, payload->size, payload->data,
                                          payload->size, COMPRESSION_LEVEL)
                      : payload->size;
    /* Equal sizes mean that the payload is stored as it is. */
    if (ZSTD_isError(size) || size >= payload->size) {
        size = payload->size;
        stored = size ? payload->data : stored;
    }
    struct chunk_header header = {.flags = flags, .stored_size = size, .raw_size = payload->size};
    memcpy(header.tag, tag, sizeof(header.tag));
    *crc = header.crc = checksum(*crc, &header, stored);
    buffer_append(out, &header, sizeof(header));
    buffer_append(out, stored, size);
}

bool chunk_decode(struct chunk_codec *codec, int fd, const struct chunk *chunk,
                  struct buffer *payload, struct error *error)
{
    const struct chunk_header *header = &chunk->header;
    if (header->raw_size > MAX_CHUNK_SIZE || header->stored_size > header->raw_size)
        return error_set(error, "impossible size");

    bool compressed = header->stored_size < header->raw_size;
    payload->size = codec->stored.size = 0;
    uint8_t *stored = buffer_extend(compressed ? &codec->stored : payload, header->stored_size);
    ssize_t got =
        pread(fd, stored, header->stored_size, (off_t)(chunk->file_offset + sizeof(*header)));
    if (got < 0)
        return error_system(error, "read");
    if (got != header->stored_size || checksum(chunk->previous_crc, header, stored) != header->crc)
        return error_set(error, "wrong checksum");
    if (!compressed)
        return true;

    if (!codec->decompressor && !(codec->decompressor = ZSTD_createDCtx()))
        return error_set(error, "out of memory");
    size_t size = ZSTD_decompressDCtx(codec->decompressor, buffer_extend(payload, header->raw_size),
                                      header->raw_size, stored, header->stored_size);
    return size == header->raw_size || error_set(error, "bad compressed data");
}

bool chunk_has_tag(const struct chunk *chunk, const char *tag)
{
    return memcmp(chunk->header.tag, tag, sizeof(chunk->header.tag)) == 0;
}

char *segment_path(const char *part_dir, uint64_t number)
{
    return string_format("%s/%08lu" SEGMENT_SUFFIX, part_dir, number);
}
