/*
 * Allocation that does not return on failure. A size that comes from a target or a file must be
 * bounded before it gets here. Release everything with free().
 */
#pragma once

#include <stddef.h>

#include "common/macros.h"

#define NEVER_NULL __attribute__((returns_nonnull))

/* The handler must not return. Without one, running out of memory aborts. */
void alloc_set_failure_handler(void (*handler)(void));

/*
 * For a process that will fill large tables and soon end. Its heap then lies in huge pages, which
 * cost a tenth as much to touch first, and what it frees is used again, never given back.
 */
void alloc_favour_speed(void);
/* For a long run beside its target. */
void alloc_favour_size(void);

/* For what a library has allocated: it does not return on NULL. */
void *alloc_checked(void *memory) NEVER_NULL;

void *alloc_zeroed(size_t count, size_t size) NEVER_NULL;
void *alloc_resize(void *memory, size_t count, size_t size) NEVER_NULL;
void *alloc_copy(const void *bytes, size_t size) NEVER_NULL;

/* For memory that is about to be written all over: the kernel maps it faster in one go. */
void alloc_prepare(void *memory, size_t size);

char *string_copy(const char *text) NEVER_NULL;
char *string_format(const char *format, ...) PRINTF_LIKE(1) NEVER_NULL;

#define NEW(type) ((type *)alloc_zeroed(1, sizeof(type)))
