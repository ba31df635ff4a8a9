/*
 * The rows of a result. docs/result-format.md specifies how they are stored.
 *
 * Rows refer to strings and to other rows by id, and id 0 means none. Structs have no padding,
 * since they are compared as bytes. The values of the enums are stored: never renumber them.
 */
#pragma once

#include <stdint.h>

enum table_id {
    TABLE_STRINGS,
    TABLE_MODULES,
    TABLE_FUNCTIONS,
    TABLE_FRAMES,
    TABLE_STACKS,
    TABLE_PROCESSES,
    TABLE_THREADS,
    TABLE_METRICS,
    TABLE_LOOPS,
    TABLE_CODE,
    TABLE_CODE_PIECES,
    TABLE_CODE_PLACES,
    TABLE_CODE_CALLS,
    /* Nothing refers to rows of the tables from here on, and equal rows are all kept. */
    TABLE_FACTS,
    TABLE_THREAD_NAMES,
    TABLE_COUNTS,
    TABLE_SPANS,
    TABLE_READINGS,
    TABLE_SAMPLES,
    TABLE_COUNT,

    FIRST_EVENT_TABLE = TABLE_FACTS,
};

#define MODULE_COMPILED_JAVA "[Compiled Java code]"
#define MODULE_INTERPRETED_JAVA "[Interpreted Java code]"
#define MODULE_DYNAMIC_CODE "[Dynamic code]"
#define MODULE_KERNEL "vmlinux"

struct module_row {
    uint32_t name;
    uint32_t path;
    uint32_t build_id;
};

#define FUNCTION_UNKNOWN "[unknown]"
#define FUNCTION_TRUNCATED "[truncated]"
#define FUNCTION_BROKEN "[broken]"
#define FUNCTION_HEAP_FRAMES "[frames on heap]"

enum function_kind {
    KIND_NATIVE,
    KIND_JAVA,
    KIND_KERNEL,
    KIND_STUB,
    KIND_MARKER, /* no code: [truncated], [broken], [frames on heap] */
    KIND_COUNT,
};

/* A Java method is one function however it ran: its module and tier are those of its frames. */
struct function_row {
    uint32_t kind;
    uint32_t name;
    uint32_t full_name;
    uint32_t file;    /* for Java, with the package's folders */
    uint32_t module;  /* none for Java */
    uint32_t variant; /* tells apart functions that agree in all of the above */
    /* Not part of the identity: the first that is not 0 stands. */
    uint64_t start_address;
};

enum tier {
    TIER_NONE, /* not Java */
    TIER_INTERPRETED,
    TIER_C1,
    TIER_C2,
    TIER_COMPILED,       /* by another or an unknown compiler */
    TIER_NATIVE_WRAPPER, /* the compiled entry of a `native` method */
    TIER_COUNT,
};

struct frame_row {
    /* Native code: the vaddr in its module, inside the call for a caller. Kernel: the address.
     * Generated code: the address in the leaf frame, and 0 in the others. */
    uint64_t address;
    uint32_t function;
    uint32_t module;
    uint32_t file; /* of the line, if not the function's */
    uint32_t line;
    uint16_t bytecode;    /* the bytecode index plus 1; 0 if unknown */
    uint16_t compilation; /* with a Java frame's address, tells whose code lay there; or 0 */
    uint16_t tier;
    uint16_t inlined; /* 1 if inlined into the frame that calls it */
};

/* A stack is its leaf frame on top of its caller's stack, whose id is always smaller. */
struct stack_row {
    uint32_t caller;
    uint32_t frame;
};

/* An exec starts a new process row. */
struct process_row {
    uint64_t start_us;
    uint32_t pid;
    uint32_t part; /* not stored: the reader sets it, from 0 */
};

struct thread_row {
    uint64_t start_us;
    uint32_t process;
    uint32_t tid;
};

#define METRIC_CPU_TIME "cpu-time"
#define METRIC_WAIT_TIME "wait-time"
#define METRIC_ALLOCATED "allocated"
#define METRIC_LIVE "live"
#define METRIC_READ "read"
#define METRIC_WRITTEN "written"
/* Any other metric of samples is an event, under the name that the user gave it. */

#define UNIT_NANOSECONDS "ns"
#define UNIT_BYTES "bytes"
#define UNIT_EVENTS "events"

struct metric_row {
    uint32_t name;
    uint32_t unit;
};

/* A loop in a Java method, by the indexes of its bytecodes. */
struct loop_row {
    uint32_t function;
    uint32_t line;
    uint32_t first_bytecode;
    uint32_t last_bytecode;
};

/* The machine code of a hot native function or compilation. See result/code.h. */
struct code_row {
    uint64_t address;
    uint32_t size;
    uint32_t module;      /* none for a compilation */
    uint32_t compilation; /* as in its frames */
    uint32_t compile_id;  /* the JVM's number for it */
};

struct code_piece_row {
    uint32_t code;
    uint32_t offset;
    uint32_t bytes; /* a string of hex digits */
};

/* From this offset on, the function at this depth of inlining is this one, with none below it. */
struct code_place_row {
    uint32_t code;
    uint32_t offset;
    uint32_t depth;
    uint32_t name;
    uint32_t full_name;
    uint32_t line;
};

/* The name of what the instruction at this offset calls, or jumps to. */
struct code_call_row {
    uint32_t code;
    uint32_t offset;
    uint32_t name;
    uint32_t never_returns;
};

/* A named text about a process or, with no process, about the part. See result/vocabulary.h. */
struct fact_row {
    uint32_t process;
    uint32_t key;
    uint32_t value; /* the last one stands */
    uint32_t part;  /* not stored */
};

enum thread_kind {
    THREAD_APPLICATION,
    THREAD_JIT,
    THREAD_GC,
    THREAD_JVM_OTHER,
    THREAD_KIND_COUNT,
};

/* The last one for a thread stands. */
struct thread_name_row {
    uint32_t thread;
    uint32_t name;
    uint32_t kind;
};

/* An amount to add to a named total. See result/vocabulary.h. */
struct count_row {
    uint64_t time_us;
    uint64_t amount;
    uint32_t key;
    uint32_t process;
};

enum span_kind {
    SPAN_PAUSE,
    SPAN_MARK, /* has no duration */
    SPAN_TASK,
    SPAN_GC_PAUSE,
    SPAN_SAFEPOINT,
    SPAN_KIND_COUNT,
};

struct span_row {
    uint64_t time_us;
    uint64_t duration_us;
    uint32_t kind;
    uint32_t name;
    uint32_t process;
    uint32_t thread;
};

/* One point of a system time series. */
struct reading_row {
    uint64_t time_us;
    uint64_t value;
    uint32_t metric;
    uint32_t subject; /* a string: the CPU, device or interface */
};

/* What is wrong or less than certain about a sample's stack. Each is a bit number. */
enum sample_flag {
    SAMPLE_TRUNCATED_COPY,    /* deeper than the stack copy */
    SAMPLE_TRUNCATED_PAGE,    /* the copy ended at a page that the kernel could not read */
    SAMPLE_TRUNCATED_DEPTH,   /* more frames than the limit */
    SAMPLE_BROKEN_NATIVE,     /* no usable unwind rule in native code */
    SAMPLE_BROKEN_JVM,        /* no caller found for a frame of generated code */
    SAMPLE_BROKEN_UNMAPPED,   /* an address in no known code */
    SAMPLE_BROKEN_UNREADABLE, /* the JVM's tables are unknown or could not be read */
    SAMPLE_UNNAMED_JAVA,      /* a method whose name could not be read */
    SAMPLE_UNNAMED_UNLOADED,  /* a method whose class or code may have gone meanwhile */
    SAMPLE_UNNAMED_NATIVE,    /* native code without a symbol */
    SAMPLE_UNNAMED_KERNEL,    /* kernel code without a symbol */
    SAMPLE_SCANNED,           /* a caller was found by a checked search, not by a rule */
    SAMPLE_LIVE_READ,         /* finished from live memory */
    SAMPLE_HEAP_FRAMES,       /* a virtual thread with frames still on the heap */
    SAMPLE_COARSE_INLINING,   /* the leaf was compiled without DebugNonSafepoints */
    SAMPLE_UNWOUND_LATE,      /* so long after the sample that its code may have been replaced */
    SAMPLE_FLAG_COUNT,
};

#define SAMPLE_BIT(flag) (1U << (flag))
#define TRUNCATED_BITS                                                                             \
    (SAMPLE_BIT(SAMPLE_TRUNCATED_COPY) | SAMPLE_BIT(SAMPLE_TRUNCATED_PAGE) |                       \
     SAMPLE_BIT(SAMPLE_TRUNCATED_DEPTH))
#define BROKEN_BITS                                                                                \
    (SAMPLE_BIT(SAMPLE_BROKEN_NATIVE) | SAMPLE_BIT(SAMPLE_BROKEN_JVM) |                            \
     SAMPLE_BIT(SAMPLE_BROKEN_UNMAPPED) | SAMPLE_BIT(SAMPLE_BROKEN_UNREADABLE))
#define UNNAMED_BITS                                                                               \
    (SAMPLE_BIT(SAMPLE_UNNAMED_JAVA) | SAMPLE_BIT(SAMPLE_UNNAMED_UNLOADED) |                       \
     SAMPLE_BIT(SAMPLE_UNNAMED_NATIVE) | SAMPLE_BIT(SAMPLE_UNNAMED_KERNEL))

enum wait_kind {
    WAIT_NONE, /* the sample is no wait */
    WAIT_LOCK,
    WAIT_SLEEP,
    WAIT_IO,
    WAIT_CPU,  /* ready to run */
    WAIT_IDLE, /* for work: a pool's thread with an empty queue, or one of the JVM's own */
    WAIT_OTHER,
    WAIT_KIND_COUNT,
};

struct sample_row {
    uint64_t time_us;
    uint64_t weight;      /* in the metric's unit */
    uint64_t duration_us; /* of a wait, which starts at `time_us` */
    uint32_t metric;
    uint32_t thread;
    uint32_t stack;
    uint32_t cpu;
    uint32_t flags;  /* SAMPLE_BITs */
    uint32_t task;   /* a string: the innermost task that the thread was in */
    uint32_t object; /* a string: the lock, file or allocated type */
    uint32_t peer;   /* a thread: the one that held the object */
    uint32_t wait;   /* an enum wait_kind */
    uint32_t count;  /* the waits, calls or allocations that it stands for; 0 if unknown */
};
