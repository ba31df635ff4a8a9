#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "collector/attach/errand.h"
#include "common/cleanup.h"
#include "common/file.h"

/* Not so on a file system that is mounted noexec. */
static bool can_map(int fd)
{
    void *page = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
    return page != MAP_FAILED && munmap(page, 1) == 0;
}

static bool can_use_installed(const struct errand *errand)
{
    const struct courier_plan *plan = errand->plan;
    if (!plan->agent_path || strlen(plan->agent_path) >= sizeof(errand->library_path))
        return false;
    AUTO_CLOSE int handle = openat(plan->root_fd, plan->agent_path + 1, O_PATH);
    struct stat status;
    if (handle < 0 || fstat(handle, &status) < 0 || !S_ISREG(status.st_mode))
        return false;
    char path[DESCRIPTOR_PATH_SIZE];
    errand_descriptor_path(handle, path);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK);
    return fd >= 0 && can_map(fd);
}

/* The JVM will run what has this name, so nobody else may be able to change it. */
static bool is_private(const struct courier_plan *plan, const struct stat *file)
{
    struct stat folder;
    errno = EPERM;
    return S_ISREG(file->st_mode) && file->st_uid == plan->uid && file->st_nlink <= 1 &&
           !(file->st_mode & (S_IWGRP | S_IWOTH)) && fstat(plan->tmp_fd, &folder) == 0 &&
           (!(folder.st_mode & (S_IWGRP | S_IWOTH)) || (folder.st_mode & S_ISVTX));
}

/* Couriers take turns: each holds a lock on the copy from writing it to removing it. */
static int open_copy(const struct errand *errand)
{
    const struct courier_plan *plan = errand->plan;
    do {
        struct stat status;
        if (fstatat(plan->tmp_fd, plan->copy_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            !is_private(plan, &status))
            return -1;
        AUTO_CLOSE int fd = openat(plan->tmp_fd, plan->copy_name,
                                   O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK, S_IRUSR | S_IWUSR);
        if (fd < 0)
            return -1;
        if (flock(fd, LOCK_EX | LOCK_NB) == 0 && fstat(fd, &status) == 0 && status.st_nlink > 0)
            return take_fd(&fd);
    } while (errand_pause(errand));
    errno = ETIMEDOUT;
    return -1;
}

bool errand_place_library(struct errand *errand)
{
    const struct courier_plan *plan = errand->plan;
    if (can_use_installed(errand)) {
        memcpy(errand->library_path, plan->agent_path, strlen(plan->agent_path) + 1);
        return true;
    }
    if (plan->held_copy >= 0) {
        errand_descriptor_path(plan->held_copy, errand->library_path);
        return true;
    }
    /* The name tells the contents. So a copy that was left, and may be mapped, does not change. */
    struct stat status;
    errand->copy_fd = open_copy(errand);
    if (errand->copy_fd < 0 || fstat(errand->copy_fd, &status) < 0 || !is_private(plan, &status) ||
        !file_write_all(errand->copy_fd, plan->agent.data, plan->agent.size))
        return errand_fail(errand, COURIER_NO_COPY);
    if (!can_map(errand->copy_fd))
        return errand_fail(errand, COURIER_NO_EXECUTION);
    memcpy(stpcpy(errand->library_path, "/tmp/"), plan->copy_name, sizeof(plan->copy_name));
    return true;
}

void errand_remove_library(struct errand *errand)
{
    if (errand->copy_fd >= 0)
        unlinkat(errand->plan->tmp_fd, errand->plan->copy_name, 0);
    closep(&errand->copy_fd);
}
