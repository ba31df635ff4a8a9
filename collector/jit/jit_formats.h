/*
 * The three ways in which a JIT reports its code. The two files grow while they are read, so their
 * parsers stop before an unfinished entry, and return how many bytes they are done with.
 */
#pragma once

#include "collector/jit/jit_map.h"
#include "common/buffer.h"

/* Lines of `START SIZE NAME`, with the numbers in hexadecimal. */
size_t perf_map_parse(struct cursor text, struct jit_map *map);
/* Takes a line without its end. False if it is malformed. */
bool perf_map_parse_line(struct cursor line, struct jit_report *report);

/* Where the reading of one jitdump file stands. All zeroes is its start. */
struct jitdump {
    bool has_header;
    bool has_times;
    bool is_malformed; /* the rest is skipped */
    /* Lines come before the code that they are of. */
    uint64_t lines_address;
    struct jit_lines lines;
    struct buffer lines_file;
};

void jitdump_deinit(struct jitdump *dump);
size_t jitdump_parse(struct jitdump *dump, struct cursor bytes, struct jit_map *map);

/* `body` is that of an AGENT_JIT_CODE record, which tells of a call of iJIT_NotifyEvent(). */
void ijit_parse(struct cursor body, uint64_t time_ns, struct jit_map *map);
