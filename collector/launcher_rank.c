#include "collector/launcher_rank.h"

#include <ctype.h>

#include "collector/procfs.h"
#include "common/cleanup.h"
#include "common/file.h"
#include "common/text.h"

enum {
    MAX_WRAPPERS = 16,
    MAX_COMMAND_SIZE = 1 << 20,
};

/* An MPI's own come first: under a batch system, the system's variables describe MPI's daemons. */
static const struct launcher {
    const char *rank;
    const char *size;
    bool needs_size;
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK", .size = "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", .size = "PMI_SIZE"},    /* MPICH and its offspring */
    {"ALPS_APP_PE", .size = "PMI_SIZE"}, /* Cray's aprun */
    {"PALS_RANKID", .size = "PMI_SIZE"},
    /* A batch script has a SLURM_PROCID too, but is no step. */
    {"SLURM_PROCID", .size = "SLURM_STEP_NUM_TASKS", .needs_size = true},
    {"PMIX_RANK", .size = "PMI_SIZE"},
};

/* Whichever are set, together. Open MPI 4's namespace is a 16-bit hash, and its key is random. */
static const char *const id_variables[] = {
    "PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports", "ALPS_APP_ID", "PALS_APID",
    "SLURM_JOB_ID",
};

static bool read_number(const char *variable, unsigned long *number)
{
    const char *text = getenv(variable);
    char *end = NULL;
    if (text && isdigit((unsigned char)*text))
        *number = strtoul(text, &end, 10);
    return end && !*end;
}

/* MPICH names a job in no variable, but its proxy on each host is told where mpirun listens. */
static void append_hydra_id(struct buffer *id)
{
    static const char option[] = "\0--control-port";
    struct process_stat stat = {.parent = getppid()};
    for (int i = 0; i < MAX_WRAPPERS && stat.parent > 1; i++) {
        AUTO_FREE char *path = string_format("/proc/%d/cmdline", stat.parent);
        CLEANUP(buffer_deinit) struct buffer words = {0};
        struct error ignored;
        file_read(path, MAX_COMMAND_SIZE, &words, &ignored);
        const char *text = buffer_text(&words);
        const char *found = memmem(text, words.size, option, sizeof(option));
        if (found)
            buffer_append_text(id, found + sizeof(option));
        if (found || !procfs_read_stat(stat.parent, &stat))
            return;
    }
}

static void find_id(const struct launcher *launcher, struct job_rank *job)
{
    CLEANUP(buffer_deinit) struct buffer id = {0};
    for (size_t i = 0; i < COUNT_OF(id_variables); i++)
        if (getenv(id_variables[i]))
            buffer_printf(&id, "%s;", getenv(id_variables[i]));
    size_t size = id.size;
    if (text_equals(launcher->rank, "PMI_RANK"))
        append_hydra_id(&id);
    /* An mpirun starts its daemons in a step, which the ranks beside mpirun itself are not in. */
    bool is_from_mpirun = id.size > size || launcher == launchers;
    if (!is_from_mpirun && getenv("SLURM_STEP_ID"))
        buffer_append_text(&id, getenv("SLURM_STEP_ID"));
    snprintf(job->id, sizeof(job->id), "%s", buffer_text(&id));
}

bool launcher_rank_find(struct job_rank *job)
{
    *job = (struct job_rank){0};
    for (const struct launcher *launcher = launchers; launcher < launchers + COUNT_OF(launchers);
         launcher++) {
        if ((launcher->needs_size && !getenv(launcher->size)) ||
            !read_number(launcher->rank, &job->rank))
            continue;
        if (!read_number(launcher->size, &job->size))
            job->size = 0;
        find_id(launcher, job);
        return job->size != 1;
    }
    return false;
}
