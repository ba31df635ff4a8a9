/* The files of a result and the framing of a segment. Internal to result/. */
#pragma once

#include <stdint.h>

#include "common/buffer.h"
#include "common/error.h"
#include "result/limits.h"

#define FORMAT_FILE "format"
#define FORMAT_PREFIX "prof-result "
#define FORMAT_VERSION 1
#define PART_PREFIX "part-"
#define SEGMENT_SUFFIX ".seg"

/* Chunks that are not tables. */
#define TAG_HEAD "HEAD" /* first: the anchor, the segment's number and its start */
#define TAG_TICK "TICK" /* ends a flush: the time */
#define TAG_NEXT "NEXT" /* a TICK that ends the segment, with another to follow */
#define TAG_DONE "DONE" /* a TICK that ends the part */

enum {
    CHUNK_OPTIONAL = 1,
    /* Part of one zstd frame that runs through the segment: such chunks are read in order. */
    CHUNK_STREAMED = 2,
    MAX_FORMAT_SIZE = 256,
};

struct chunk_header {
    char tag[4];
    uint32_t flags;
    uint32_t stored_size;
    uint32_t raw_size;
    /* Of the fields above and the stored bytes, continued from the chunk before. */
    uint32_t crc;
};
_Static_assert(sizeof(struct chunk_header) == 20, "the header is stored as it is");

/* A chunk that was found in a file. */
struct chunk {
    struct chunk_header header;
    uint32_t previous_crc;
    uint64_t file_offset; /* of the header */
};

struct chunk_codec;
struct chunk_codec *chunk_codec_create(void);
void chunk_codec_destroy(struct chunk_codec *codec);
/* Before the first streamed chunk of a segment. */
void chunk_codec_restart_stream(struct chunk_codec *codec);

/* `crc` is that of the segment's previous chunk, or 0, and is updated. */
void chunk_encode(struct chunk_codec *codec, const char *tag, uint32_t flags,
                  const struct buffer *payload, uint32_t *crc, struct buffer *out);
/* Reads and checks a chunk, and replaces the contents of `payload`. */
bool chunk_decode(struct chunk_codec *codec, int fd, const struct chunk *chunk,
                  struct buffer *payload, struct error *error);

bool chunk_has_possible_sizes(const struct chunk_header *header);
bool chunk_has_tag(const struct chunk *chunk, const char *tag);

char *segment_path(const char *part_dir, uint64_t number);
