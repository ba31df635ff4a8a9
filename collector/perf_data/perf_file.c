#include "collector/perf_data/perf_file.h"

#include <zstd.h>

#include "result/import.h"

#define SIGNATURE "PERFILE2"
#define SWAPPED_SIGNATURE "2ELIFREP"

enum {
    SIGNATURE_SIZE = 8,
    PIPE_HEADER_SIZE = 16,
    SECTION_SIZE = 16,
    FEATURE_WORDS = 4,
    FEATURE_DIRECTORY = 24,
    MAX_EVENTS = 4096,
    UNPACK_STEP = 1 << 20,
    /* A copy of 64 KB of stack may differ from the one before in a few bytes. */
    MAX_ZSTD_RATIO = 4096,
};

/* The records that perf adds to the kernel's. */
enum {
    RECORD_ATTRIBUTES = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_AUXILIARY_TRACE = 71,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED_PADDED = 83,
};

static bool starts_with(struct cursor bytes, const char *signature)
{
    const uint8_t *start = cursor_bytes(&bytes, SIGNATURE_SIZE);
    return start && memcmp(start, signature, SIGNATURE_SIZE) == 0;
}

bool perf_file_is_recognised(struct cursor bytes)
{
    return starts_with(bytes, SIGNATURE) || starts_with(bytes, SWAPPED_SIGNATURE);
}

struct cursor perf_file_record_open(const uint8_t *record, struct perf_event_header *header)
{
    memcpy(header, record, sizeof(*header));
    return cursor_over(record + sizeof(*header), header->size - sizeof(*header));
}

/* Reads an offset and a size, and returns that part of the file. */
static struct cursor read_section(struct cursor *in, struct cursor file)
{
    cursor_seek(&file, cursor_u64(in));
    uint64_t size = cursor_u64(in);
    file.failed |= in->failed;
    return cursor_slice(&file, size);
}

static void add_event(struct perf_file *file, struct cursor attributes, struct cursor ids)
{
    if (file->events.count > MAX_EVENTS)
        return;
    struct perf_file_event *event = NEW(struct perf_file_event);
    cursor_copy(&attributes, &event->attributes,
                MIN(cursor_left(&attributes), sizeof(event->attributes)));
    array_push(&file->events, event);
    while (cursor_left(&ids) && import_keep(file->budget, BYTES_PER_ENTRY))
        map_put(&file->event_of_id, cursor_u64(&ids), event);
}

struct unpacker {
    ZSTD_DStream *stream;
    struct buffer *out;
    size_t packed_size; /* of the records before */
};

/* All compressed records are one stream, in which a record may span two of them. */
static bool unpack(struct unpacker *unpacker, struct cursor packed, struct error *error)
{
    if (!unpacker->stream)
        unpacker->stream = ZSTD_createDStream();
    ZSTD_inBuffer in = {packed.data, cursor_left(&packed), 0};
    for (bool is_full = true; in.pos < in.size || is_full;) {
        if (!import_check_unpacking(unpacker->packed_size + in.pos, unpacker->out->size,
                                    MAX_ZSTD_RATIO, error))
            return error_hint(error, "record without -z");
        ZSTD_outBuffer out = {buffer_extend(unpacker->out, UNPACK_STEP), UNPACK_STEP, 0};
        size_t status = ZSTD_decompressStream(unpacker->stream, &out, &in);
        unpacker->out->size -= out.size - out.pos;
        if (ZSTD_isError(status))
            return error_set(error, "its compressed records are damaged: %s",
                             ZSTD_getErrorName(status));
        is_full = out.pos == out.size;
    }
    unpacker->packed_size += in.size;
    return true;
}

static void read_own_record(struct perf_file *file, const struct perf_event_header *header,
                            struct cursor body, struct cursor *in)
{
    if (header->type == RECORD_ATTRIBUTES) {
        struct cursor start = body;
        struct cursor attributes = cursor_slice(&body, cursor_u64(&start) >> 32);
        add_event(file, attributes, body);
    } else if (header->type == RECORD_BUILD_ID) {
        perf_file_read_build_id(file, header->misc, body);
    } else if (header->type == RECORD_FEATURE) {
        uint64_t feature = cursor_u64(&body);
        perf_file_read_feature(file, feature, body);
    } else if (header->type == RECORD_TRACING_DATA) {
        cursor_bytes(in, cursor_u32(&body)); /* it follows the record, as does the next */
    } else if (header->type == RECORD_AUXILIARY_TRACE) {
        cursor_bytes(in, cursor_u64(&body));
    }
}

/* `unpacker` is NULL for the records that were unpacked. */
static bool read_records(struct perf_file *file, struct cursor in, struct unpacker *unpacker,
                         size_t file_size, struct error *error)
{
    while (cursor_left(&in)) {
        const uint8_t *start = in.data + in.offset;
        struct perf_event_header header;
        if (cursor_copy(&in, &header, sizeof(header)) && header.size < sizeof(header))
            return error_set(error, "it is damaged: a record has a size of %u", header.size);
        struct cursor body = cursor_slice(&in, header.size - sizeof(header));
        if (in.failed)
            break;
        if (!import_keep(file->budget, BYTES_PER_ENTRY))
            return import_budget_check(file->budget, error);
        if (header.type == RECORD_COMPRESSED_PADDED)
            body = cursor_slice(&body, cursor_u64(&body));
        if (header.type < RECORD_ATTRIBUTES)
            array_push(&file->records, (struct perf_file_record){start, 0, file->records.count});
        else if (header.type != RECORD_COMPRESSED && header.type != RECORD_COMPRESSED_PADDED)
            read_own_record(file, &header, body, &in);
        else if (unpacker && !unpack(unpacker, body, error))
            return false;
    }
    return !in.failed || import_cut_short(error, "a record of perf", file_size);
}

/* Reads all but the records, and says where they are. */
static bool read_sections(struct perf_file *file, struct cursor bytes, struct cursor in,
                          struct cursor *records, struct error *error)
{
    uint64_t entry_size = cursor_u64(&in), features[FEATURE_WORDS];
    struct cursor entries = read_section(&in, bytes);
    *records = read_section(&in, bytes);
    cursor_bytes(&in, SECTION_SIZE);
    if (!cursor_copy(&in, features, sizeof(features)) || entries.failed)
        return import_cut_short(error, "the header of perf.data", bytes.size);
    if (records->failed)
        return import_cut_short(error, "the records of perf.data", bytes.size);
    if (records->size == 0) {
        error_set(error, "`perf record` has not finished it: it still runs, or was killed");
        return error_hint(error, "end it with Ctrl-C or SIGINT");
    }
    if (features[0] >> FEATURE_DIRECTORY & 1) {
        error_set(error, "it is a part of what `perf record --threads` writes");
        return error_hint(error, "record without --threads");
    }

    for (size_t id_bytes = 0; cursor_left(&entries);) {
        struct cursor attributes = cursor_slice(&entries, entry_size - SECTION_SIZE);
        struct cursor ids = read_section(&entries, bytes);
        if (ids.failed || (id_bytes += ids.size) > bytes.size)
            return error_set(error, "it is damaged: its list of events is malformed");
        add_event(file, attributes, ids);
    }
    in = bytes;
    cursor_seek(&in, records->data + records->size - bytes.data);
    for (uint64_t feature = 0; feature < 8 * sizeof(features); feature++) {
        if (!(features[feature / 64] >> feature % 64 & 1))
            continue;
        struct cursor section = read_section(&in, bytes);
        if (section.failed)
            return import_cut_short(error, "the last sections of perf.data", bytes.size);
        perf_file_read_feature(file, feature, section);
    }
    return true;
}

bool perf_file_init(struct perf_file *file, struct cursor bytes, struct import_budget *budget,
                    struct error *error)
{
    *file = (struct perf_file){budget, .host = "", .kernel_release = "", .architecture = "",
                               .cpu_model = ""};
    if (starts_with(bytes, SWAPPED_SIGNATURE))
        return error_set(error, "it is the perf.data of a big-endian machine");
    struct cursor in = bytes;
    cursor_bytes(&in, SIGNATURE_SIZE);
    bool is_piped = cursor_u64(&in) == PIPE_HEADER_SIZE;
    struct cursor records = in;
    if (!is_piped && !read_sections(file, bytes, in, &records, error))
        return false;

    struct unpacker unpacker = {.out = &file->unpacked};
    bool is_read = read_records(file, records, &unpacker, bytes.size, error) &&
                   read_records(file, cursor_over(file->unpacked.data, file->unpacked.size), NULL,
                                bytes.size, error);
    ZSTD_freeDStream(unpacker.stream);
    import_budget_set_unpacked_size(budget, bytes.size + file->unpacked.size);
    if (file->events.count > MAX_EVENTS)
        return error_set(error, "it has more than %d events", MAX_EVENTS);
    return is_read &&
           (file->events.count || import_cut_short(error, "the events of perf.data", bytes.size));
}

void perf_file_deinit(struct perf_file *file)
{
    array_for_each(event, &file->events)
        free(*event);
    array_deinit(&file->events);
    array_deinit(&file->records);
    map_deinit(&file->event_of_id);
    map_deinit_values(&file->build_ids);
    buffer_deinit(&file->command);
    buffer_deinit(&file->unpacked);
}
