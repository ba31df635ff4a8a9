#include "collector/perf/stragglers.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "collector/perf/records.h"
#include "common/cleanup.h"
#include "common/clock.h"

#define FORK_NS (200 * NS_PER_US)

enum {
    MAX_PASSES = 4,
    /* Each thread that we catch up with costs descriptors, so this must end. */
    MAX_CHECKS = 50,
    /* A chase also adds threads whose births are still unread, and their heirs pay for both sets.
     */
    MAX_CHASES = 3,
};

void stragglers_deinit(struct stragglers *stragglers)
{
    array_for_each(process, &stragglers->watched)
        pid_list_deinit(&process->tids);
    array_deinit(&stragglers->watched);
    map_deinit(&stragglers->covered);
    stragglers->chases = 0;
}

static bool add_listed(struct stragglers *stragglers, const struct pid_list *tids,
                       struct thread_adder *adder, struct error *error)
{
    array_for_each(tid, &tids->pids) {
        if (map_get(&stragglers->covered, *tid))
            continue;
        if (!adder->add(adder->context, *tid, error) && error->system_code != ESRCH)
            return false;
        map_put(&stragglers->covered, *tid, (void *)monotonic_ns());
    }
    return true;
}

/*
 * A thread that is born meanwhile inherits its events only if its parent had them, so we look
 * again. One that gets them both ways is counted once, by the tracker.
 */
static bool add_uncovered(struct stragglers *stragglers, pid_t pid, struct thread_adder *adder,
                          struct error *error)
{
    CLEANUP(pid_list_deinit) struct pid_list tids = {0};
    for (size_t pass = 0, covered_before = SIZE_MAX;
         pass < MAX_PASSES && stragglers->covered.count != covered_before; pass++) {
        covered_before = stragglers->covered.count;
        procfs_list_threads(pid, &tids);
        adder->listed = tids.pids.count;
        if (!add_listed(stragglers, &tids, adder, error))
            return false;
    }
    return true;
}

bool stragglers_add_process(struct stragglers *stragglers, pid_t pid, struct thread_adder *adder,
                            struct error *error)
{
    array_push(&stragglers->watched, (struct watched_process){.pid = pid});
    return add_uncovered(stragglers, pid, adder, error);
}

/* A fork that was under way as its thread was added is reported, but may pass on only a part. */
void stragglers_note_record(struct stragglers *stragglers, const struct perf_event_header *record,
                            uint64_t time_ns)
{
    const struct task_record *birth = perf_record_fork(record);
    if (!birth)
        return;
    void *since_ns = map_get(&stragglers->covered, birth->parent_tid);
    if (stragglers->chases == MAX_CHASES)
        map_put(&stragglers->covered, birth->tid, (void *)time_ns);
    else if (since_ns && (uint64_t)since_ns + FORK_NS < time_ns)
        map_put(&stragglers->covered, birth->tid, since_ns);
}

static bool has_straggler(const struct stragglers *stragglers,
                          const struct watched_process *process)
{
    array_for_each(tid, &process->tids.pids)
        if (!map_get(&stragglers->covered, *tid))
            return true;
    return false;
}

/* The collection is running by now, and needs the last quarter of the descriptors. */
static bool has_spare_descriptors(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    AUTO_CLOSE int lowest_free = eventfd(0, EFD_CLOEXEC);
    return lowest_free >= 0 && (rlim_t)lowest_free < limit.rlim_cur / 4 * 3;
}

static bool add_if_affordable(void *context, pid_t tid, struct error *error)
{
    struct thread_adder *adder = context;
    if (!has_spare_descriptors())
        return error_set(error, "too few file descriptors are left");
    return adder->add(adder->context, tid, error);
}

static bool catch_up(struct stragglers *stragglers, struct watched_process *process,
                     struct thread_adder *adder)
{
    struct error ignored = {0};
    struct thread_adder thrifty = {add_if_affordable, .context = adder};
    process->had_stragglers = true;
    if (stragglers->chases == MAX_CHASES)
        return add_listed(stragglers, &process->tids, &thrifty, &ignored);
    stragglers->chases++;
    return add_uncovered(stragglers, process->pid, &thrifty, &ignored);
}

/* Returns whether it needs another. */
static bool check(struct stragglers *stragglers, struct watched_process *process,
                  struct thread_adder *adder)
{
    if (process->checks > 0 &&
        !(has_straggler(stragglers, process) && catch_up(stragglers, process, adder)))
        return false;
    return ++process->checks < MAX_CHECKS && procfs_list_threads(process->pid, &process->tids);
}

void stragglers_check(struct stragglers *stragglers, struct thread_adder *adder,
                      struct tracker *tracker)
{
    size_t kept = 0;
    array_for_each(process, &stragglers->watched) {
        if (check(stragglers, process, adder)) {
            stragglers->watched.items[kept++] = *process;
            continue;
        }
        if (process->had_stragglers)
            tracker_on_unreported_threads(tracker, process->pid);
        pid_list_deinit(&process->tids);
    }
    stragglers->watched.count = kept;
    if (kept == 0)
        stragglers_deinit(stragglers);
}

void stragglers_give_up(struct stragglers *stragglers, struct tracker *tracker)
{
    array_for_each(process, &stragglers->watched)
        tracker_on_unreported_threads(tracker, process->pid);
    stragglers_deinit(stragglers);
}
