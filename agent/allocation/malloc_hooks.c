/*
 * The allocator's functions, as libprofmalloc.so stands in front of them. Each passes its call on
 * to whichever allocator comes next, and the blocks are that one's own, with no header of ours. So
 * a block may be allocated or freed past us without harm.
 */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "agent/allocation/malloc_sampler.h"
#include "agent/allocation/malloc_watch.h"
#include "agent/libc_support.h"

#ifndef PR_SET_NO_NEW_PRIVS
#define PR_SET_NO_NEW_PRIVS 38
#endif

enum function {
    FREE,
    MALLOC,
    CALLOC,
    REALLOC,
    POSIX_MEMALIGN,
    ALIGNED_ALLOC,
    MEMALIGN,
    VALLOC,
    PRCTL,
    FUNCTION_COUNT
};

static void *_Atomic found[FUNCTION_COUNT];

/* NULL for dlsym's own calls. Before glibc 2.34 it makes one, and does without the memory. */
static __attribute__((noinline, cold)) void *find_all(enum function wanted)
{
    static const char *const names[FUNCTION_COUNT] = {"free",     "malloc",         "calloc",
                                                      "realloc",  "posix_memalign", "aligned_alloc",
                                                      "memalign", "valloc",         "prctl"};
    static __thread volatile bool is_looking;
    if (is_looking)
        return NULL;
    is_looking = true;
    int saved_errno = errno;
    for (size_t i = 0; i < FUNCTION_COUNT; i++)
        found[i] = dlsym(RTLD_NEXT, names[i]);
    errno = saved_errno;
    is_looking = false;
    return found[wanted];
}

static inline void *next_function(enum function function)
{
    void *next = found[function];
    return next ? next : find_all(function);
}

#define NEXT(name, function) ((__typeof__(&name))next_function(function))

/* One function of an allocator may call another, as musl's calloc does, which must not count. */
static inline int64_t suspend_countdown(void)
{
    int64_t bytes_left = countdown.bytes_left;
    countdown.bytes_left = INT64_MAX;
    return bytes_left;
}

static inline void *count(int64_t bytes_left, void *block, size_t size)
{
    if (__builtin_expect(size <= (size_t)bytes_left, 1)) {
        countdown.bytes_left = bytes_left - (int64_t)size;
        return block;
    }
    countdown.bytes_left = bytes_left;
    malloc_sampler_take(block, size);
    return block;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved. */

EXPORT void *malloc(size_t size)
{
    __auto_type next = NEXT(malloc, MALLOC);
    int64_t bytes_left = suspend_countdown();
    return count(bytes_left, next ? next(size) : NULL, size);
}

EXPORT void *calloc(size_t items, size_t size)
{
    __auto_type next = NEXT(calloc, CALLOC);
    int64_t bytes_left = suspend_countdown();
    return count(bytes_left, next ? next(items, size) : NULL, items * size);
}

EXPORT void free(void *block)
{
    __auto_type next = NEXT(free, FREE);
    if (__builtin_expect(watch_may_have(block), 0))
        malloc_sampler_release(block);
    if (next)
        next(block);
}

/* It counts as a free and an allocation, even where the block stays in its place. */
EXPORT void *realloc(void *block, size_t size)
{
    __auto_type next = NEXT(realloc, REALLOC);
    if (watch_may_have(block))
        malloc_sampler_release(block);
    int64_t bytes_left = suspend_countdown();
    return count(bytes_left, next ? next(block, size) : NULL, size);
}

EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
    __auto_type next = NEXT(posix_memalign, POSIX_MEMALIGN);
    int64_t bytes_left = suspend_countdown();
    int code = next ? next(block, alignment, size) : ENOMEM;
    count(bytes_left, code == 0 ? *block : NULL, size);
    return code;
}

static void *allocate_aligned(enum function function, size_t alignment, size_t size)
{
    __auto_type next = NEXT(memalign, function);
    int64_t bytes_left = suspend_countdown();
    return count(bytes_left, next ? next(alignment, size) : NULL, size);
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    return allocate_aligned(ALIGNED_ALLOC, alignment, size);
}

EXPORT void *memalign(size_t alignment, size_t size)
{
    return allocate_aligned(MEMALIGN, alignment, size);
}

EXPORT void *valloc(size_t size)
{
    __auto_type next = NEXT(malloc, VALLOC);
    int64_t bytes_left = suspend_countdown();
    return count(bytes_left, next ? next(size) : NULL, size);
}

/* A sandbox may kill its program for a system call of ours. */
EXPORT int prctl(int option, ...)
{
    if (option == PR_SET_NO_NEW_PRIVS || option == PR_SET_SECCOMP)
        malloc_sampler_stop();
    va_list rest;
    va_start(rest, option);
    unsigned long a = va_arg(rest, unsigned long), b = va_arg(rest, unsigned long),
                  c = va_arg(rest, unsigned long), d = va_arg(rest, unsigned long);
    va_end(rest);
    return NEXT(prctl, PRCTL)(option, a, b, c, d);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
