/*
 * perf.data holds addresses only. This finds the files that name them on this machine, and uses
 * none that it cannot tell to be the recorded one.
 */
#pragma once

#include "collector/code/address_space.h"
#include "collector/code/code_map.h"
#include "collector/perf_data/perf_file.h"
#include "result/import.h"

struct recorded_code {
    struct import *import;
    const struct perf_file *file;
    struct binary_store binaries;
    struct map files;            /* by what the recording knows of each */
    struct target_memory memory; /* of processes that are gone: nothing can be read */
};

void recorded_code_init(struct recorded_code *code, struct import *import,
                        const struct perf_file *file);
void recorded_code_deinit(struct recorded_code *code);

/* `build_id` is "" unless the record itself has one. */
void recorded_code_map(struct recorded_code *code, struct address_space *space,
                       struct mapping_event mapping, const char *build_id);
/* Warns of the files that had frames, but were not found. */
void recorded_code_warn(const struct recorded_code *code);

/* Adds the names in perf-PID.map, if there is one, to the map's stubs. */
void recorded_code_read_perf_map(const struct recorded_code *code, pid_t pid, struct code_map *map);

/* The copy of a file that perf keeps under its build id, or NULL. Free it. */
char *perf_cache_path(const char *build_id, const char *name);
