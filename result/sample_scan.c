/* Streams the samples of an opened result. */
#include "result/later_names.h"
#include "result/segment_tables.h"

struct scan {
    const struct result *result;
    uint64_t start_us; /* of the part */
    sample_visitor *visit;
    void *context;
};

static size_t keep_samples_from(struct sample_row *samples, size_t count, uint64_t start_us)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (sample_cut_to_time(&samples[i], start_us, UINT64_MAX))
            samples[kept++] = samples[i];
    return kept;
}

static void visit_block(void *context, void *samples, size_t count)
{
    const struct scan *scan = context;
    later_names_mend_flags(scan->result, samples, count);
    if (scan->start_us)
        count = keep_samples_from(samples, count, scan->start_us);
    scan->visit(scan->context, samples, count);
}

/* Those of a first segment mostly do, and looking each sample's up would miss the cache. */
static bool keeps_stack_ids(const struct loaded_segment *segment)
{
    for (size_t id = 0; id < segment->ids[TABLE_STACKS].count; id++)
        if (segment->ids[TABLE_STACKS].items[id] != id)
            return false;
    return true;
}

static bool scan_segment(struct scan *scan, const struct loaded_segment *segment,
                         struct error *error)
{
    struct result_storage *storage = scan->result->storage;
    AUTO_CLOSE int fd = segment_open(segment->layout, error);
    if (fd < 0)
        return false;
    scan->start_us = scan->result->parts.items[segment->part].start_us;
    struct translation translation = segment_translation(segment);
    if (keeps_stack_ids(segment))
        translation.ids[TABLE_STACKS] = NULL;
    array_for_each(chunk, &segment->layout->chunks) {
        if (table_of_chunk(chunk) != TABLE_SAMPLES)
            continue;
        bool is_read = chunk_decode(storage->codec, fd, chunk, &storage->payload, error);
        struct cursor in = cursor_over(storage->payload.data, storage->payload.size);
        if (!is_read || !columns_decode(&table_schemas[TABLE_SAMPLES], &in, 0, &translation,
                                        visit_block, scan, error))
            return segment_damaged(segment->layout, chunk->file_offset, error);
    }
    return true;
}

bool result_scan_samples(const struct result *result, sample_visitor *visit, void *context,
                         struct error *error)
{
    struct scan scan = {result, .visit = visit, .context = context};
    array_for_each(segment, &result->storage->segments)
        if (!scan_segment(&scan, segment, error))
            return false;
    return true;
}
