/* Turns what a symbolizer says about an address into rows, alike while collecting and later. */
#pragma once

#include "native/symbolizer.h"
#include "result/model.h"

/* Where rows go: into a part that is being written, or into an opened result. */
struct row_adder {
    uint32_t (*string)(void *context, const char *text);
    uint32_t (*row)(void *context, enum table_id table, const void *row);
    void *context;
};

/* The frames at one address, the outermost first. */
struct named_address {
    bool has_symbol;
    uint32_t count;
    uint32_t frame_ids[];
};

uint32_t row_adder_function(const struct row_adder *adder, enum function_kind kind, uint32_t module,
                            const struct native_function *function);

/* Without locations it has one unknown frame. Release it with free(). */
struct named_address *named_address_create(const struct row_adder *adder, enum function_kind kind,
                                           uint32_t module, uint64_t address,
                                           const struct native_location *locations, size_t count);
