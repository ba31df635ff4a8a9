/*
 * Reads a running HotSpot JVM from outside, through the tables that libjvm exports, and unwinds
 * the code that it generates. Nothing here runs in the JVM or writes to it.
 */
#pragma once

#include "collector/code/code_map.h"
#include "collector/hotspot/tables.h"
#include "collector/unwind/walk.h"

struct hotspot;

/* Call it once the JVM has made its code cache. Borrows the library's parts and the code map. */
struct hotspot *hotspot_create(const struct jvm_library *library, const struct code_map *code_map,
                               struct error *error);
void hotspot_destroy(struct hotspot *jvm);

/* Call before each run of samples, after target_memory_refresh(). */
void hotspot_refresh(struct hotspot *jvm);
/* While classes are being unloaded, samples should be unwound sooner. */
bool hotspot_is_unloading(const struct hotspot *jvm, uint64_t now_ns);
/* Grows whenever a method or its code may have been freed. */
uint64_t hotspot_code_version(const struct hotspot *jvm);
/* Forgets the methods that may have been unloaded. */
void hotspot_sweep(struct hotspot *jvm);

bool hotspot_contains(struct hotspot *jvm, uint64_t address);
bool hotspot_is_return_address(struct hotspot *jvm, uint64_t address);

/* Has what the steps over this part of a stack will need fetched from memory, all at once. */
void hotspot_anticipate(struct hotspot *jvm, const uint8_t *stack, size_t size);
/* Adds the frames at the walk's pc, and moves to their caller. UNWIND_NO_RULE adds none. */
enum unwind_step hotspot_step(struct hotspot *jvm, struct walk *walk);
/*
 * Steps trust what they know of the code cache. This checks all that they relied on, in one read.
 * If code has been replaced it is forgotten, and the stack must be unwound again.
 */
bool hotspot_confirm(struct hotspot *jvm);
/* Call once for each sample, however often it is unwound. Hot code is that with a share of them. */
void hotspot_count_sample(struct hotspot *jvm);

/* Adds the Java frames of a compiled instruction, as code_map_resolve() does. */
bool hotspot_resolve(struct hotspot *jvm, uint64_t address, struct frame_list *out);

/* Each is NULL if unknown, and the caller's to free. */
char *hotspot_release(struct hotspot *jvm);
char *hotspot_java_command(struct hotspot *jvm);

/* The feature release: 8, 11, 17... */
unsigned hotspot_feature_version(const struct hotspot *jvm);

enum flag_state {
    FLAG_ABSENT,
    FLAG_OFF,
    FLAG_ON
};
enum flag_state hotspot_flag(struct hotspot *jvm, const char *name, bool *is_default);
/* JAVA_TOOL_OPTIONS does not count. */
bool hotspot_flag_is_from_command_line(struct hotspot *jvm, const char *name);

/* Gives the names of the Java threads that `wants` asks for. Tids are as the JVM sees them. */
struct thread_name_visitor {
    bool (*wants)(void *context, uint32_t tid);
    bool (*knows)(void *context, uint32_t tid, const char *name);
    /* A doubtful name may be any string of the heap. */
    void (*found)(void *context, uint32_t tid, const char *name, bool is_doubtful);
    void *context;
};
void hotspot_read_thread_names(struct hotspot *jvm, const struct thread_name_visitor *visitor);
