/* The keys of facts and counts. They are stored: never change one's spelling or meaning. */
#pragma once

/* Facts about a part. Any may be absent. */
#define FACT_ANALYSIS "analysis"             /* several are joined by commas */
#define FACT_RANK "rank"                     /* in an MPI job: a decimal number */
#define FACT_RANK_COUNT "rank.count"         /* of the job, if its launcher says */
#define FACT_TARGET_FAILURE "target.failure" /* "exited with status 3", "was killed by..." */
#define FACT_PROF_VERSION "prof.version"
#define FACT_COMMAND "command" /* also of a process; quoted as for a shell */
#define FACT_WORKING_DIR "working-dir"
#define FACT_SOURCE_DIRS "source-dirs"           /* absolute, and joined by colons */
#define FACT_TARGET "target"                     /* "launch", "attach" or "system" */
#define FACT_TARGET_CONTAINER "target.container" /* with -target-container: as FACT_CONTAINER */
#define FACT_CPU_QUOTA "cgroup.cpu-quota"        /* of the target, in CPUs: a decimal number */
#define FACT_USER "user"
#define FACT_HOST "host"
#define FACT_OS "os"
#define FACT_KERNEL "kernel"
#define FACT_CPU_MODEL "cpu.model"
#define FACT_CPU_COUNT "cpu.count"
#define FACT_SAMPLING_MODE "sampling.mode"          /* "hw" or "sw" */
#define FACT_SAMPLING_REASON "sampling.reason"      /* why that mode, in words */
#define FACT_SAMPLERS "sampling.samplers"           /* in sw mode: "signals", "ptrace" or both */
#define FACT_UNSAMPLED "sampling.unsampled"         /* a process that none could sample, and why */
#define FACT_SAMPLING_INTERVAL "sampling.period-ns" /* a decimal number */
#define FACT_SAMPLING_SCOPE "sampling.scope"        /* "thread", "per-cpu" or "system" */
#define FACT_SAMPLING_CPUS "sampling.cpus"          /* with commas, unless all were sampled */
#define FACT_STACKS "sampling.stacks"               /* "true" or "false" */
#define FACT_KERNEL_HIDDEN "sampling.kernel-hidden" /* why kernel time is not sampled, if so */
#define FACT_END_REASON "end.reason"                /* what ended the collection, in words */
#define FACT_RING_BUFFER "ring-buffer-us"           /* only the last so many microseconds count */
#define FACT_EVENTS "sampling.events"               /* NAME:sa=PERIOD for each, with commas */
#define FACT_COUNTED_PREFIX                                                                        \
    "sampling.counted."                 /* the percentage of the time an event had a counter */
#define FACT_WAIT_TIMING "waits.timing" /* "switches" or "polling" */
#define FACT_ALLOCATION_INTERVAL "allocation.interval"      /* in bytes: a decimal number */
#define FACT_JAVA_UNSAMPLED "allocation.java-unsampled"     /* which JVM's were not, and why */
#define FACT_NATIVE_UNSAMPLED "allocation.native-unsampled" /* why malloc was not sampled */
#define FACT_LIVE_LEFT_OUT "allocation.live-left-out" /* what `live` does not count, in words */
#define FACT_JIT_HINT "jit.hint" /* which runtime's functions have no names, and the remedy */
#define FACT_LABEL_PREFIX "label."

/* Facts about a process. */
#define FACT_NAME "name"           /* for a JVM, with its main class */
#define FACT_CONTAINER "container" /* its name, or else its short id */
#define FACT_JVM_VERSION "jvm.version"
#define FACT_JVM_AGENT "jvm.agent"     /* "loaded", or why the JVM was read from outside only */
#define FACT_JVM_PROBLEM "jvm.problem" /* why its tables could not be read, and what is missing */

/* Counts. */
#define COUNT_LOST_RING "lost.ring-full"         /* samples that the kernel dropped */
#define COUNT_LOST_THROTTLED "lost.throttled"    /* samples not taken, estimated from the time */
#define COUNT_LOST_BACKLOG "lost.backlog"        /* samples dropped since writing fell behind */
#define COUNT_LOST_AGENT "lost.agent-records"    /* code map records, not samples */
#define COUNT_LOST_IO_CALLS "lost.io-calls"      /* calls whose bytes are not counted */
#define COUNT_ACCOUNT_USER "account.user-ns"     /* the kernel's account of the targets' time */
#define COUNT_ACCOUNT_KERNEL "account.kernel-ns" /* the same, in the kernel */
#define COUNT_QUOTA_PERIODS "cgroup.periods"     /* of FACT_CPU_QUOTA, in which the group ran */
#define COUNT_THROTTLED_PERIODS "cgroup.throttled-periods" /* those in which it used it up */
#define COUNT_THROTTLED_TIME "cgroup.throttled-ns"         /* held back, summed over the CPUs */
#define COUNT_THREADS "threads"                            /* threads seen, sampled or not */
#define COUNT_SHORT_THREADS "threads.short"                /* threads that ended without a sample */
/* With a decimal number N after it: the nanoseconds in which N of the targets' threads ran. */
#define COUNT_CONCURRENCY_PREFIX "concurrency."

/* The metrics of uarch-exploration, from which reports derive rates. The last four count slots. */
#define EVENT_CYCLES "cycles"
#define EVENT_INSTRUCTIONS "instructions"
#define EVENT_CACHE_REFERENCES "cache-references"
#define EVENT_CACHE_MISSES "cache-misses"
#define EVENT_BRANCHES "branches"
#define EVENT_BRANCH_MISSES "branch-misses"
#define EVENT_SLOTS "pipeline-slots"
#define EVENT_RETIRING "retiring-slots"
#define EVENT_FRONT_END "front-end-bound-slots"
#define EVENT_BACK_END "back-end-bound-slots"
