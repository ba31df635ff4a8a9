/*
 * Goes round the threads to look at the blocked ones. Looking is held to a part of our time, so
 * that with many busy threads a round takes longer, and each look stands for more.
 */
#include <unistd.h>

#include "collector/waits/waits_state.h"
#include "common/clock.h"

#define MEAN_GAP_NS (5 * NS_PER_MS)
/* Then the samplers' rings need to be drained. */
#define MAX_LOOKING_NS (10 * NS_PER_MS)
/* Covers the first looks, which read symbol tables. */
#define LOOKING_CREDIT_NS (4 * NS_PER_S)
/* A polled thread that has long been waiting may go unseen this long for each thread there is. */
#define DROWSY_GAP_NS (100 * NS_PER_US)

enum {
    LOOKING_DUTY = 10, /* one part in so many of a CPU */
    DROWSY_AGE_RATIO = 16,
};

struct watched_thread waits_find_thread(const struct wait_source *waits,
                                        const struct subject *subject)
{
    struct process *process = map_get(tracker_processes(waits->commons.tracker), subject->pid);
    struct thread *thread = process ? map_get(&process->threads, subject->tid) : NULL;
    return (struct watched_thread){
        process, .thread = thread && !thread->exited_ns && !process->exited_ns ? thread : NULL};
}

static void begin_round(struct wait_source *waits, uint64_t now_ns)
{
    waits->commons.round_ns = (3 * waits->commons.round_ns + now_ns - waits->round_began_ns) / 4;
    waits->round_began_ns = now_ns;
    waits->running_in_round = 0;
    pid_t own_pid = getpid();
    map_for_each(slot, tracker_processes(waits->commons.tracker)) {
        const struct process *process = slot->value;
        if (process->awaits_exec || process->subject.pid == own_pid)
            continue;
        map_for_each(entry, &process->threads)
            array_push(&waits->round, ((const struct thread *)entry->value)->subject);
    }
}

static bool is_drowsy(const struct wait_source *waits, const struct waiter *waiter, uint64_t now_ns)
{
    return waiter->sighting &&
           now_ns <
               waiter->looked_ns + MIN((waiter->looked_ns - waiter->began_ns) / DROWSY_AGE_RATIO,
                                       waits->waiters.count * DROWSY_GAP_NS);
}

static void look_at(struct wait_source *waits, const struct subject *subject, uint64_t now_ns)
{
    struct watched_thread watched = waits_find_thread(waits, subject);
    if (!watched.thread)
        return;
    struct waiter *waiter = waits_waiter_of(waits, watched.thread);
    watched.blockers = jvm_watches_blockers(&waits->jvms, watched.process);
    watched.probe = &waiter->probe;
    watched.stack_size = &waiter->stack_size;
    if (waits->commons.has_switches) {
        waiter_adopt_sighting(waiter, now_ns);
        if (waiter_look(waiter, &watched))
            concurrency_set(&waits->concurrency, waits->concurrency.running + 1, now_ns);
    } else if (!is_drowsy(waits, waiter, now_ns)) {
        waits->running_in_round += waiter_poll(waiter, &watched);
    }
}

/* The gaps vary, so as not to fall in step with a target's timer. */
void waits_look_round(struct wait_source *waits, uint64_t now_ns)
{
    uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID),
             until_ns = monotonic_ns() + MAX_LOOKING_NS;
    if (!waits->round.count)
        begin_round(waits, now_ns);
    while (waits->round.count && monotonic_ns() < until_ns)
        look_at(waits, &waits->round.items[--waits->round.count], now_ns);
    if (!waits->round.count && !waits->commons.has_switches)
        concurrency_set(&waits->concurrency, MIN(waits->running_in_round, waits->cpu_count),
                        now_ns);

    waits->paid_ns = MAX(waits->paid_ns, now_ns - MIN(now_ns, LOOKING_CREDIT_NS)) +
                     (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) * LOOKING_DUTY;
    uint64_t gap_ns = waits->round.count ? 0 : MEAN_GAP_NS / 2 + hash_word(now_ns) % MEAN_GAP_NS;
    /* A look costs a thread that switches very often a little too, on top of perf_event. */
    if (waits->valve.sampler && !waits->valve.is_open)
        gap_ns *= 2;
    waits->next_look_ns = MAX(now_ns + gap_ns, waits->paid_ns);
}
