/* The keys of -group-by, and how a list of them sorts frames and threads into groups. */
#pragma once

#include "report/field.h"

enum key_scope {
    SCOPE_FRAME,
    SCOPE_THREAD,
    SCOPE_SAMPLE, /* one of its traits */
};

enum key_id {
    KEY_FUNCTION,
    KEY_MODULE,
    KEY_CLASS,
    KEY_JAVA_PACKAGE,
    KEY_TIER,
    KEY_SOURCE_FILE,
    KEY_SOURCE_LINE,
    KEY_ADDRESS,
    /* From here on, a key is the same for all frames of a sample. */
    KEY_THREAD,
    KEY_THREAD_KIND,
    KEY_PROCESS,
    KEY_CONTAINER,
    KEY_RANK,
    KEY_CPU,
    KEY_TASK,
    KEY_SYNC_OBJECT,
    KEY_OBJECT_TYPE,
    KEY_FILE,
    KEY_WAIT_KIND,
    KEY_HOLDER,
    KEY_COUNT,
};

#define KEY_BIT(key) (1U << (key))
#define ALL_KEYS (KEY_BIT(KEY_COUNT) - 1)
#define ORIGIN_KEYS (ALL_KEYS & ~(KEY_BIT(KEY_THREAD) - 1))

enum {
    MAX_KEY_DETAILS = 6
};

struct group_key {
    const char *name;
    const char *help;
    /* Equal for two subjects of the same group. */
    uint64_t (*identify)(const struct result *result, struct subject subject);
    enum key_scope scope;
    bool is_leaf_only; /* a total over callers would mean nothing */
    enum field field;
    enum field label;                    /* takes the field's place in text; may be none */
    enum field details[MAX_KEY_DETAILS]; /* what else all members of a group share */
    enum field aliases[2];               /* what else a filter may match */
};

extern const struct group_key group_keys[KEY_COUNT];

uint64_t group_key_identify(enum key_id key, const struct result *result, struct subject subject);

/* For a frame or a thread. */
static inline struct subject subject_in_scope(enum key_scope scope, uint32_t id)
{
    return scope == SCOPE_FRAME ? (struct subject){.frame = id} : (struct subject){.thread = id};
}

/* Only those that the KEY_BITs in `keys` tell apart; the others are 0. */
static inline struct traits traits_keep(struct traits traits, unsigned keys)
{
    unsigned object_keys = KEY_BIT(KEY_SYNC_OBJECT) | KEY_BIT(KEY_OBJECT_TYPE) | KEY_BIT(KEY_FILE);
    return (struct traits){
        .task = keys & KEY_BIT(KEY_TASK) ? traits.task : 0,
        .cpu = keys & KEY_BIT(KEY_CPU) ? traits.cpu : 0,
        .object = keys & object_keys ? traits.object : 0,
        .wait = keys & KEY_BIT(KEY_WAIT_KIND) ? traits.wait : 0,
        .peer = keys & KEY_BIT(KEY_HOLDER) ? traits.peer : 0,
    };
}

static inline struct traits traits_of_sample(const struct sample_row *sample, unsigned keys)
{
    struct traits all = {sample->task, sample->cpu, sample->object, sample->wait, sample->peer};
    return traits_keep(all, keys);
}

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
/* The KEY_BITs of its keys. */
unsigned grouping_bits(const struct grouping *grouping);

/* Groups are numbered from 0. */
struct partition {
    uint32_t *group_of; /* by frame or by thread */
    size_t group_count;
};

/* Applies those keys that have the scope, of frames or threads. Without any, there is one group. */
struct partition grouping_partition(const struct grouping *grouping, const struct result *result,
                                    enum key_scope scope);
void partition_deinit(struct partition *partition);
