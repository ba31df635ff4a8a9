/* Reads another process's memory, which is untrusted and changes under us. Never writes to it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct memory_range {
    uint64_t address;
    void *bytes;
    size_t size;
};

/* Fills the ranges in order until one fails, and returns the bytes read; or -1 with errno. */
typedef ssize_t memory_source(void *context, const struct memory_range *ranges, size_t count);

struct target_memory {
    memory_source *source;
    void *context;
    pid_t pid;
    int refusal;   /* the errno, once the process is gone or we may not read it */
    bool has_file; /* /proc/PID/mem, where process_vm_readv() is refused */
    int file_fd;
    uint64_t epoch;
    struct line_cache *lines;
};

void target_memory_init(struct target_memory *memory, pid_t pid);
void target_memory_deinit(struct target_memory *memory);

/* Small reads are cached until this is called. */
void target_memory_refresh(struct target_memory *memory);

/* Brings the bytes at a few addresses into that cache with one system call. */
void target_prefetch(struct target_memory *memory, const uint64_t *addresses, size_t count);

/* On failure `out` is zeroed. */
bool target_read(struct target_memory *memory, uint64_t address, void *out, size_t size);
/* An unsigned integer of at most 8 bytes; 0 on failure. */
uint64_t target_read_uint(struct target_memory *memory, uint64_t address, size_t size);
/* Cuts a longer string short. */
bool target_read_string(struct target_memory *memory, uint64_t address, char *out, size_t size);

static inline uint64_t target_read_word(struct target_memory *memory, uint64_t address)
{
    return target_read_uint(memory, address, sizeof(uint64_t));
}

/* These two pass the cache by, and return how many bytes they read before the first failure. */
size_t target_read_now(struct target_memory *memory, uint64_t address, void *out, size_t size);
size_t target_read_ranges(struct target_memory *memory, const struct memory_range *ranges,
                          size_t count);

enum {
    MAX_MEMORY_RANGES = 256,
    MAX_PREFETCHED = 8,
};
