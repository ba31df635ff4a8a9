/* The sections of perf.data that describe the machine, the events and the files. */
#include <stdio.h>

#include "collector/perf_data/perf_file.h"
#include "common/hash.h"

enum feature {
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOST = 3,
    FEATURE_KERNEL_RELEASE = 4,
    FEATURE_ARCHITECTURE = 6,
    FEATURE_CPU_MODEL = 8,
    FEATURE_COMMAND = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_CLOCK = 29,
};

enum {
    BUILD_ID_FIELD_SIZE = 24,
    MISC_HAS_BUILD_ID_SIZE = 1 << 15,
};

void build_id_to_text(char text[BUILD_ID_TEXT_SIZE], const uint8_t *bytes, size_t size)
{
    text[0] = '\0';
    for (size_t i = 0; bytes && i < MIN(size, (size_t)BUILD_ID_SIZE); i++)
        snprintf(text + 2 * i, 3, "%02x", bytes[i]);
}

const char *perf_file_build_id(const struct perf_file *file, const char *path)
{
    return map_get(&file->build_ids, hash_bytes(path, strlen(path))) ?: "";
}

void perf_file_read_build_id(struct perf_file *file, uint16_t misc, struct cursor body)
{
    cursor_bytes(&body, 4); /* the pid of a guest machine */
    const uint8_t *id = cursor_bytes(&body, BUILD_ID_FIELD_SIZE);
    const char *path = cursor_string(&body);
    if (!id || body.failed)
        return;
    char text[BUILD_ID_TEXT_SIZE];
    build_id_to_text(text, id, misc & MISC_HAS_BUILD_ID_SIZE ? id[BUILD_ID_SIZE] : BUILD_ID_SIZE);
    free(map_put(&file->build_ids, hash_bytes(path, strlen(path)), string_copy(text)));
}

static void read_build_ids(struct perf_file *file, struct cursor in)
{
    for (struct perf_event_header header; cursor_copy(&in, &header, sizeof(header));)
        perf_file_read_build_id(file, header.misc, cursor_slice(&in, header.size - sizeof(header)));
}

static const char *read_text(struct cursor *in)
{
    struct cursor padded = cursor_slice(in, cursor_u32(in));
    return cursor_string(&padded);
}

static void read_event_names(struct perf_file *file, struct cursor in)
{
    uint32_t count = cursor_u32(&in), attributes_size = cursor_u32(&in);
    for (size_t i = 0; i < MIN(count, file->events.count) && !in.failed; i++) {
        struct perf_file_event *event = file->events.items[i];
        cursor_bytes(&in, attributes_size);
        size_t id_count = cursor_u32(&in);
        snprintf(event->name, sizeof(event->name), "%s", read_text(&in));
        cursor_bytes(&in, id_count * sizeof(uint64_t));
    }
}

void perf_file_read_feature(struct perf_file *file, uint64_t feature, struct cursor in)
{
    switch (feature) {
    case FEATURE_BUILD_IDS:
        read_build_ids(file, in);
        break;
    case FEATURE_HOST:
        file->host = read_text(&in);
        break;
    case FEATURE_KERNEL_RELEASE:
        file->kernel_release = read_text(&in);
        break;
    case FEATURE_ARCHITECTURE:
        file->architecture = read_text(&in);
        break;
    case FEATURE_CPU_MODEL:
        file->cpu_model = read_text(&in);
        break;
    case FEATURE_COMMAND:
        for (uint32_t left = cursor_u32(&in); left && !in.failed; left--)
            buffer_printf(&file->command, "%s%s", read_text(&in), left > 1 ? " " : "");
        break;
    case FEATURE_EVENT_NAMES:
        read_event_names(file, in);
        break;
    case FEATURE_CLOCK: {
        cursor_u64(&in); /* a version, and the clock's id */
        uint64_t unix_ns = cursor_u64(&in);
        file->unix_minus_perf_ns = unix_ns - cursor_u64(&in);
        break;
    }
    default:
        break;
    }
}
