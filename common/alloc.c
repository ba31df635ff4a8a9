#include "common/alloc.h"

#include <limits.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void (*failure_handler)(void);

void alloc_set_failure_handler(void (*handler)(void))
{
    failure_handler = handler;
}

void alloc_favour_speed(void)
{
#ifdef __GLIBC__
    enum {
        RESERVE = 1 << 30,
        USUAL_PAD = 128 << 10,
        LARGEST_MMAP_THRESHOLD = 32 << 20,
    };
    /* One request that the heap must grow for reserves the addresses. If it fails, nothing is lost.
     */
    char *old_end = sbrk(0);
    mallopt(M_MMAP_THRESHOLD, LARGEST_MMAP_THRESHOLD);
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
    mallopt(M_TOP_PAD, RESERVE);
    void *volatile request = malloc(LARGEST_MMAP_THRESHOLD / 2);
    free(request);
    mallopt(M_TOP_PAD, USUAL_PAD);
    char *start = old_end - (uintptr_t)old_end % getpagesize(), *end = sbrk(0);
    if (end > start)
        madvise(start, end - start, MADV_HUGEPAGE);
#endif
}

void alloc_favour_size(void)
{
#ifdef __GLIBC__
    /* Left alone, the first rises, and arrays that keep doubling leave holes in the heap. */
    mallopt(M_MMAP_THRESHOLD, 256 << 10);
    mallopt(M_TRIM_THRESHOLD, 1 << 20);
#endif
}

void *alloc_checked(void *memory)
{
    if (memory)
        return memory;
    if (failure_handler)
        failure_handler();
    abort();
}

void *alloc_zeroed(size_t count, size_t size)
{
    return alloc_checked(calloc(MAX(count, 1), MAX(size, 1)));
}

void *alloc_resize(void *memory, size_t count, size_t size)
{
    return alloc_checked(reallocarray(memory, MAX(count, 1), MAX(size, 1)));
}

void *alloc_copy(const void *bytes, size_t size)
{
    void *copy = alloc_resize(NULL, size, 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

void alloc_prepare(void *memory, size_t size)
{
    enum {
        POPULATE_WRITE = 23, /* Linux 5.14; without it the pages come one by one */
        LEAST_SIZE = 64 << 10,
    };
    if (size < LEAST_SIZE)
        return;
    size_t offset = (uintptr_t)memory % getpagesize();
    madvise((char *)memory - offset, offset + size, POPULATE_WRITE);
}

char *string_copy(const char *text)
{
    return alloc_checked(strdup(text));
}

char *string_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return alloc_checked(length < 0 ? NULL : text);
}
