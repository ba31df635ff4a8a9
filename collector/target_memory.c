#include "collector/target_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/hash.h"

enum {
    LINE_SIZE = 1024,
    LINE_COUNT = UINT8_MAX + 1,
};

/* Lines are taken in turn, so that a round touches as few of our own pages as it can. */
struct line_cache {
    uint64_t epoch;
    uint8_t next;
    uint8_t by_hash[4 * LINE_COUNT];
    bool is_readable[LINE_COUNT];
    uint64_t addresses[LINE_COUNT]; /* 0 for none */
    uint8_t bytes[LINE_COUNT][LINE_SIZE];
};

static void close_file(struct target_memory *memory)
{
    if (memory->has_file)
        close(memory->file_fd);
    memory->has_file = false;
}

/* It takes the same permission, and a system call for each range. */
static ssize_t read_file(struct target_memory *memory, const struct iovec *local,
                         const struct iovec *remote, size_t count)
{
    if (!memory->has_file) {
        AUTO_FREE char *path = string_format("/proc/%d/mem", memory->pid);
        memory->file_fd = open(path, O_RDONLY | O_CLOEXEC);
        memory->has_file = memory->file_fd >= 0;
    }
    if (!memory->has_file) {
        errno = errno == ENOENT || errno == ESRCH ? ESRCH : EPERM;
        return -1;
    }
    ssize_t total = 0, size = 0;
    for (size_t i = 0; i < count; i++) {
        size = preadv(memory->file_fd, &local[i], 1, (off_t)remote[i].iov_base);
        total += MAX(size, 0);
        if (size != (ssize_t)local[i].iov_len)
            break;
    }
    if (total > 0 || (size == 0 && (count == 0 || local->iov_len == 0)))
        return total;
    /* The file is empty once its program has ended. */
    int code = size == 0 ? ESRCH : errno == EIO ? EFAULT : errno;
    if (code != EFAULT && code != EINVAL)
        close_file(memory);
    errno = code;
    return -1;
}

static ssize_t read_process(void *context, const struct memory_range *ranges, size_t count)
{
    struct target_memory *memory = context;
    struct iovec local[MAX_MEMORY_RANGES], remote[MAX_MEMORY_RANGES];
    for (size_t i = 0; i < count; i++) {
        local[i] = (struct iovec){ranges[i].bytes, ranges[i].size};
        remote[i] = (struct iovec){(void *)ranges[i].address, ranges[i].size};
    }
    if (!memory->has_file) {
        ssize_t size = process_vm_readv(memory->pid, local, count, remote, count, 0);
        /* The default seccomp profile of older Docker engines forbids it without SYS_PTRACE. */
        if (size >= 0 || (errno != EPERM && errno != ENOSYS))
            return size;
    }
    return read_file(memory, local, remote, count);
}

void target_memory_init(struct target_memory *memory, pid_t pid)
{
    *memory = (struct target_memory){read_process, memory, .pid = pid, .epoch = 1};
}

void target_memory_deinit(struct target_memory *memory)
{
    close_file(memory);
    free(memory->lines);
    memory->lines = NULL;
}

void target_memory_refresh(struct target_memory *memory)
{
    memory->epoch++;
}

size_t target_read_ranges(struct target_memory *memory, const struct memory_range *ranges,
                          size_t count)
{
    ssize_t size = memory->source(memory->context, ranges, MIN(count, (size_t)MAX_MEMORY_RANGES));
    memory->refusal = size < 0 && errno != EFAULT && errno != EINVAL ? errno : 0;
    return MAX(size, 0);
}

size_t target_read_now(struct target_memory *memory, uint64_t address, void *out, size_t size)
{
    return target_read_ranges(memory, &(struct memory_range){address, out, size}, 1);
}

/* Gives the line that stands for `address`, and says whether it has yet to be read. */
static bool claim_line(struct target_memory *memory, uint64_t address, uint8_t *line)
{
    if (!memory->lines)
        memory->lines = NEW(struct line_cache);
    struct line_cache *lines = memory->lines;
    if (lines->epoch != memory->epoch) {
        memset(lines->addresses, 0, sizeof(lines->addresses));
        lines->epoch = memory->epoch;
        lines->next = 0;
    }
    uint8_t *known = &lines->by_hash[hash_word(address) % COUNT_OF(lines->by_hash)];
    bool is_new = lines->addresses[*known] != address;
    if (is_new)
        lines->addresses[ *known = lines->next++] = address;
    *line = *known;
    return is_new;
}

static const uint8_t *line_at(struct target_memory *memory, uint64_t address)
{
    uint8_t line;
    if (!address)
        return NULL;
    if (claim_line(memory, address, &line))
        memory->lines->is_readable[line] =
            target_read_now(memory, address, memory->lines->bytes[line], LINE_SIZE) == LINE_SIZE;
    return memory->lines->is_readable[line] ? memory->lines->bytes[line] : NULL;
}

void target_prefetch(struct target_memory *memory, const uint64_t *addresses, size_t count)
{
    uint8_t lines[MAX_PREFETCHED];
    struct memory_range ranges[MAX_PREFETCHED];
    size_t missing = 0;
    for (size_t i = 0; i < count && missing < MAX_PREFETCHED; i++) {
        uint64_t address = addresses[i] - addresses[i] % LINE_SIZE;
        if (address && claim_line(memory, address, &lines[missing])) {
            ranges[missing] =
                (struct memory_range){address, memory->lines->bytes[lines[missing]], LINE_SIZE};
            missing++;
        }
    }
    size_t filled = missing ? target_read_ranges(memory, ranges, missing) / LINE_SIZE : 0;
    for (size_t i = 0; i < missing; i++) {
        memory->lines->is_readable[lines[i]] = i < filled;
        if (i >= filled)
            memory->lines->addresses[lines[i]] = 0;
    }
}

static bool read_cached(struct target_memory *memory, uint64_t address, uint8_t *out, size_t size)
{
    while (size > 0) {
        size_t offset = address % LINE_SIZE, step = MIN(size, LINE_SIZE - offset);
        const uint8_t *line = line_at(memory, address - offset);
        if (!line)
            return false;
        memcpy(out, line + offset, step);
        address += step, out += step, size -= step;
    }
    return true;
}

bool target_read(struct target_memory *memory, uint64_t address, void *out, size_t size)
{
    bool is_whole = address >= LINE_SIZE &&
                    (size > LINE_SIZE ? target_read_now(memory, address, out, size) == size
                                      : read_cached(memory, address, out, size));
    if (!is_whole)
        memset(out, 0, size);
    return is_whole;
}

uint64_t target_read_uint(struct target_memory *memory, uint64_t address, size_t size)
{
    uint64_t value = 0;
    target_read(memory, address, &value, MIN(size, sizeof(value)));
    return value;
}

bool target_read_string(struct target_memory *memory, uint64_t address, char *out, size_t size)
{
    size_t length = 0;
    while (length < size - 1) {
        size_t step = MIN(size - 1 - length, LINE_SIZE - (address + length) % LINE_SIZE);
        if (!target_read(memory, address + length, out + length, step))
            return false;
        if (memchr(out + length, '\0', step))
            return true;
        length += step;
    }
    out[length] = '\0';
    return true;
}
