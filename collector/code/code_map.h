/* What generated code lay at an address and when, as a runtime reported it. */
#pragma once

#include "collector/code/frame.h"
#include "collector/code/range_list.h"
#include "common/cursor.h"

struct code_map {
    struct name_pool *names;
    struct range_list methods;
    struct range_list stubs;
    struct packed_store *bodies; /* of the methods' records */
    size_t method_bytes;
};

void code_map_init(struct code_map *map, struct name_pool *names);
void code_map_deinit(struct code_map *map);

/* `body` is that of an AGENT_METHOD_LOADED record. False if it is malformed or finds no room. */
bool code_map_add_method(struct code_map *map, struct cursor body, uint64_t time_ns);
void code_map_remove_method(struct code_map *map, uint64_t address, uint64_t time_ns);
bool code_map_add_stub(struct code_map *map, uint64_t address, uint64_t size, const char *name);

/*
 * Adds the Java frames, inlined ones first, that the instruction at `address` belonged to at
 * `time_ns`. For a return address pass the address minus 1. False if there was no method.
 */
bool code_map_resolve(const struct code_map *map, uint64_t address, uint64_t time_ns,
                      struct frame_list *out);

/* The range's value is its struct code_name. */
static inline const struct range *code_map_find_stub(const struct code_map *map, uint64_t address)
{
    return range_list_find(&map->stubs, address);
}
