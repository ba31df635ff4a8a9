/*
 * The format has no times, and of two lines that overlap perf takes either. So a line stays, even
 * after its code is unloaded, until other code takes its place; then it is blanked. When blanks
 * make up most of the file, a fresh one replaces it.
 */
#include "agent/perf_map.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/libc_support.h"

enum {
    MAX_NAME_SIZE = 1024,
    MAX_LINE_SIZE = MAX_NAME_SIZE + 40,
    TOLERATED_BLANK_BYTES = 16 << 10,
};

struct entry {
    uintptr_t start, end;
    off_t file_offset;
    char *line;
    bool is_stub;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int map_fd = -1;
static struct entry *entries; /* by address; no two overlap, so the code cache bounds them */
static size_t entry_count, entry_capacity;
static off_t file_size, blank_bytes;

static bool write_entries(int fd)
{
    char block[16 * MAX_LINE_SIZE];
    size_t used = 0;
    for (size_t i = 0; i < entry_count; i++) {
        used = stpcpy(block + used, entries[i].line) - block;
        if (i + 1 == entry_count || used + MAX_LINE_SIZE > sizeof(block)) {
            if (write(fd, block, used) != (ssize_t)used)
                return false;
            used = 0;
        }
    }
    return true;
}

/* Anyone may have put a link at the map's name, so that name is never opened. */
static bool replace_file(void)
{
    char path[32], temporary[48];
    snprintf(path, sizeof(path), PERF_MAP_PATH_FORMAT, getpid());
    snprintf(temporary, sizeof(temporary), "%s.XXXXXX", path);
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return false;
    fd = move_above_standard_descriptors(fd);
    if (fd < 0 || !write_entries(fd) || rename(temporary, path) < 0) {
        int code = errno;
        unlink(temporary);
        close(fd);
        errno = code;
        return false;
    }
    if (map_fd >= 0)
        close(map_fd);
    map_fd = fd;
    file_size = blank_bytes = 0;
    for (size_t i = 0; i < entry_count; i++) {
        entries[i].file_offset = file_size;
        file_size += (off_t)strlen(entries[i].line);
    }
    return true;
}

bool perf_map_open(void)
{
    pthread_mutex_lock(&lock);
    bool is_open = map_fd >= 0 || replace_file();
    pthread_mutex_unlock(&lock);
    return is_open;
}

bool perf_map_is_open(void)
{
    return map_fd >= 0;
}

static size_t first_ending_after(uintptr_t address)
{
    size_t low = 0, high = entry_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (entries[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void blank_and_free(struct entry *entry)
{
    size_t length = strlen(entry->line);
    memset(entry->line, '\n', length);
    if (pwrite(map_fd, entry->line, length, entry->file_offset) >= 0)
        blank_bytes += (off_t)length;
    free(entry->line);
}

static bool reserve_entry(void)
{
    if (entry_count < entry_capacity)
        return true;
    size_t capacity = 2 * entry_capacity + 1024;
    struct entry *grown = realloc(entries, capacity * sizeof(*grown));
    if (grown) {
        entries = grown;
        entry_capacity = capacity;
    }
    return grown;
}

static bool insert(struct entry entry)
{
    size_t first = first_ending_after(entry.start), after = first;
    for (; after < entry_count && entries[after].start < entry.end; after++)
        /* A stub is reported more than once, and so is the block that holds it. */
        if (entry.is_stub && entries[after].is_stub && entries[after].start >= entry.start &&
            entries[after].end <= entry.end)
            return false;
    size_t length = strlen(entry.line);
    if (!reserve_entry() || pwrite(map_fd, entry.line, length, file_size) != (ssize_t)length)
        return false;
    entry.file_offset = file_size;
    file_size += (off_t)length;
    for (size_t i = first; i < after; i++)
        blank_and_free(&entries[i]);
    memmove(entries + first + 1, entries + after, (entry_count - after) * sizeof(*entries));
    entries[first] = entry;
    entry_count += 1 - (after - first);
    if (blank_bytes > file_size / 2 + TOLERATED_BLANK_BYTES && !replace_file())
        blank_bytes = 0;
    return true;
}

/* From modified UTF-8 to a line's worth of UTF-8, in place. */
static void make_printable(char *name)
{
    unsigned char *out = (unsigned char *)name;
    for (const unsigned char *in = out; *in;) {
        if (in[0] == 0xed && (in[1] & 0xf0) == 0xa0 && in[2] && in[3] == 0xed &&
            (in[4] & 0xf0) == 0xb0 && in[5]) {
            uint32_t code = 0x10000 + ((in[1] & 0xf) << 16 | (in[2] & 0x3f) << 10 |
                                       (in[4] & 0xf) << 6 | (in[5] & 0x3f));
            in += 6;
            *out++ = 0xf0 | code >> 18;
            for (int shift = 12; shift >= 0; shift -= 6)
                *out++ = 0x80 | (code >> shift & 0x3f);
        } else if (in[0] < ' ' || in[0] == 0x7f || in[0] == 0xc0) {
            in += in[0] == 0xc0 && in[1] ? 2 : 1;
            *out++ = '?';
        } else {
            *out++ = *in++;
        }
    }
    *out = '\0';
}

static void add(char *name, const void *code, jint size, bool is_stub)
{
    make_printable(name);
    struct entry entry = {(uintptr_t)code, (uintptr_t)code + size, .is_stub = is_stub};
    if (size <= 0 || asprintf(&entry.line, "%" PRIxPTR " %x %s\n", entry.start, size, name) < 0)
        return;
    pthread_mutex_lock(&lock);
    if (!insert(entry))
        free(entry.line);
    pthread_mutex_unlock(&lock);
}

void perf_map_add_method(jvmtiEnv *jvmti, jmethodID method, const void *code, jint size)
{
    jclass holder;
    if (!perf_map_is_open() || (*jvmti)->GetMethodDeclaringClass(jvmti, method, &holder))
        return;
    char *signature = NULL, *method_name = NULL;
    if (!(*jvmti)->GetClassSignature(jvmti, holder, &signature, NULL) &&
        !(*jvmti)->GetMethodName(jvmti, method, &method_name, NULL, NULL) && signature[0] == 'L') {
        char name[MAX_NAME_SIZE];
        snprintf(name, sizeof(name), "%.*s.%s", (int)strlen(signature) - 2, signature + 1,
                 method_name);
        for (char *slash = name; (slash = strchr(slash, '/'));)
            *slash = '.';
        add(name, code, size, false);
    }
    (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)method_name);
}

void perf_map_add_stub(const char *name, const void *code, jint size)
{
    if (!perf_map_is_open())
        return;
    char copy[MAX_NAME_SIZE];
    snprintf(copy, sizeof(copy), "%s", name);
    add(copy, code, size, true);
}
