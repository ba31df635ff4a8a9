/* Finds the parts, segments and chunks of a result on disk. Internal to result/. */
#pragma once

#include "common/array.h"
#include "result/chunk.h"
#include "result/files.h"

struct segment_layout {
    const struct result_files *files;
    char *path;
    uint64_t number;
    uint64_t start_us;
    uint64_t end_us;
    uint64_t size;
    ARRAY(struct chunk) chunks; /* from HEAD to the end of the last whole flush */
};

struct part_layout {
    uint64_t anchor_unix_ns;
    bool closed;
    ARRAY(struct segment_layout) segments; /* at least one */
};

struct result_layout {
    struct result_files files;
    ARRAY(struct part_layout) parts; /* at least one */
    size_t missing_part_count; /* those with no data, and of ranks that joined and have none */
};

/* `dir` may be an archive. The layout must not move. Deinitialise it whether this fails or not. */
bool result_layout_init(struct result_layout *layout, const char *dir, struct chunk_codec *codec,
                        struct error *error);
void result_layout_deinit(struct result_layout *layout);

int segment_open(const struct segment_layout *segment, struct error *error);
/* Says where the failure in `error` lies, and that the result is damaged. Returns false. */
bool segment_damaged(const struct segment_layout *segment, uint64_t file_offset,
                     struct error *error);
