/*
 * The memory through which code in a target sends copies of registers and stacks to the collector.
 *
 * Each program that a process runs has a sealed memfd of its own, in two halves. Any thread, in a
 * signal handler too, reserves room in the current half by moving `cursor`, and stamps its record
 * when it is whole. The collector moves `cursor` to the other half, and reads this one. So nobody
 * waits, and only as many pages are touched as one drain needs.
 *
 * A preloaded agent passes the memfd over the collector's socket, and keeps no descriptor. A JVM's
 * agent holds it open until the collector has found it in /proc/PID/fd.
 */
#pragma once

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define SAMPLE_MEMORY_PREFIX "prof-samples-" /* and the collector's token */
#define SAMPLE_SOCKET_FORMAT "prof-%d-%.16s" /* abstract; the collector's pid, and `socket` */
#define SAMPLE_VARIABLE "PROF_SAMPLER"       /* makes a preloaded agent sample */
#define SAMPLE_OPTIONS_FORMAT "socket=%s,period=%lu,stack=%u,filters=%u"
#define SAMPLE_OPTIONS_PATTERN "socket=%16[0-9a-f],period=%lu,stack=%u,filters=%u"

/* It is ignored by default, so it cannot end a program that resets its handlers, or execs. */
#define SAMPLE_SIGNAL SIGURG

enum {
    SAMPLE_WIRE_VERSION = 1,
    SAMPLE_HALF_SIZE = 16 << 20,
    SAMPLE_MAX_STACK_SIZE = 1 << 20,
    SAMPLE_REGISTER_COUNT = 17,
    SAMPLE_NAME_SIZE = 16, /* of a thread, as the kernel keeps it */
};

struct sample_plan {
    uint64_t period_ns;
    uint32_t stack_limit;
};

struct sample_memory {
    _Atomic uint32_t version; /* 0 until it is ready */
    /* The first two are as the process itself sees them. */
    int32_t pid, parent_pid;
    uint32_t is_forked; /* it goes on with its parent's program */
    uint64_t start_ns;
    char name[SAMPLE_NAME_SIZE];

    /* From the collector. */
    _Atomic uint64_t unwound_ns; /* the time up to which it has dealt with all; not 0 once here */
    _Atomic uint32_t holds_exit; /* it needs the program's memory, which should wait for it */
    _Atomic uint32_t is_closed;

    /* From the agent. */
    _Atomic uint32_t has_stopped;
    _Atomic uint64_t unloads; /* counts the calls of dlclose */
    _Atomic uint64_t dropped; /* samples that found no room */

    /* The round in the upper 32 bits, whose parity picks the half, and the bytes reserved in it. */
    _Atomic uint64_t cursor;
    _Alignas(64) uint8_t halves[2][SAMPLE_HALF_SIZE];
};

#define SAMPLE_ROUND (UINT64_C(1) << 32)

enum sample_record_type {
    /* The data of a sample are the registers, by their DWARF numbers, and then the stack. */
    SAMPLE_CPU_TIME = 1,
    SAMPLE_ALLOCATION, /* see allocation_wire.h */

    SAMPLE_THREAD_BEGIN = 64,
    SAMPLE_THREAD_END, /* with its last name, if that is known */
    /*
     * A piece of /proc/self/maps, at the offset `weight`; an empty one ends it. It holds for all
     * samples since the last.
     */
    SAMPLE_MAPS,
    SAMPLE_CHANNEL_OPENED, /* named by its token: see agent_wire.h */
    SAMPLE_FREED,          /* the allocation whose id is `weight` */
    SAMPLE_COLLECTED,      /* a garbage collection has ended */
};

/* Followed by the name, which is padded to 8 bytes, and the data. */
struct sample_record {
    _Atomic uint64_t stamp; /* the value of `cursor` that it was reserved at, once it is whole */
    uint32_t size;          /* of all that was reserved; a multiple of 8 */
    uint16_t type;
    uint16_t stack_is_full; /* the stack goes on beyond the copy */
    int32_t tid;            /* as the process sees it */
    uint32_t cpu;
    uint64_t time_ns;
    uint64_t weight;
    uint32_t name_size; /* without a NUL */
    uint32_t data_size;
};

static inline size_t sample_padded(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

/*
 * The distance from `sp` to the root of its stack; 0 for one that the program has made itself.
 * Every libc puts a thread's own data, at the thread pointer, just above its stack.
 */
static inline size_t sample_stack_depth(uint64_t sp, uint64_t thread_pointer, uint64_t first_root)
{
    uint64_t own = thread_pointer - sp, first = first_root - sp, depth = own < first ? own : first;
    return depth <= UINT64_C(16) * SAMPLE_MAX_STACK_SIZE ? depth : 0;
}

/* How much to copy of a stack of that depth. */
static inline size_t sample_copy_size(size_t depth, size_t limit)
{
    size_t wanted = depth ? depth : 64 << 10;
    return wanted < limit ? wanted : limit;
}

/* From the text of /proc/PID/status. Before Linux 5.9 it tells only whether there is any. */
static inline unsigned sample_seccomp_filters(const char *status)
{
    const char *line = strstr(status, "\nSeccomp_filters:");
    line = line ? line : strstr(status, "\nSeccomp:");
    return line ? (unsigned)strtoul(strchr(line, ':') + 1, NULL, 10) : 0;
}
