/*
 * A JVM starts its listener on SIGQUIT, if it then finds a file .attach_pidN that is its user's, in
 * its working folder or else in /tmp. In every other case, and if the listener runs already, it
 * prints a thread dump. So only whoever creates the file sends the signal, and the file stays until
 * the socket is there.
 */
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "collector/attach/errand.h"
#include "common/cleanup.h"
#include "common/clock.h"

#define SOCKET_GRACE_NS (200 * NS_PER_MS)

enum {
    ABANDONED_AFTER_S = 120 /* longer than any courier, and any tool of the JDK, waits */
};

/* These stand in for a descriptor. */
enum {
    FAILED = -1,
    NOT_YET = -2
};

static int fail(struct errand *errand, enum courier_outcome outcome)
{
    errand_fail(errand, outcome);
    return FAILED;
}

static int try_connecting(struct errand *errand)
{
    const struct courier_plan *plan = errand->plan;
    AUTO_CLOSE int handle = openat(plan->tmp_fd, plan->socket_name, O_PATH | O_NOFOLLOW);
    struct stat status;
    if (handle < 0 || fstat(handle, &status) < 0)
        return NOT_YET;
    if (!S_ISSOCK(status.st_mode) || status.st_uid != plan->uid)
        return fail(errand, COURIER_FOREIGN_SOCKET);

    struct sockaddr_un address = {.sun_family = AF_UNIX};
    errand_descriptor_path(handle, address.sun_path);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    while (connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0) {
        if (errno == ECONNREFUSED)
            return NOT_YET;
        if (errno != EAGAIN || !errand_pause(errand))
            return fail(errand, COURIER_NO_ANSWER);
    }
    /* Containers that share /tmp can each have a JVM with this pid. */
    struct ucred peer;
    socklen_t size = sizeof(peer);
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 || peer.pid != plan->pid)
        return fail(errand, COURIER_FOREIGN_SOCKET);
    return take_fd(&fd);
}

static int wait_for_socket(struct errand *errand, uint64_t until_ns)
{
    int fd = try_connecting(errand);
    while (fd == NOT_YET && monotonic_ns() < until_ns && errand_pause(errand))
        fd = try_connecting(errand);
    return fd;
}

enum trigger {
    TRIGGER_NONE,
    TRIGGER_IN_USE,
    TRIGGER_ABANDONED,
    TRIGGER_FOREIGN,
};

static enum trigger judge(const struct courier_plan *plan, const struct stat *status)
{
    if (!S_ISREG(status->st_mode) || status->st_uid != plan->uid)
        return TRIGGER_FOREIGN;
    return time(NULL) - status->st_mtime > ABANDONED_AFTER_S ? TRIGGER_ABANDONED : TRIGGER_IN_USE;
}

static enum trigger look_for_trigger(const struct courier_plan *plan, int folder_fd)
{
    struct stat status;
    if (fstatat(folder_fd, plan->trigger_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return TRIGGER_NONE;
    return judge(plan, &status);
}

/* Of the couriers that find it, one renews it. */
static bool adopt_trigger(const struct courier_plan *plan)
{
    AUTO_CLOSE int fd =
        openat(plan->tmp_fd, plan->trigger_name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    struct stat status;
    return fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && fstat(fd, &status) == 0 &&
           judge(plan, &status) == TRIGGER_ABANDONED && futimens(fd, NULL) == 0;
}

/* Leaves `*is_ours` false if someone else is starting the listener. */
static bool place_trigger(struct errand *errand, bool *is_ours)
{
    const struct courier_plan *plan = errand->plan;
    enum trigger in_cwd = look_for_trigger(plan, plan->cwd_fd);
    enum trigger in_tmp = look_for_trigger(plan, plan->tmp_fd);
    if (in_cwd == TRIGGER_FOREIGN || in_tmp == TRIGGER_FOREIGN)
        return errand_fail(errand, COURIER_FOREIGN_TRIGGER);
    if (in_cwd == TRIGGER_IN_USE || in_tmp != TRIGGER_NONE) {
        *is_ours = in_cwd != TRIGGER_IN_USE && adopt_trigger(plan);
        return true;
    }
    AUTO_CLOSE int fd =
        openat(plan->tmp_fd, plan->trigger_name, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return errno == EEXIST || errand_fail(errand, COURIER_NO_TRIGGER);
    *is_ours = true;
    /* Some file systems give every file the same owner. */
    return look_for_trigger(plan, plan->tmp_fd) == TRIGGER_IN_USE ||
           errand_fail(errand, COURIER_FOREIGN_TRIGGER);
}

static bool send_quit(const struct courier_plan *plan)
{
#ifdef SYS_pidfd_send_signal
    if (plan->pidfd >= 0)
        return syscall(SYS_pidfd_send_signal, plan->pidfd, SIGQUIT, NULL, 0) == 0;
#endif
    return kill(plan->pid, SIGQUIT) == 0;
}

static int start_listener(struct errand *errand)
{
    const struct courier_plan *plan = errand->plan;
    bool is_ours = false, is_signalled = false;
    /* Whoever had the trigger before us may have finished since we looked. */
    int fd = place_trigger(errand, &is_ours) ? try_connecting(errand) : FAILED;
    if (fd == NOT_YET && is_ours && !(is_signalled = send_quit(plan)))
        fd = fail(errand, COURIER_NO_SIGNAL);
    if (fd == NOT_YET)
        fd = wait_for_socket(errand, UINT64_MAX);
    /* A JVM that is frozen, or in a long pause, has yet to look for the file. */
    bool is_still_needed = is_signalled && fd == NOT_YET && monotonic_ns() >= errand->deadline_ns;
    if (is_ours && !is_still_needed)
        unlinkat(plan->tmp_fd, plan->trigger_name, 0);
    return fd == NOT_YET ? fail(errand, COURIER_NO_ANSWER) : fd;
}

int errand_connect(struct errand *errand)
{
    /* A listener that another tool has just started takes a moment to make its socket. */
    int fd =
        wait_for_socket(errand, errand->plan->has_listener ? monotonic_ns() + SOCKET_GRACE_NS : 0);
    if (fd != NOT_YET)
        return fd;
    return errand->plan->may_signal ? start_listener(errand) : fail(errand, COURIER_NO_SOCKET);
}
