/* The tables of a pprof profile, which come in any order, and the frames that they describe. */
#pragma once

#include "common/map.h"
#include "report/imports/protobuf.h"
#include "result/import.h"

struct pprof_tables {
    struct import *import;
    ARRAY(char *) strings;
    struct map mappings, locations, functions; /* by id */
    ARRAY(uint32_t) frames;                    /* of the locations that were used */
    bool is_damaged;                           /* something refers to what is not there */
    size_t unnamed_locations;
};

/* Needs pprof_tables_deinit() even after a failure. */
bool pprof_tables_init(struct pprof_tables *tables, struct cursor profile, struct import *import,
                       struct error *error);
void pprof_tables_deinit(struct pprof_tables *tables);

/* The string whose index is in a field of the message. */
const char *pprof_string(struct pprof_tables *tables, struct cursor message, uint64_t number);
const char *pprof_string_at(struct pprof_tables *tables, uint64_t index);
void pprof_push_location(struct pprof_tables *tables, struct imported_stack *stack, uint64_t id);
