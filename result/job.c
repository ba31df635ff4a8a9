#include "result/job.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "result/files.h"

#define RANKS_FOLDER "/ranks"
#define DONE_SUFFIX ".done"
/* Ranks of a short job may all have left before the next comes. Some may never come. */
#define LATECOMER_WAIT_NS (2 * NS_PER_S)
#define LATECOMER_POLL_NS (100 * NS_PER_MS)

enum {
    /* Other jobs may take so many numbers while the ranks of this one start. */
    NUMBERS_TO_LOOK_BACK = 64,
    /* Without an id, ranks are taken for one job if they start this close together. */
    ANONYMOUS_START_SECONDS = 60,
};

static bool create_mark(const char *dir, const char *name, const char *text)
{
    AUTO_FREE char *path = string_format("%s" RANKS_FOLDER "/%s", dir, name);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return fd >= 0 && file_write_all(fd, text, strlen(text));
}

static char *job_text(const struct job_rank *job)
{
    return string_format("%lu ranks of [%s]", job->size, job->id);
}

static bool is_recent(const char *dir)
{
    AUTO_FREE char *path = string_format("%s" RANKS_FOLDER "/job", dir);
    struct stat status;
    return stat(path, &status) == 0 && time(NULL) - status.st_mtime < ANONYMOUS_START_SECONDS;
}

/* A rank that is there already means that the job runs prof a second time. */
static bool try_joining(const char *dir, const struct job_rank *job)
{
    AUTO_FREE char *theirs = file_read_text("%s" RANKS_FOLDER "/job", dir);
    AUTO_FREE char *ours = job_text(job);
    AUTO_FREE char *rank = string_format("%lu", job->rank);
    return theirs && text_equals(theirs, ours) && (job->id[0] || is_recent(dir)) &&
           create_mark(dir, rank, "");
}

static void remove_draft(const char *draft)
{
    AUTO_FREE char *ranks = string_format("%s" RANKS_FOLDER, draft);
    AUTO_FREE char *job = string_format("%s/job", ranks);
    unlink(job);
    rmdir(ranks);
    result_directory_remove(draft);
}

/* It is made aside and renamed, so that no rank sees it half made. One that exists is no failure.
 */
static bool offer_result(const char *dir, const struct job_rank *job, struct error *error)
{
    AUTO_FREE char *copy = string_copy(dir);
    AUTO_FREE char *pattern = string_format("%s/.joining-{host}-{pid}-{time}", dirname(copy));
    AUTO_FREE char *draft =
        result_directory_create(&(struct result_name){pattern, .pid = getpid()}, error);
    if (!draft)
        return false;
    AUTO_FREE char *ranks = string_format("%s" RANKS_FOLDER, draft);
    AUTO_FREE char *text = job_text(job);
    if (mkdir(ranks, 0777) == 0 && create_mark(draft, "job", text) && rename(draft, dir) == 0)
        return true;
    bool exists = errno == ENOTEMPTY || errno == EEXIST || errno == ENOTDIR;
    if (!exists) {
        error_system(error, "cannot create the result directory %s", dir);
        error_hint(error, "name a new folder that all ranks can write to with -r DIR");
    }
    remove_draft(draft);
    return exists;
}

static bool check_pattern(const char *pattern, struct error *error)
{
    if (!strstr(pattern, "{pid}") && !strstr(pattern, "{host}") && !strstr(pattern, "{time}"))
        return true;
    error_usage(error, "the ranks of a job share one result, and would not agree on %s", pattern);
    return error_hint(error, "leave out {pid}, {host} and {time}; @@@ takes the next free number");
}

char *result_job_join(const struct result_name *name, const struct job_rank *job,
                      struct error *error)
{
    if (!check_pattern(name->pattern, error))
        return NULL;
    unsigned long next = result_name_next_number(name);
    for (unsigned long number = next - MIN(next, (unsigned long)NUMBERS_TO_LOOK_BACK);; number++) {
        AUTO_FREE char *dir = result_name_path(name, number);
        if (try_joining(dir, job))
            return TAKE(dir);
        if (number < next)
            continue;
        if (!offer_result(dir, job, error))
            return NULL;
        if (try_joining(dir, job))
            return TAKE(dir);
        if (!result_name_is_numbered(name))
            return result_refuse_existing(dir, error);
    }
}

struct attendance {
    size_t joined;
    size_t left;
};

static struct attendance count_ranks(const char *dir)
{
    AUTO_FREE char *ranks = string_format("%s" RANKS_FOLDER, dir);
    CLEANUP(path_list_deinit) struct path_list marks;
    struct error ignored;
    struct attendance count = {0};
    path_list_init(&marks, ranks, "", "", &ignored);
    array_for_each(mark, &marks.paths)
        if (isdigit((unsigned char)*path_base_name(*mark)))
            ++*(text_ends_with(*mark, DONE_SUFFIX) ? &count.left : &count.joined);
    return count;
}

size_t result_job_joined_count(const char *dir)
{
    return count_ranks(dir).joined;
}

bool result_job_leave(const char *dir, const struct job_rank *job)
{
    AUTO_FREE char *done = string_format("%lu" DONE_SUFFIX, job->rank);
    create_mark(dir, done, "");
    for (uint64_t waited_ns = 0;; waited_ns += LATECOMER_POLL_NS) {
        struct attendance count = count_ranks(dir);
        if (count.left < count.joined)
            return false;
        if (count.joined == job->size || waited_ns >= LATECOMER_WAIT_NS)
            return create_mark(dir, "last", "");
        struct timespec pause = timespec_from_ns(LATECOMER_POLL_NS);
        nanosleep(&pause, NULL);
    }
}
