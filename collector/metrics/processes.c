/*
 * The busiest and the largest processes. A process's CPU clock costs far less than its files in
 * /proc, so those are read only for one that has run, and for each of the others now and then.
 */
#include <math.h>

#include "collector/attach/java_main.h"
#include "collector/metrics/containers.h"
#include "collector/procfs.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"

#define NO_PROCESS "/proc lists no process"
#define NO_CONTAINER "no container is running, or its cgroup cannot be read"

enum {
    TOP_COUNT = 8,
    MAX_NAME_LENGTH = 80,
    MAX_COMMAND_LINE = 4 << 20,
};

enum {
    CPU,
    MEMORY,
    CONTAINER_CPU,
    CONTAINER_MEMORY
};

static const struct system_metric metrics[] = {
    [CPU] = {"process.cpu", "Processes by CPU", SYSTEM_UNIT_PERCENT, "process", NO_PROCESS, true},
    [MEMORY] = {"process.memory", "Processes by memory", SYSTEM_UNIT_BYTES, "process", NO_PROCESS,
                true},
    [CONTAINER_CPU] = {"container.cpu", "Containers by CPU", SYSTEM_UNIT_PERCENT, "container",
                       NO_CONTAINER, true},
    [CONTAINER_MEMORY] = {"container.memory", "Containers by memory", SYSTEM_UNIT_BYTES,
                          "container", NO_CONTAINER, true},
    {0},
};

struct watched_process {
    pid_t pid;
    uint64_t first_pass_number, pass_number;
    uint64_t cpu_ns;
    double values[MEMORY + 1];
    char command[64];
    char *subject; /* made when it is first needed */
};

struct process_state {
    struct pid_list listed;
    bool has_listed;
    struct map by_pid;
    ARRAY(struct watched_process *) all;
    struct containers containers;
};

static bool read_cpu_clock(pid_t pid, uint64_t *ns)
{
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) != 0)
        return false;
    *ns = time.tv_sec * NS_PER_S + time.tv_nsec;
    return true;
}

static double resident_bytes(struct metric_pass *pass, pid_t pid)
{
    double pages[2]; /* mapped, resident */
    const char *text = pass_file(pass, "/proc/%d/statm", pid);
    if (!text || !parse_numbers(text, pages, COUNT_OF(pages)))
        return NAN;
    return pages[1] * (double)sysconf(_SC_PAGESIZE);
}

static void watch(struct process_state *state, struct metric_pass *pass, pid_t pid)
{
    uint64_t cpu_ns;
    if (!read_cpu_clock(pid, &cpu_ns))
        return;
    struct watched_process *process = map_get(&state->by_pid, pid);
    if (!process) {
        process = NEW(struct watched_process);
        process->pid = pid;
        map_put(&state->by_pid, pid, process);
        array_push(&state->all, process);
    }
    bool is_new = !process->pass_number || cpu_ns < process->cpu_ns;
    if (is_new) {
        process->first_pass_number = pass->number;
        process->cpu_ns = 0;
        *process->command = '\0';
    }
    double used_s = (double)(cpu_ns - process->cpu_ns) / NS_PER_S;
    /* All of a new one's time falls into this interval, unless we could not list the last time. */
    process->values[CPU] = state->has_listed ? 100 * used_s / pass->seconds : NAN;
    process->cpu_ns = cpu_ns;
    process->pass_number = pass->number;

    bool is_its_turn = (pass->number + pid) % THOROUGH_PERIOD == 0;
    if (used_s > 0 || is_new || is_its_turn)
        process->values[MEMORY] = resident_bytes(pass, pid);
    /* A runtime moves a container's first process to its cgroup just after starting it. */
    if (is_its_turn || pass->number - process->first_pass_number < 2)
        containers_look_at(&state->containers, pass, pid);
}

static void forget_ended(struct process_state *state, uint64_t pass_number)
{
    size_t kept = 0;
    array_for_each(process, &state->all) {
        if ((*process)->pass_number == pass_number) {
            state->all.items[kept++] = *process;
            continue;
        }
        map_remove(&state->by_pid, (*process)->pid);
        free((*process)->subject);
        free(*process);
    }
    state->all.count = kept;
}

static char *java_main_of(pid_t pid)
{
    AUTO_FREE char *path = string_format("/proc/%d/cmdline", pid);
    CLEANUP(buffer_deinit) struct buffer words = {0};
    struct error ignored;
    return file_read(path, MAX_COMMAND_LINE, &words, &ignored) ? java_main_find(pid, &words) : NULL;
}

/* "java Server (4121)". It changes when the process runs another program. */
static const char *subject_of(struct metric_pass *pass, struct watched_process *process)
{
    char *command = pass_file(pass, "/proc/%d/comm", process->pid);
    if (!command || !text_ends_with(command, "\n"))
        return process->subject;
    command[strlen(command) - 1] = '\0';
    if (process->subject && text_equals(command, process->command))
        return process->subject;

    snprintf(process->command, sizeof(process->command), "%s", command);
    AUTO_FREE char *main_name = text_equals(command, "java") ? java_main_of(process->pid) : NULL;
    free(process->subject);
    process->subject =
        string_format("%s%s%.*s (%d)", command, main_name ? " " : "", MAX_NAME_LENGTH,
                      main_name ? path_base_name(main_name) : "", process->pid);
    return process->subject;
}

static int by_value(const void *a, const void *b, void *metric)
{
    const struct watched_process *const *first = a, *const *second = b;
    size_t index = *(size_t *)metric;
    return COMPARE(fmax((*second)->values[index], 0), fmax((*first)->values[index], 0));
}

static bool is_asked_for(struct metric_pass *pass, struct watched_process *process, size_t metric)
{
    const struct reading_filter *filter = &pass->more_processes;
    if (!filter->accepts)
        return false;
    /* One that has not run has kept its name. */
    const char *subject = process->subject && process->values[CPU] == 0 ? process->subject
                                                                        : subject_of(pass, process);
    AUTO_FREE char *printable = subject ? text_printable(subject) : NULL;
    return printable && filter->accepts(filter->context,
                                        &(struct system_reading){&metrics[metric], printable, 0});
}

static void add_top(struct process_state *state, struct metric_pass *pass, size_t metric)
{
    if (state->all.count)
        qsort_r(state->all.items, state->all.count, sizeof(*state->all.items), by_value, &metric);
    for (size_t i = 0; i < state->all.count; i++) {
        struct watched_process *process = state->all.items[i];
        bool is_top = i < TOP_COUNT && process->values[metric] > 0;
        if (is_top ? subject_of(pass, process) != NULL : is_asked_for(pass, process, metric))
            pass_add(pass, &metrics[metric], process->subject, process->values[metric]);
    }
}

static void read_processes(void *context, struct metric_pass *pass)
{
    struct process_state *state = context;
    bool has_listed = procfs_list_processes(&state->listed);
    array_for_each(pid, &state->listed.pids)
        watch(state, pass, *pid);
    state->has_listed = has_listed;
    forget_ended(state, pass->number);
    add_top(state, pass, CPU);
    add_top(state, pass, MEMORY);
    containers_read(&state->containers, pass, &metrics[CONTAINER_CPU], &metrics[CONTAINER_MEMORY]);
}

static void deinit(void *context)
{
    struct process_state *state = context;
    forget_ended(state, 0);
    array_deinit(&state->all);
    map_deinit(&state->by_pid);
    pid_list_deinit(&state->listed);
    containers_deinit(&state->containers);
}

const struct metric_source process_metrics = {metrics, sizeof(struct process_state), read_processes,
                                              deinit};
