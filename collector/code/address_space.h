/* The executable mappings of one process. */
#pragma once

#include "collector/code/binary.h"
#include "collector/code/range_list.h"

struct mapping {
    struct mapping_event event; /* as it was made; part of it may since have been replaced */
    struct binary *binary;      /* NULL for memory without a file */
    uint64_t load_bias;
    bool placed; /* `load_bias` has been worked out */
    bool usable; /* and the binary has an image that it fits */
};

struct address_space {
    struct binary_store *binaries;
    struct target_memory *memory;
    struct range_list mappings;
    uint64_t version; /* grows with each mapping */
};

void address_space_init(struct address_space *space, struct binary_store *binaries,
                        struct target_memory *memory);
void address_space_deinit(struct address_space *space);

/* The kernel reports no unmapping: a mapping stands until another takes its place. */
struct mapping *address_space_map(struct address_space *space, const struct mapping_event *event);
void address_space_copy(struct address_space *space, const struct address_space *parent);

/* Loads the mapping's binary on first use. */
const struct mapping *address_space_find(struct address_space *space, uint64_t address);

/* From the file where there is one, since the process may be gone. Returns the bytes read. */
size_t address_space_read_code(struct address_space *space, uint64_t address, void *out,
                               size_t size);
