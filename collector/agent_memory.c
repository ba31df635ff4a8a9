#include "collector/agent_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "collector/procfs.h"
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
    AUTO_FREE char *wanted = string_format("/memfd:%s%s (deleted)", prefix, token);
    int number = procfs_find_descriptor(pid, text_equals, wanted);
    if (number < 0)
        return -1;
    /* The descriptor may by now be another, which we must not open unless it is a plain file. */
    AUTO_FREE char *link = string_format("/proc/%d/fd/%d", pid, number);
    AUTO_CLOSE int handle = open(link, O_PATH | O_CLOEXEC);
    if (handle < 0 || !is_file_of_size(handle, size))
        return -1;
    AUTO_FREE char *reopen = string_format("/proc/self/fd/%d", handle);
    return open(reopen, O_RDWR | O_CLOEXEC);
}

void *agent_memory_map(int fd, size_t size)
{
    int seals = fd < 0 ? -1 : fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || !is_file_of_size(fd, size))
        return NULL;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return memory == MAP_FAILED ? NULL : memory;
}
