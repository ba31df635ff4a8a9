/*
 * Large libraries that few runs need are loaded at their first call. Linked as usual, they would
 * add 9 ms and 13 MB to every run. Each has a header here, which lists the functions that we call.
 */
#pragma once

#include <stdbool.h>

/* `library` is the name for the linker's -l. Without this check, a failure ends the program. */
bool lazy_library_load(const char *library);
/* Returns why one of them cannot be loaded, or NULL. */
const char *lazy_library_load_all(void);
/* The handler must not return. */
void lazy_library_set_failure_handler(void (*handler)(const char *reason));

/* `address` remembers the answer. */
void *lazy_library_symbol(void *_Atomic *address, const char *library, const char *name);

#define LAZY(library, function)                                                                    \
    ((__typeof__(&(function)))({                                                                   \
        static void *_Atomic lazy_address;                                                         \
        lazy_library_symbol(&lazy_address, library, #function);                                    \
    }))

/* Made by the build: the names for dlopen(), and then NULL. */
extern const char *const lazy_library_sonames[];
