#include "agent/main_stack.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGEMAP_PRESENT (UINT64_C(1) << 63)
#define PAGEMAP_OF_FILE (UINT64_C(1) << 61)

enum {
    PAGE_SIZE = 4096,
    COPY_SIZE = 64 << 10
};

static _Atomic uintptr_t fence; /* 0 for none */

/* 0 if `here` is not on this thread's own stack. */
static uintptr_t stack_top(uintptr_t here)
{
    pthread_attr_t attributes;
    void *start;
    size_t size;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return 0;
    bool is_own =
        pthread_attr_getstack(&attributes, &start, &size) == 0 && here - (uintptr_t)start < size;
    pthread_attr_destroy(&attributes);
    return is_own ? (uintptr_t)start + size : 0;
}

static int starts_read_only_segment(struct dl_phdr_info *library, size_t size, void *address)
{
    (void)size;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) &&
            library->dlpi_addr + segment->p_vaddr == (uintptr_t)address)
            return true;
    }
    return false;
}

/* The library is never closed, so that nothing else comes to lie at the address. */
static bool hold_library_at(void *address)
{
    Dl_info library;
    return dladdr(address, &library) && library.dli_fbase == address &&
           dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD) &&
           dl_iterate_phdr(starts_read_only_segment, address);
}

void main_stack_prepare(void)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0), top = stack_top(here);
    /* The JVM starts up under a frame with a large, unused buffer, where copies would stop. */
    for (uintptr_t page = here; page < top && page < here + COPY_SIZE; page += PAGE_SIZE)
        (void)*(volatile const char *)page;
    if (top && hold_library_at((void *)top))
        fence = top;
}

/* Once a debugger or a hook has written to a page, it is no longer the file's. */
static bool is_present_and_unchanged(uintptr_t page)
{
    int fd = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    uint64_t entry;
    ssize_t got = pread(fd, &entry, sizeof(entry), (off_t)(page / PAGE_SIZE * sizeof(entry)));
    close(fd);
    return got == sizeof(entry) && entry & PAGEMAP_PRESENT && entry & PAGEMAP_OF_FILE;
}

void main_stack_fence(void)
{
    uintptr_t page = fence;
    if (page && is_present_and_unchanged(page))
        madvise((void *)page, PAGE_SIZE, MADV_DONTNEED);
}
