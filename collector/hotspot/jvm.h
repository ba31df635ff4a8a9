/* The state of the HotSpot reader. Internal to collector/hotspot/. */
#pragma once

#include "collector/hotspot/hotspot.h"
#include "collector/hotspot/layout.h"
#include "common/clock.h"

/* No class or code can run, be collected, and have another put in its place in less than this. */
#define MIN_REUSE_NS (3 * NS_PER_MS)

enum {
    MAX_CODE_HEAPS = 8
};

struct code_heap {
    uint64_t start;
    uint64_t end;
    uint64_t segment_map;
    unsigned segment_bits;
};

/* Follows class unloading, after which the address of a method can mean another method. */
struct unloading {
    struct vm_counter {
        uint64_t address; /* 0 with -XX:-UsePerfData, and the last with a stripped libjvm */
        uint32_t value;
    } unloaded, loaded, safepoints, redefinitions;
    uint8_t redefinitions_size;
    uint64_t counter_searched_ns;
    uint64_t epoch;    /* names read in an earlier one must be read again */
    uint64_t moved_ns; /* when the count was last seen to move */
    uint64_t seen_ns;  /* the same, or when code in use was seen to go */
    uint64_t polled_ns;
    uint64_t unreplaced_until_ns; /* what went then cannot have been replaced by this time */
    uint64_t reuses;              /* moves when freed methods may have been replaced by others */
    uint64_t pauses;              /* moves with the count of safepoints */
    bool is_never_redefined;      /* as of the last refresh */
};

/* Follows the freeing of compiled methods, where the JVM lets that be seen. */
struct flushing {
    bool has_searched;
    uint64_t cycle_address, marking_address, pause_address;
    uint8_t cycle;
    uint64_t markings;
    uint64_t polled_ns;
    uint64_t quiet_epoch; /* of the target's memory: none has been freed since; or 0 */
};

/* What the methods of a class share, by the address of their constant pool. */
struct class_cache {
    struct map by_pool;
    uint64_t version; /* it is emptied whenever a class may have been replaced */
};

struct hotspot {
    struct jvm_library library;
    struct target_memory *memory;
    const struct code_map *code_map;
    struct name_pool *names;
    struct vm_layout layout;
    unsigned version;

    struct code_heap heaps[MAX_CODE_HEAPS];
    size_t heap_count;
    uint64_t heaps_epoch; /* of the target's memory, when they were read */
    struct range_list blobs;
    struct site_cache *sites;         /* spares the search among them */
    ARRAY(struct blob *) unconfirmed; /* relied on since the last hotspot_confirm() */
    ARRAY(struct blob *) replaced;    /* to be freed by the next */

    uint64_t round_ns, previous_round_ns; /* the times of hotspot_refresh() */
    uint64_t samples;
    uint64_t compiled_samples;
    struct fresh_copy {
        struct compiled_copy *copy; /* NULL but between a step and hotspot_confirm() */
        struct blob *blob;
        struct code_name *name;
    } fresh;

    struct map methods;
    uint64_t swept_epoch;
    struct class_cache classes;
    struct unloading unloading;
    struct flushing flushing;

    struct range_list codelets; /* of the interpreter */
    struct range deopt_entries; /* where it takes up deoptimised frames */
    struct code_map stubs;      /* from the JVM's own list */
    uint64_t call_stub_return;
    uint64_t stub_list;
    uint64_t newest_stub;
    struct map flags;
    struct heap_shape *heap_shape;
};

static inline uint64_t jvm_read(const struct hotspot *jvm, uint64_t address, struct vm_field field)
{
    return vm_field_read(jvm->memory, address, field);
}

static inline uint64_t jvm_static(const struct hotspot *jvm, struct vm_field field)
{
    return vm_field_read(jvm->memory, 0, field);
}

/* Kept, since every Java stack needs it, also those that are unwound after the JVM has gone. */
static inline uint64_t jvm_call_stub_return(struct hotspot *jvm)
{
    if (!jvm->call_stub_return)
        jvm->call_stub_return = jvm_static(jvm, jvm->layout.call_stub_return);
    return jvm->call_stub_return;
}

/* HotSpot's UNSIGNED5 encoding, as in scopes and line tables. */
uint32_t jvm_unpack(const struct hotspot *jvm, struct cursor *in);

/* The text of a Symbol, or NULL. Free it. */
char *jvm_read_symbol(struct hotspot *jvm, uint64_t symbol);
/* The address of one of the JVM's performance counters, or 0. */
uint64_t jvm_find_counter(struct hotspot *jvm, const char *wanted);

/* Reads the count now, and says whether it has moved. */
bool unloading_poll(struct hotspot *jvm);
/* The earliest time for which what was read just now is sure to have been true. */
uint64_t unloading_certain_from_ns(const struct hotspot *jvm);
void unloading_note_freed_code(struct hotspot *jvm, uint64_t used_ns);

/* Reads the counters now, and says whether compiled methods that were trusted may have gone. */
bool flushing_poll(struct hotspot *jvm);
