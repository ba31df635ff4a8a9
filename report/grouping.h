/* The keys of -group-by, and how a list of them sorts frames and threads into groups. */
#pragma once

#include "report/field.h"

enum key_scope {
    SCOPE_FRAME,
    SCOPE_THREAD,
    SCOPE_TASK, /* of the sample itself */
};

enum key_id {
    KEY_FUNCTION,
    KEY_MODULE,
    KEY_THREAD,
    KEY_THREAD_KIND,
    KEY_PROCESS,
    KEY_SOURCE_LINE,
    KEY_TIER,
    KEY_TASK,
    KEY_COUNT,
};

#define KEY_BIT(key) (1U << (key))
#define ALL_KEYS (KEY_BIT(KEY_COUNT) - 1)
/* Those that are the same for all frames of a sample. */
#define ORIGIN_KEYS                                                                                \
    (KEY_BIT(KEY_THREAD) | KEY_BIT(KEY_THREAD_KIND) | KEY_BIT(KEY_PROCESS) | KEY_BIT(KEY_TASK))

enum {
    MAX_KEY_DETAILS = 6
};

struct group_key {
    const char *name;
    const char *help;
    /* Equal for two frames, threads or tasks of the same group. */
    uint64_t (*identify)(const struct result *result, uint32_t id);
    enum key_scope scope;
    bool is_leaf_only; /* a total over callers would mean nothing */
    enum field field;
    enum field label;                    /* takes the field's place in text; may be none */
    enum field details[MAX_KEY_DETAILS]; /* what else all members of a group share */
};

extern const struct group_key group_keys[KEY_COUNT];

uint64_t group_key_identify(enum key_id key, const struct result *result, struct subject subject);

/* Each key at most once. */
struct grouping {
    enum key_id keys[KEY_COUNT];
    size_t count;
};

static inline struct grouping grouping_by(enum key_id key)
{
    return (struct grouping){.keys = {key}, .count = 1};
}

bool grouping_has(const struct grouping *grouping, enum key_id key);

/* Groups are numbered from 0. */
struct partition {
    uint32_t *group_of; /* by frame or by thread */
    size_t group_count;
};

/* Applies those keys that have the scope, of frames or threads. Without any, there is one group. */
struct partition grouping_partition(const struct grouping *grouping, const struct result *result,
                                    enum key_scope scope);
void partition_deinit(struct partition *partition);
