#include "common/lazy/library.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/text.h"

static void (*failure_handler)(const char *reason);

void lazy_library_set_failure_handler(void (*handler)(const char *reason))
{
    failure_handler = handler;
}

/* Never closed, so all calls give the same handle. */
static void *open_file(const char *soname)
{
    return dlopen(soname, RTLD_LAZY | RTLD_LOCAL);
}

static void *open_library(const char *library)
{
    AUTO_FREE char *name = string_format("lib%s.so", library);
    const char *const *soname = lazy_library_sonames;
    while (*soname && !text_starts_with(*soname, name))
        soname++;
    return open_file(*soname ? *soname : name);
}

bool lazy_library_load(const char *library)
{
    return open_library(library);
}

const char *lazy_library_load_all(void)
{
    for (const char *const *soname = lazy_library_sonames; *soname; soname++)
        if (!open_file(*soname))
            return dlerror();
    return NULL;
}

void *lazy_library_symbol(void *_Atomic *address, const char *library, const char *name)
{
    if (!*address) {
        void *handle = open_library(library);
        *address = handle ? dlsym(handle, name) : NULL;
    }
    if (*address)
        return *address;
    if (failure_handler)
        failure_handler(dlerror());
    abort();
}
