#include "collector/agent_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/text.h"

static bool is_file_of_size(int fd, size_t size)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && (size_t)status.st_size == size;
}

int agent_memory_open(pid_t pid, const char *prefix, const char *token, size_t size)
{
    AUTO_FREE char *dir = string_format("/proc/%d/fd", pid);
    AUTO_FREE char *wanted = string_format("/memfd:%s%s (deleted)", prefix, token);
    CLEANUP(closedirp) DIR *entries = opendir(dir);
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        char link[128] = "";
        if (readlinkat(dirfd(entries), entry->d_name, link, sizeof(link) - 1) < 0 ||
            !text_equals(link, wanted))
            continue;
        /* The descriptor may by now be another, which we must not open unless it is a plain file.
         */
        AUTO_CLOSE int handle = openat(dirfd(entries), entry->d_name, O_PATH | O_CLOEXEC);
        if (handle < 0 || !is_file_of_size(handle, size))
            return -1;
        AUTO_FREE char *reopen = string_format("/proc/self/fd/%d", handle);
        return open(reopen, O_RDWR | O_CLOEXEC);
    }
    return -1;
}

void *agent_memory_map(int fd, size_t size)
{
    int seals = fd < 0 ? -1 : fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || !is_file_of_size(fd, size))
        return NULL;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return memory == MAP_FAILED ? NULL : memory;
}
