#include "native/rooted_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#ifdef SYS_openat2
#include <linux/openat2.h>
#endif

#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/text.h"

enum {
    DEPTH_LIMIT = 64,
    LINK_LIMIT = 40,
};

int rooted_file_reopen(int path_fd)
{
    struct stat status;
    if (fstat(path_fd, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    AUTO_FREE char *path = string_format("/proc/self/fd/%d", path_fd);
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* The folders below the root that lead here. `..` goes back along them, never through the kernel.
 */
struct trail {
    int fds[DEPTH_LIMIT];
    int depth;
};

static void trail_go_up(struct trail *trail)
{
    if (trail->depth > 0)
        close(trail->fds[--trail->depth]);
}

static void trail_go_to_root(struct trail *trail)
{
    while (trail->depth > 0)
        trail_go_up(trail);
}

/* Returns an O_PATH descriptor, as resolve() does. */
static int resolve_by_walking(int root_fd, const char *path)
{
    CLEANUP(trail_go_to_root) struct trail trail = {.depth = 0};
    AUTO_FREE char *text = string_copy(path);
    int links = 0;
    for (char *rest = text; rest;) {
        const char *name = strsep(&rest, "/");
        if (text_equals(name, ".."))
            trail_go_up(&trail);
        if (!name[0] || text_equals(name, ".") || text_equals(name, ".."))
            continue;
        int folder_fd = trail.depth ? trail.fds[trail.depth - 1] : root_fd;
        AUTO_CLOSE int fd = openat(folder_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        if (fd < 0)
            return -1;
        char target[PATH_MAX] = "";
        if (readlinkat(fd, "", target, sizeof(target) - 1) > 0) {
            if (++links > LINK_LIMIT)
                return -1;
            if (target[0] == '/')
                trail_go_to_root(&trail);
            rest = rest ? string_format("%s/%s", target, rest) : string_copy(target);
            free(text);
            text = rest;
        } else if (!rest) {
            return take_fd(&fd);
        } else if (trail.depth == DEPTH_LIMIT) {
            return -1;
        } else {
            trail.fds[trail.depth++] = take_fd(&fd);
        }
    }
    return openat(trail.depth ? trail.fds[trail.depth - 1] : root_fd, ".", O_PATH | O_CLOEXEC);
}

static int resolve(int root_fd, const char *path)
{
#ifdef SYS_openat2
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
    if (fd >= 0 || (errno != ENOSYS && errno != EPERM && errno != EAGAIN))
        return fd;
#endif
    return resolve_by_walking(root_fd, path);
}

int rooted_file_open(int root_fd, const char *path)
{
    AUTO_CLOSE int fd = resolve(root_fd, path);
    return fd < 0 ? -1 : rooted_file_reopen(fd);
}

int rooted_file_open_by_walking(int root_fd, const char *path)
{
    AUTO_CLOSE int fd = resolve_by_walking(root_fd, path);
    return fd < 0 ? -1 : rooted_file_reopen(fd);
}

int rooted_folder_open(int root_fd, const char *path)
{
    AUTO_CLOSE int fd = resolve(root_fd, path);
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 && S_ISDIR(status.st_mode) ? take_fd(&fd) : -1;
}
