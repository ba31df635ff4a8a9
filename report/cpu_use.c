/*
 * A stack is read from its root to its leaf, and each frame's role changes the verdict.
 * Distributions strip these runtimes, so that only their entry points have names: the rest goes by
 * its library.
 */
#include "report/cpu_use.h"

#include <fnmatch.h>

#include "common/text.h"
#include "report/naming.h"

enum {
    MAX_PATTERNS = 24
};

enum role {
    IS_PROGRAM, /* effective, even if a runtime has called it */
    WAITS,      /* spin, with all that it calls but the program */
    MANAGES,    /* overhead, in the same way */
    HOSTS,      /* overhead itself, but it both runs the program's code and waits for more */
    IS_HIDDEN,  /* unnamed OpenMP code: outside MANAGES, nearly all its time is spin */
    SERVES,     /* whatever its caller is */
    IS_LIBC,    /* the same, but a host's callee is the program's, after a tail call */
};

enum subject_kind {
    FUNCTIONS,
    MODULES,
};

/* The first match wins. Functions match without leading underscores, as glibc has many aliases. */
static const struct pattern_row {
    enum subject_kind subject;
    enum role role;
    bool is_mpi;
    const char *patterns[MAX_PATTERNS];
} rows[] = {
    /* MPI. A leading P, of the profiling interface, is left out too. */
    {FUNCTIONS,
     WAITS,
     true,
     {"MPI_Barrier",         "MPI_Wait*",      "MPI_Test*",      "MPI_Probe",
      "MPI_Iprobe",          "MPI_Mprobe",     "MPI_Recv",       "MPI_Send",
      "MPI_Ssend",           "MPI_Sendrecv*",  "MPI_Bcast",      "MPI_Reduce",
      "MPI_Reduce_scatter*", "MPI_Allreduce",  "MPI_Allgather*", "MPI_Alltoall*",
      "MPI_Gather*",         "MPI_Scatter*",   "MPI_Scan",       "MPI_Win_fence",
      "MPI_Win_wait",        "MPI_Win_flush*", "opal_progress"}},
    {FUNCTIONS, MANAGES, true, {"MPI_[A-Z]*"}},
    /* OpenMP: libgomp, then libomp. */
    {FUNCTIONS,
     WAITS,
     false,
     {"GOMP_barrier*", "GOMP_critical*_start", "GOMP_atomic_start", "GOMP_ordered_start",
      "GOMP_taskwait*", "GOMP_taskgroup_end", "GOMP_loop_end", "GOMP_sections_end",
      "gomp_*barrier_wait*", "gomp_mutex_lock*", "gomp_sem_wait*", "omp_set_lock*",
      "omp_set_nest_lock*"}},
    {FUNCTIONS,
     WAITS,
     false,
     {"kmpc_barrier*", "kmpc_critical*", "kmpc_ordered", "kmpc_omp_taskwait", "kmpc_end_taskgroup",
      "kmpc_set_*lock", "kmpc_reduce", "kmpc_end_reduce", "kmp_*barrier*", "kmp_wait*",
      "kmp_acquire_*lock*", "kmp_flag*::wait*", "kmp_yield"}},
    {FUNCTIONS, HOSTS, false, {"GOMP_parallel*", "GOMP_teams*", "gomp_*", "kmpc_fork_*", "kmp_*"}},
    {FUNCTIONS, MANAGES, false, {"GOMP_*", "kmpc_*"}},
    /* oneTBB. Its other templates are left to the program, whose code is inlined into them. */
    {FUNCTIONS,
     WAITS,
     false,
     {"tbb::detail::d?::spin_wait*", "tbb::detail::d?::timed_spin_wait*",
      "tbb::detail::d?::atomic_backoff::*", "tbb::detail::d?::machine_pause",
      "tbb::detail::d?::spin_*mutex::lock*", "tbb::detail::r1::*receive_or_steal_task*",
      "tbb::detail::r1::wait_on_address", "tbb::detail::r1::acquire*"}},
    {FUNCTIONS,
     MANAGES,
     false,
     {"tbb::detail::r1::spawn", "tbb::detail::r1::*allocate*", "tbb::detail::r1::initialize",
      "tbb::detail::r1::notify_*", "tbb::detail::d?::wait_context::*"}},
    {FUNCTIONS, HOSTS, false, {"tbb::detail::r1::*"}},
    /* pthread. */
    {FUNCTIONS,
     WAITS,
     false,
     {"pthread_spin_lock", "pthread_spin_trylock", "pthread_mutex_lock", "pthread_mutex_t*lock*",
      "pthread_mutex_clocklock*", "pthread_rwlock_*rdlock*", "pthread_rwlock_*wrlock*",
      "pthread_cond_*wait*", "pthread_barrier_wait", "sem_*wait*", "new_sem_wait*", "sched_yield"}},
    {FUNCTIONS,
     MANAGES,
     false,
     {"pthread_mutex_unlock*", "pthread_rwlock_unlock", "pthread_spin_unlock",
      "pthread_cond_signal", "pthread_cond_broadcast", "pthread_create*", "sem_post",
      "new_sem_post"}},
    /* By name as well as by library, for static programs. */
    {FUNCTIONS, SERVES, false, {"syscall", "futex_*", "lll_*", "do_spin", "do_wait"}},

    {MODULES, MANAGES, true, {"libmpi.so*", "libmpi_*", "libmpich*", "libmpifort*"}},
    {MODULES, IS_HIDDEN, false, {"libgomp[.-]*", "libomp[.-]*", "libiomp5*"}},
    {MODULES, HOSTS, false, {"libtbb.so*"}},
    {MODULES, IS_LIBC, false, {"libc.so*", "libc-*", "libpthread*", "ld-*", "?vdso?"}},
};

struct meaning {
    uint8_t role;
    bool is_mpi;
};

static struct meaning look_up(enum subject_kind subject, const char *name)
{
    for (const struct pattern_row *row = rows; row < rows + COUNT_OF(rows); row++) {
        for (size_t i = 0; row->subject == subject && i < MAX_PATTERNS && row->patterns[i]; i++) {
            const char *pattern = row->patterns[i];
            if ((*pattern == *name || *pattern == '?') && fnmatch(pattern, name, 0) == 0)
                return (struct meaning){row->role, row->is_mpi};
        }
    }
    return (struct meaning){IS_PROGRAM, false};
}

static const char *without_alias_prefix(const char *name)
{
    name += strspn(name, "_");
    if (text_starts_with(name, "GI_"))
        name += strlen("GI") + strspn(name + strlen("GI"), "_");
    return name + text_starts_with(name, "PMPI_");
}

static struct meaning meaning_of(const struct result *result, const struct function_row *function,
                                 const struct meaning *of_module)
{
    if (function->kind != KIND_NATIVE)
        return (struct meaning){function->kind == KIND_KERNEL ? SERVES : IS_PROGRAM, false};
    const char *name = name_or_unknown(result, function->name);
    struct meaning meaning = look_up(FUNCTIONS, without_alias_prefix(name));
    if (meaning.role != IS_PROGRAM)
        return meaning;
    meaning = of_module[function->module];
    if (meaning.role == IS_HIDDEN && !text_starts_with(name, "func@0x") &&
        !text_equals(name, FUNCTION_UNKNOWN))
        meaning.role = HOSTS;
    return meaning;
}

static struct meaning *find_meanings(const struct result *result)
{
    size_t module_count = result_row_count(result, TABLE_MODULES);
    AUTO_FREE struct meaning *of_module = alloc_zeroed(module_count, sizeof(*of_module));
    for (uint32_t id = 1; id < module_count; id++)
        of_module[id] = look_up(MODULES, result_string(result, result_module(result, id)->name));

    size_t count = result_row_count(result, TABLE_FUNCTIONS);
    struct meaning *of_function = alloc_zeroed(count, sizeof(*of_function));
    for (uint32_t id = 1; id < count; id++)
        of_function[id] = meaning_of(result, result_function(result, id), of_module);
    return of_function;
}

/* Returns the role that stands for the stack. `caller` is that of the stack without this frame. */
static enum role follow(enum role caller, enum role role, bool is_inlined, bool is_in_mpi)
{
    bool binds = caller == WAITS || caller == MANAGES;
    switch (role) {
    case IS_PROGRAM:
        /* An MPI has many libraries, and hardly ever calls the program. */
        return is_in_mpi || (binds && is_inlined) ? caller : IS_PROGRAM;
    case WAITS:
        return WAITS;
    case SERVES:
        return caller;
    case IS_LIBC:
        return binds ? caller : IS_PROGRAM;
    default:
        return binds ? caller : role;
    }
}

/* All that matters about a frame, or about a stack, fits a byte: an enum role and these bits. */
enum {
    ROLE_MASK = 7,
    IN_MPI = 8,
    INLINED = 16, /* of a frame */
};

static uint8_t *describe_frames(const struct result *result)
{
    AUTO_FREE struct meaning *meanings = find_meanings(result);
    size_t count = result_row_count(result, TABLE_FRAMES);
    uint8_t *of_frame = alloc_zeroed(count, sizeof(uint8_t));
    for (uint32_t id = 0; id < count; id++) {
        const struct frame_row *frame = result_frame(result, id);
        struct meaning meaning = meanings[frame->function];
        of_frame[id] =
            meaning.role | (meaning.is_mpi ? IN_MPI : 0) | (frame->inlined ? INLINED : 0);
    }
    return of_frame;
}

uint8_t *cpu_use_find(const struct result *result)
{
    static const uint8_t use_of_role[ROLE_MASK + 1] = {
        [IS_PROGRAM] = USE_EFFECTIVE, [WAITS] = USE_SPIN,     [MANAGES] = USE_OVERHEAD,
        [HOSTS] = USE_OVERHEAD,       [IS_HIDDEN] = USE_SPIN,
    };
    AUTO_FREE uint8_t *of_frame = describe_frames(result);
    size_t count = result_row_count(result, TABLE_STACKS);
    const struct stack_row *stacks = result_stack(result, 0);
    AUTO_FREE uint8_t *of_stack = alloc_zeroed(count, sizeof(uint8_t));
    uint8_t *uses = alloc_zeroed(count, sizeof(uint8_t));
    for (uint32_t id = 1; id < count; id++) {
        uint8_t caller = of_stack[stacks[id].caller], frame = of_frame[stacks[id].frame];
        if (((caller | frame) & ~INLINED) == IS_PROGRAM)
            continue;
        uint8_t in_mpi = (caller | frame) & IN_MPI;
        enum role role = follow(caller & ROLE_MASK, frame & ROLE_MASK, frame & INLINED, in_mpi);
        of_stack[id] = role | in_mpi;
        uses[id] = use_of_role[role] | (in_mpi ? USE_IN_MPI : 0);
    }
    return uses;
}
