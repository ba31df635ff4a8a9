/*
 * The code map of a JIT other than the JVM's: what it says lay where. Reports are read ahead of
 * the samples, so one with a time waits until a sample has reached that time.
 */
#pragma once

#include "collector/code/range_tree.h"
#include "collector/jit/jit_name.h"
#include "common/cursor.h"

enum {
    MAX_JIT_TEXT_SIZE = 4096
};

/* From this offset in the code on. */
struct jit_line {
    uint32_t offset;
    uint32_t line;
};

struct jit_lines {
    ARRAY(struct jit_line) lines;
};

/* Of one function's code. The texts need no NUL, and the last two may be empty. */
struct jit_report {
    uint64_t address;
    uint64_t size;
    uint64_t time_ns; /* on the monotonic clock; 0 if unknown */
    struct cursor spelling;
    struct cursor file;
    struct cursor module;
    const struct jit_lines *lines; /* or NULL */
};

struct jit_code {
    struct jit_map *map;
    size_t bytes;
    uint64_t sure_from_ns; /* before this, other code may have lain here */
    enum jit_runtime runtime;
    struct code_name *name; /* once it has been asked for */
    uint32_t first_line;
    bool keeps_rbp; /* the stepper's own: its prologue has been seen to set rbp up */
    const char *spelling;
    const char *file;
    const char *module;
    size_t line_count;
    struct jit_line lines[];
};

struct jit_map {
    struct name_pool *names;
    struct range_tree code; /* of struct jit_code */
    ARRAY(struct jit_change {
        uint64_t time_ns;
        struct range range;   /* without a value for a move */
        uint64_t old_address; /* of a move */
    }) waiting;
    size_t next_waiting;
    size_t bytes;
    uint64_t read_ns;      /* when the reports that come now were read; the feeder sets it */
    uint64_t replacements; /* counts up whenever an address changes its meaning */
};

void jit_map_init(struct jit_map *map, struct name_pool *names);
void jit_map_deinit(struct jit_map *map);

/* What is malformed or finds no room is dropped. */
void jit_map_add(struct jit_map *map, const struct jit_report *report);
void jit_map_move(struct jit_map *map, uint64_t old_address, uint64_t address, uint64_t size,
                  uint64_t time_ns);

/* Its value is a struct jit_code. It lasts until the next call for this map. */
const struct range *jit_map_find(struct jit_map *map, uint64_t address, uint64_t time_ns);

struct code_name *jit_code_name(struct jit_code *code);
/* Without a table of lines, the function's first; or 0. */
uint32_t jit_code_line(struct jit_code *code, uint64_t offset);
