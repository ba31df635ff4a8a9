/* One chunk of a JFR recording: a header, then events, among them the metadata and the constants.
 */
#pragma once

#include "common/error.h"
#include "report/imports/jfr_value.h"

#define JFR_SIGNATURE "FLR"

struct jfr_header {
    struct cursor bytes; /* of the whole chunk */
    uint64_t metadata_offset;
    uint64_t start_unix_ns;
    uint64_t duration_ns;
    uint64_t start_ticks;
    double ns_per_tick;
    bool is_unfinished; /* what follows its last flush in the file is not to be read */
};

/* Steps over a chunk. */
bool jfr_header_read(struct jfr_header *header, struct cursor *file, struct error *error);

struct jfr_chunk {
    struct jfr_header header;
    struct import_budget *budget;
    ARRAY(char *) strings; /* of the metadata */
    struct map types;      /* by id */
};

/* Reads the types and constants. Needs jfr_chunk_deinit() even after a failure. */
bool jfr_chunk_init(struct jfr_chunk *chunk, const struct jfr_header *header,
                    struct import_budget *budget, struct error *error);
void jfr_chunk_deinit(struct jfr_chunk *chunk);

/* Goes through the events of declared types. `offset` starts at 0. */
bool jfr_chunk_next_event(const struct jfr_chunk *chunk, size_t *offset, struct jfr_value *event);
