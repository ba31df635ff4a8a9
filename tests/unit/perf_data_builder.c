#include "tests/unit/perf_data_builder.h"

#include <linux/perf_event.h>

enum {
    RECORD_ATTRIBUTES = 64,
    CODE = 0x400000,
};

#define TASK(pid) ((uint64_t)(pid) << 32 | (pid))
#define TEXT(a, b) ((uint64_t)(b) << 8 | (a))

static void add_record(struct buffer *out, uint32_t type, const void *body, size_t size)
{
    struct perf_event_header header = {type, PERF_RECORD_MISC_USER, sizeof(header) + size};
    buffer_append(out, &header, sizeof(header));
    buffer_append(out, body, size);
}

#define RECORD(out, type, ...)                                                                     \
    add_record(out, PERF_RECORD_##type, (uint64_t[]){__VA_ARGS__},                                 \
               sizeof((uint64_t[]){__VA_ARGS__}))

struct buffer small_perf_data(void)
{
    struct buffer out = {0};
    buffer_append(&out, "PERFILE2\x10\0\0\0\0\0\0\0", 16);
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(attributes),
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD |
                       PERF_SAMPLE_CALLCHAIN,
        .sample_id_all = 1,
    };
    add_record(&out, RECORD_ATTRIBUTES, &attributes, sizeof(attributes));
    RECORD(&out, COMM, TASK(7), TEXT('s', 'h'), TASK(7), 1);
    RECORD(&out, MMAP, TASK(7), CODE, 0x1000, 0, TEXT('/', '?'), TASK(7), 2);
    RECORD(&out, FORK, UINT64_C(7) << 32 | 8, UINT64_C(7) << 32 | 8, 3, TASK(8), 3);
    RECORD(&out, LOST, 0, 5, TASK(8), 4);
    for (uint64_t i = 0; i < 6; i++)
        RECORD(&out, SAMPLE, CODE + i, TASK(7 + i % 2), 1000 * (9 - i), 1000, 5,
               PERF_CONTEXT_KERNEL, UINT64_C(0xffffffff81000000), PERF_CONTEXT_USER, CODE + i,
               CODE + 0x100);
    return out;
}
