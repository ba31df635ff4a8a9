#include "collector/jit/jit_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "collector/procfs.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"
#include "native/rooted_file.h"

/* Both a file's times and a process's start are rounded to a tick. */
#define CLOCK_SLACK_NS (30 * NS_PER_MS)

enum {
    CHUNK_SIZE = 64 << 10,
    MAX_BYTES_AT_ONCE = 64 << 20,
    MAX_ENTRY_SIZE = 32 << 20,
};

static uid_t file_system_uid(pid_t pid)
{
    enum {
        UID_FIELDS = 4
    };
    AUTO_FREE char *ids = procfs_status_field(pid, "Uid");
    uid_t uid = geteuid();
    char *next = ids;
    for (int i = 0; ids && i < UID_FIELDS; i++)
        uid = strtoul(next, &next, 10);
    return uid;
}

void jit_home_init(struct jit_home *home, pid_t pid, uint64_t start_ns)
{
    struct process_stat stat;
    bool has_stat = procfs_read_stat(pid, &stat);
    uint64_t age_ns = has_stat ? process_stat_age_ns(&stat) : monotonic_ns() - start_ns;
    *home = (struct jit_home){.start_unix_ns = clock_ns(CLOCK_REALTIME) - age_ns - CLOCK_SLACK_NS,
                              .uid = file_system_uid(pid),
                              .inner_pid = procfs_inner_id(pid),
                              .root_fd = procfs_open_root(pid)};
    home->is_known = home->root_fd >= 0 && home->inner_pid > 0;
    if (home->is_known)
        return;
    closep(&home->root_fd);
    home->root_fd = open("/", O_PATH | O_CLOEXEC);
    home->inner_pid = pid;
}

void jit_home_deinit(struct jit_home *home)
{
    closep(&home->root_fd);
}

static int open_folder_of(const struct jit_home *home, const char *path)
{
    AUTO_FREE char *folder = string_format("%.*s.", (int)(path_base_name(path) - path), path);
    return rooted_folder_open(home->root_fd, folder);
}

static bool is_since_start(const struct jit_home *home, struct statx_timestamp time)
{
    return time.tv_sec * NS_PER_S + time.tv_nsec >= home->start_unix_ns;
}

static bool is_its_own(const struct jit_home *home, int path_fd, struct statx *status)
{
    return statx(path_fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, status) == 0 &&
           S_ISREG(status->stx_mode) && (status->stx_uid == home->uid || status->stx_uid == 0) &&
           is_since_start(home, status->stx_mtime);
}

int jit_home_open(const struct jit_home *home, const char *path)
{
    AUTO_CLOSE int folder = open_folder_of(home, path);
    AUTO_CLOSE int fd =
        folder < 0 ? -1 : openat(folder, path_base_name(path), O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct statx status;
    return fd >= 0 && is_its_own(home, fd, &status) ? rooted_file_reopen(fd) : -1;
}

void jit_home_remove(const struct jit_home *home, const char *path)
{
    AUTO_CLOSE int folder = open_folder_of(home, path);
    AUTO_CLOSE int fd =
        folder < 0 ? -1 : openat(folder, path_base_name(path), O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct statx status;
    if (fd >= 0 && is_its_own(home, fd, &status) &&
        (!(status.stx_mask & STATX_BTIME) || is_since_start(home, status.stx_btime)))
        unlinkat(folder, path_base_name(path), 0);
}

void jit_file_deinit(struct jit_file *file)
{
    closep(&file->fd);
    buffer_deinit(&file->unparsed);
    file->offset = 0;
}

void jit_file_read(struct jit_file *file, jit_parser *parse, void *context)
{
    struct buffer *bytes = &file->unparsed;
    /* After an entry that is too large, nothing more is read. */
    for (size_t total = 0;
         file->fd >= 0 && total < MAX_BYTES_AT_ONCE && bytes->size < MAX_ENTRY_SIZE;) {
        size_t wanted = MAX((size_t)CHUNK_SIZE, bytes->size);
        ssize_t got = pread(file->fd, buffer_extend(bytes, wanted), wanted, (off_t)file->offset);
        bytes->size -= wanted - MAX(got, 0);
        if (got <= 0)
            return;
        file->offset += got;
        total += got;
        size_t done = parse(context, cursor_over(bytes->data, bytes->size));
        bytes->size -= done;
        memmove(bytes->data, bytes->data + done, bytes->size);
    }
}
