/* The container of a perf.data file, as written to a file or a pipe, compressed or not. */
#pragma once

#include <linux/perf_event.h>

#include "common/array.h"
#include "common/buffer.h"
#include "common/cursor.h"
#include "common/error.h"
#include "common/map.h"
#include "result/import_budget.h"

enum {
    BUILD_ID_SIZE = 20,
    BUILD_ID_TEXT_SIZE = 2 * BUILD_ID_SIZE + 1,
};

struct perf_file_event {
    struct perf_event_attr attributes;
    char name[128];  /* "" if the file does not say */
    uint32_t metric; /* for the user of the file */
};

/* The texts point into the file's bytes, and are "" if absent. */
struct perf_file {
    struct import_budget *budget;
    ARRAY(struct perf_file_event *) events;
    struct map event_of_id;
    struct map build_ids; /* hex texts, by the hash of a path */
    const char *host, *kernel_release, *architecture, *cpu_model;
    struct buffer command;
    uint64_t unix_minus_perf_ns; /* 0 if the file has no wall-clock time */
    /* The kernel's records, in the order of the file. Each lies whole in memory. */
    ARRAY(struct perf_file_record {
        const uint8_t *bytes;
        uint64_t time_ns; /* for the user of the file */
        size_t position;
    }) records;
    struct buffer unpacked;
};

bool perf_file_is_recognised(struct cursor bytes);
/* Borrows the bytes. Needs perf_file_deinit() even after a failure. */
bool perf_file_init(struct perf_file *file, struct cursor bytes, struct import_budget *budget,
                    struct error *error);
void perf_file_deinit(struct perf_file *file);

/* "" if the file has none for that path. */
const char *perf_file_build_id(const struct perf_file *file, const char *path);
void build_id_to_text(char text[BUILD_ID_TEXT_SIZE], const uint8_t *bytes, size_t size);

/* Returns a cursor over what follows the header. */
struct cursor perf_file_record_open(const uint8_t *record, struct perf_event_header *header);

/* For perf_file.c: reads one of the sections that describe the recording. */
void perf_file_read_feature(struct perf_file *file, uint64_t feature, struct cursor in);
void perf_file_read_build_id(struct perf_file *file, uint16_t misc, struct cursor body);
