/*
 * What the agent and the collector share: a ring of records in a sealed memfd.
 *
 * The agent creates the memfd, named AGENT_CHANNEL_PREFIX plus the collector's token, and writes
 * at once. The collector finds it in /proc/PID/fd, which works across namespaces and leaves no
 * file behind, and holds a flock on it. The agent takes the release of that lock as the end.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "common/sample_wire.h"

#define AGENT_LIBRARY "libprofagent.so"
#define AGENT_JIT_LIBRARY "libprofjit.so" /* beside it */
#define AGENT_CHANNEL_PREFIX "prof-agent-"
#define AGENT_OPTION_CHANNEL "channel"     /* the token */
#define AGENT_OPTION_COLLECTOR "collector" /* its pid, as the target sees it */

/* What a launched target inherits, for the pause, resume and task calls of any program. */
#define AGENT_VARIABLE_LIBRARY "PROF_API_LIBRARY"         /* the agent's path */
#define AGENT_VARIABLE_OPTIONS "PROF_API_OPTIONS"         /* channel=TOKEN,collector=PID */
#define AGENT_VARIABLE_NO_CHILDREN "PROF_API_NO_CHILDREN" /* set if only the target is heard */

enum {
    AGENT_WIRE_VERSION = 3,
    AGENT_TOKEN_SIZE = 16,
    AGENT_RING_SIZE = 4 << 20,
    AGENT_MAX_RECORD_SIZE = 1 << 20,
};

enum agent_feature {
    AGENT_REPORTS_METHODS = 1, /* off where CompiledMethodLoad is not known to be safe */
    AGENT_LOADED_LATE = 2,
    AGENT_REQUESTS_ONLY = 4, /* opened for the program's own requests, and no JVMTI agent */
};

enum agent_sampling {
    AGENT_SAMPLING_NONE,
    AGENT_SAMPLING_ORDERED, /* by the collector; the agent answers with one of the next two */
    AGENT_SAMPLING_STARTED,
    AGENT_SAMPLING_REFUSED,
};

struct agent_channel {
    _Atomic uint32_t version; /* 0 until the channel is ready */
    _Atomic uint32_t features;
    _Atomic uint32_t connected; /* set by the collector, once it holds the lock */
    _Atomic uint32_t exiting;   /* the JVM waits for `may_exit`, for a bounded time */
    _Atomic uint32_t may_exit;
    _Atomic uint32_t bell; /* a futex, which the collector counts up to wake a JVM's agent */
    _Atomic uint32_t sampling;
    struct sample_plan sample_plan;
    _Atomic uint32_t allocation_interval; /* in bytes, set before `connected`; 0 for no samples */
    _Atomic uint32_t allocation_answer;   /* see common/allocation_wire.h */
    _Atomic uint64_t dropped;             /* records that found no room */
    _Atomic uint64_t written;             /* bytes, ever */
    _Atomic uint64_t consumed;
    uint8_t ring[AGENT_RING_SIZE];
};

/* Integers in a body are LEB128, and strings are NUL-terminated modified UTF-8. */
enum agent_record_type {
    /*
     * Address, size, the number of methods, and for each its class signature, name, signature and
     * source file; the first is the compiled method itself. Then, to the end, a run of places, each
     * of which covers the code since the one before: the distance from that one, how many outer
     * frames they share, how many more follow, and for each of those, going inwards, the method's
     * index, the bytecode index plus 1 and the line.
     */
    AGENT_METHOD_LOADED = 1,
    AGENT_METHOD_UNLOADED, /* address */
    AGENT_STUB,            /* address, size, name */
    AGENT_THREAD_NAME,     /* tid as the target sees it, name */

    /* What the program itself asks for. */
    AGENT_PAUSE,
    AGENT_RESUME,
    AGENT_DETACH,
    AGENT_MARK, /* tid, name */
    /* The depth is the number of tasks around it on its thread, so that a lost record does no harm.
     */
    AGENT_TASK_BEGIN, /* tid, depth, name */
    AGENT_TASK_END,   /* tid, depth */

    /*
     * From iJIT_NotifyEvent(): address, size, name, source file and module. Then, to the end, the
     * offset at which a stretch of the code ends, and its line.
     */
    AGENT_JIT_CODE,
};

struct agent_record_header {
    uint32_t type;
    uint32_t body_size;
    uint64_t time_ns;
};
