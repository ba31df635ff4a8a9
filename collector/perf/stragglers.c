#include "collector/perf/stragglers.h"

#include "common/clock.h"

#define FORK_NS (200 * NS_PER_US)

enum {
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

bool stragglers_add_process(struct stragglers *stragglers, pid_t pid, struct thread_adder *adder,
                            struct error *error)
{
    array_push(&stragglers->watched, (struct watched_process){.pid = pid});
    return perf_add_other_threads(pid, &stragglers->covered, adder, error);
}

/* A fork that was under way as its thread was added is reported, but may pass on only a part. */
void stragglers_note_birth(struct stragglers *stragglers, pid_t parent_tid, pid_t tid,
                           uint64_t time_ns)
{
    void *since_ns = map_get(&stragglers->covered, parent_tid);
    if (stragglers->chases == MAX_CHASES)
        map_put(&stragglers->covered, tid, (void *)time_ns);
    else if (since_ns && (uint64_t)since_ns + FORK_NS < time_ns)
        map_put(&stragglers->covered, tid, since_ns);
}

static bool has_straggler(const struct stragglers *stragglers,
                          const struct watched_process *process)
{
    array_for_each(tid, &process->tids.pids)
        if (!map_get(&stragglers->covered, *tid))
            return true;
    return false;
}

static bool catch_up(struct stragglers *stragglers, struct watched_process *process,
                     struct thread_adder *adder)
{
    struct error ignored = {0};
    process->had_stragglers = true;
    if (stragglers->chases == MAX_CHASES)
        return perf_add_listed_threads(&process->tids, &stragglers->covered, adder, &ignored);
    stragglers->chases++;
    return perf_add_other_threads(process->pid, &stragglers->covered, adder, &ignored);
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
