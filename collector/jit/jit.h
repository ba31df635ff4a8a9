/* What one process's JITs, other than the JVM's, have told of their code. */
#pragma once

#include "collector/code/address_space.h"
#include "collector/jit/jit_formats.h"
#include "collector/jit/jit_support.h"
#include "collector/record/recorder.h"

struct jit {
    unsigned references;
    struct jit_support *support;
    pid_t pid;
    uint64_t start_ns;
    struct jit *parent; /* whose code it has had since its fork; or NULL */
    unsigned generation;

    enum jit_runtime runtime; /* by the files that it maps */
    bool has_generated_code;
    bool has_home;
    struct jit_home home;
    unsigned causes; /* see jit_support_causes() */

    struct jit_map timed; /* from jitdump and iJIT */
    struct jit_map listed;
    struct jit_file perf_map;
    struct jit_file dump_file;
    struct jitdump dump;
    bool is_stale;

    uint64_t descriptions;
    uint64_t hinted_segment;

    /* The stepper's own: what it has read of the code, by address. */
    struct map instructions;
    struct map return_addresses;
    uint64_t cached_replacements;
    uint64_t python_trampoline;
};

struct jit *jit_create(struct jit_support *support, struct name_pool *names, pid_t pid,
                       uint64_t start_ns);
/* Also removes a map that we caused, unless the process goes on as another program. */
void jit_destroy(struct jit *jit, bool has_exited);

void jit_inherit(struct jit *child, struct jit *parent);
void jit_notice_mapping(struct jit *jit, const struct mapping *mapping);
/* `body` is that of an AGENT_JIT_CODE record. */
void jit_add_record(struct jit *jit, struct cursor body, uint64_t time_ns);
/* Has the files read again when they are next needed. */
void jit_refresh(struct jit *jit);

/* Its value is a struct jit_code. It lasts until the next call. */
const struct range *jit_find(struct jit *jit, uint64_t address, uint64_t time_ns);

/* For each sample, and at the end: records a hint if the runtime's functions have no names. */
void jit_describe(struct jit *jit, bool has_exited, struct recorder *recorder);
