/*
 * The kernel finds a chain of callers by frame pointers, and cannot know whether the code keeps
 * them. Where it does not, callers are skipped or made up. The code's unwind rules tell which.
 */
#pragma once

#include "collector/code/address_space.h"
#include "collector/code/code_map.h"

struct chain_checker {
    struct code_name *gap;
    struct map files; /* whether each can be checked */
    uint64_t doubtful_chains;
    bool passed_generated_code; /* which has no rules to check by */
};

struct call_chain {
    const uint64_t *addresses; /* in user mode, the leaf first */
    size_t count;
    bool is_full; /* the kernel stopped at its limit */
};

void chain_checker_init(struct chain_checker *checker, struct name_pool *names);
void chain_checker_deinit(struct chain_checker *checker);

/* Adds the frame at an instruction. */
void call_chain_add_frame(struct address_space *space, const struct code_map *generated,
                          uint64_t address, struct frame_list *out);
/* Adds the frames that hold up and markers for the rest, and returns the SAMPLE_BITs. */
uint32_t call_chain_check(struct chain_checker *checker, struct address_space *space,
                          const struct code_map *generated, struct call_chain chain,
                          struct frame_list *out);
