#include "report/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/text.h"

enum {
    MAX_LINKS = 40
};

/* The first two turn into errors of write(). The others wait until no temporary file is left. */
static const int write_signals[] = {SIGPIPE, SIGXFSZ};
static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP};

static sigset_t block_signals(const int *signals, size_t count, sigset_t *previous)
{
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < count; i++)
        sigaddset(&set, signals[i]);
    pthread_sigmask(SIG_BLOCK, &set, previous);
    return set;
}

static char *sibling_path(const char *path, const char *name)
{
    return string_format("%.*s%s", (int)(path_base_name(path) - path), path, name);
}

/* A link stays a link. Unlike realpath(), this also follows one to a file that is not there yet. */
static char *follow_links(const char *start)
{
    char *path = string_copy(start), target[PATH_MAX];
    ssize_t size;
    for (int i = 0; i < MAX_LINKS && (size = readlink(path, target, PATH_MAX - 1)) > 0; i++) {
        target[size] = '\0';
        AUTO_FREE char *link = path;
        path = *target == '/' ? string_copy(target) : sibling_path(link, target);
    }
    return path;
}

static mode_t new_file_mode(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static int open_replacement(struct output_file *file, const char *path, const struct stat *old)
{
    if (old && access(path, W_OK) != 0)
        return -1;
    block_signals(ending_signals, COUNT_OF(ending_signals), NULL);
    file->final_path = follow_links(path);
    AUTO_FREE char *temporary = sibling_path(file->final_path, ".prof-XXXXXX");
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return -1;
    file->temporary_path = TAKE(temporary);
    /* Both may fail, for an ordinary user or on a file system without owners. */
    UNUSED bool has_old_owner = old && fchown(fd, old->st_uid, old->st_gid) == 0;
    fchmod(fd, old ? old->st_mode & 0777 : new_file_mode());
    return fd;
}

static bool is_open_as(int fd, const struct stat *file)
{
    struct stat open_file;
    return fstat(fd, &open_file) == 0 && open_file.st_dev == file->st_dev &&
           open_file.st_ino == file->st_ino && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

static int open_path(struct output_file *file, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOENT && *path ? open_replacement(file, path, NULL) : -1;
    /* /dev/stdout and its kin may lead to a regular file, which others are writing too. */
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (is_open_as(fd, &status))
            return fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (!S_ISREG(status.st_mode))
        return open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    if (text_starts_with(path, "/dev/fd/") || text_starts_with(path, "/proc/self/fd/"))
        return open(path, O_WRONLY | O_CLOEXEC | O_APPEND);
    return open_replacement(file, path, &status);
}

static bool fail_to_write(const struct output_file *file, struct error *error)
{
    error_system(error, "write to %s", file->name);
    switch (error->system_code) {
    case ENOSPC:
    case EDQUOT:
        return error_hint(error, "make room there, or write somewhere else");
    case ENOENT:
        return error_hint(error, "create its folder first");
    case EISDIR:
        return error_hint(error, "name a file, not a folder");
    case EACCES:
    case EROFS:
        return error_hint(error, "both the file and its folder must be writable");
    default:
        return false;
    }
}

bool output_file_init(struct output_file *file, const char *path, struct error *error)
{
    *file = (struct output_file){.name = path ? path : "stdout"};
    block_signals(write_signals, COUNT_OF(write_signals), &file->previous_mask);
    file->sink.fd = path ? open_path(file, path) : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (file->sink.fd >= 0)
        return true;
    fail_to_write(file, error);
    output_file_deinit(file);
    return false;
}

bool output_file_commit(struct output_file *file, struct error *error)
{
    if (!sink_flush(&file->sink)) {
        errno = file->sink.failure;
        return errno == EPIPE || fail_to_write(file, error);
    }
    if (close(take_fd(&file->sink.fd)) != 0 ||
        (file->temporary_path && rename(file->temporary_path, file->final_path) != 0))
        return fail_to_write(file, error);
    free(TAKE(file->temporary_path));
    return true;
}

void output_file_deinit(struct output_file *file)
{
    closep(&file->sink.fd);
    sink_deinit(&file->sink);
    if (file->temporary_path)
        unlink(file->temporary_path);
    free(file->temporary_path);
    free(file->final_path);

    sigset_t raised_by_writing = block_signals(write_signals, COUNT_OF(write_signals), NULL);
    while (sigtimedwait(&raised_by_writing, NULL, &(struct timespec){0}) > 0)
        continue;
    pthread_sigmask(SIG_SETMASK, &file->previous_mask, NULL);
}
