#include "result/layout.h"

#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/cursor.h"
#include "result/job.h"

#define DAMAGE_HINT "copy the result again from where it was made, or collect a new one"

int segment_open(const struct segment_layout *segment, struct error *error)
{
    return result_files_open(segment->files, segment->path, error);
}

bool segment_damaged(const struct segment_layout *segment, uint64_t file_offset,
                     struct error *error)
{
    error_prefix(error, "the result is damaged: %s, at byte %lu", segment->path, file_offset);
    return error_hint(error, DAMAGE_HINT);
}

static bool ends_segment(const struct chunk *chunk)
{
    return chunk_has_tag(chunk, TAG_NEXT) || chunk_has_tag(chunk, TAG_DONE);
}

/* A writer that died leaves a flush cut short, which is no damage. */
static bool find_chunks(struct segment_layout *segment, int fd, struct error *error)
{
    size_t whole_count = 0;
    struct chunk chunk = {0};
    while (pread(fd, &chunk.header, sizeof(chunk.header), (off_t)chunk.file_offset) ==
           sizeof(chunk.header)) {
        uint64_t end = chunk.file_offset + sizeof(chunk.header) + chunk.header.stored_size;
        if (!chunk_has_possible_sizes(&chunk.header)) {
            error_set(error,
                      "a chunk of %u bytes cannot unpack to %u: the limits are %d times and %d MB",
                      chunk.header.stored_size, chunk.header.raw_size, MAX_CHUNK_EXPANSION,
                      MAX_CHUNK_SIZE >> 20);
            return segment_damaged(segment, chunk.file_offset, error);
        }
        if (chunk_has_tag(&chunk, TAG_HEAD) != (chunk.file_offset == 0)) {
            error_set(error, "not the start of a chunk");
            return segment_damaged(segment, chunk.file_offset, error);
        }
        if (end > segment->size)
            break;
        array_push(&segment->chunks, chunk);
        if (ends_segment(&chunk) && end < segment->size) {
            error_set(error, "data after the end");
            return segment_damaged(segment, end, error);
        }
        if (ends_segment(&chunk) || chunk_has_tag(&chunk, TAG_TICK))
            whole_count = segment->chunks.count;
        chunk.previous_crc = chunk.header.crc;
        chunk.file_offset = end;
    }
    segment->chunks.count = whole_count;
    return true;
}

static bool read_numbers(const struct segment_layout *segment, int fd, const struct chunk *chunk,
                         struct chunk_codec *codec, uint64_t *const *numbers, struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer payload = {0};
    if (!chunk_decode(codec, fd, chunk, &payload, error))
        return segment_damaged(segment, chunk->file_offset, error);
    struct cursor in = cursor_over(payload.data, payload.size);
    for (; *numbers; numbers++)
        **numbers = cursor_varint(&in);
    if (in.failed) {
        error_set(error, "the chunk is too short");
        return segment_damaged(segment, chunk->file_offset, error);
    }
    return true;
}

static const struct chunk *last_chunk(const struct segment_layout *segment)
{
    return &segment->chunks.items[segment->chunks.count - 1];
}

static bool segment_init(struct segment_layout *segment, uint64_t *anchor_unix_ns,
                         struct chunk_codec *codec, struct error *error)
{
    AUTO_CLOSE int fd = segment_open(segment, error);
    if (fd < 0)
        return false;
    struct stat status;
    if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode)) {
        error_set(error, "not a regular file");
        return segment_damaged(segment, 0, error);
    }
    segment->size = status.st_size;
    if (!find_chunks(segment, fd, error))
        return false;
    if (segment->chunks.count == 0)
        return true;
    uint64_t *head[] = {anchor_unix_ns, &segment->number, &segment->start_us, NULL};
    uint64_t *tail[] = {&segment->end_us, NULL};
    return read_numbers(segment, fd, segment->chunks.items, codec, head, error) &&
           read_numbers(segment, fd, last_chunk(segment), codec, tail, error);
}

static void segment_deinit(struct segment_layout *segment)
{
    free(segment->path);
    array_deinit(&segment->chunks);
}

static bool part_init(struct part_layout *part, const struct result_files *files, const char *dir,
                      struct chunk_codec *codec, struct error *error)
{
    CLEANUP(path_list_deinit) struct path_list list;
    if (!result_files_list(files, &list, dir, "", SEGMENT_SUFFIX, error))
        return false;
    for (size_t i = 0; i < list.paths.count; i++) {
        array_push(&part->segments,
                   (struct segment_layout){.files = files, .path = TAKE(list.paths.items[i])});
        struct segment_layout *segment = &part->segments.items[i];
        uint64_t anchor_unix_ns = 0;
        if (!segment_init(segment, &anchor_unix_ns, codec, error))
            return false;
        bool is_last = i + 1 == list.paths.count;
        if (segment->chunks.count == 0 && is_last) {
            segment_deinit(segment);
            part->segments.count--;
            break;
        }
        if (!is_last && !(segment->chunks.count && chunk_has_tag(last_chunk(segment), TAG_NEXT))) {
            error_set(error, "the file is cut short");
            return segment_damaged(segment, segment->size, error);
        }
        if (i > 0 &&
            (segment->number != segment[-1].number + 1 || anchor_unix_ns != part->anchor_unix_ns)) {
            error_set(error, "the segment before it is missing");
            return segment_damaged(segment, 0, error);
        }
        part->anchor_unix_ns = anchor_unix_ns;
        part->closed = chunk_has_tag(last_chunk(segment), TAG_DONE);
    }
    return true;
}

bool result_layout_init(struct result_layout *layout, const char *dir, struct chunk_codec *codec,
                        struct error *error)
{
    *layout = (struct result_layout){0};
    CLEANUP(path_list_deinit) struct path_list list = {0};
    if (!result_files_init(&layout->files, dir, error) ||
        !result_files_list(&layout->files, &list, dir, PART_PREFIX, "", error))
        return false;
    array_for_each(path, &list.paths) {
        array_push(&layout->parts, (struct part_layout){0});
        struct part_layout *part = &layout->parts.items[layout->parts.count - 1];
        if (!part_init(part, &layout->files, *path, codec, error))
            return false;
        /* A rank that is starting, or died then, must not keep the others from being read. */
        if (part->segments.count == 0) {
            array_deinit(&part->segments);
            layout->parts.count--;
        }
    }
    layout->missing_part_count =
        MAX(list.paths.count, result_job_joined_count(dir)) - layout->parts.count;
    if (layout->parts.count > 0)
        return true;
    if (list.paths.count)
        error_set(error,
                  "the result is damaged: %s holds no data: its segments are missing or cut short",
                  list.paths.items[0]);
    else
        error_set(error, "the result is damaged: %s has no " PART_PREFIX "* folder", dir);
    return error_hint(error, DAMAGE_HINT);
}

void result_layout_deinit(struct result_layout *layout)
{
    array_for_each(part, &layout->parts) {
        array_for_each(segment, &part->segments)
            segment_deinit(segment);
        array_deinit(&part->segments);
    }
    array_deinit(&layout->parts);
    result_files_deinit(&layout->files);
}
