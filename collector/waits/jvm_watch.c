#include "collector/waits/jvm_watch.h"

#include "collector/hotspot/pauses.h"

struct jvm_watch {
    struct subject subject;
    struct blockers *blockers;
    struct pauses *pauses;
    struct tracker *tracker;
};

static void watch_destroy(struct jvm_watch *watch)
{
    blockers_destroy(watch->blockers);
    pauses_destroy(watch->pauses);
    free(watch);
}

void jvm_watches_deinit(struct jvm_watches *watches)
{
    map_for_each(entry, &watches->by_pid)
        watch_destroy(entry->value);
    map_deinit(&watches->by_pid);
}

static struct jvm_watch *watch_of(struct jvm_watches *watches, const struct process *process)
{
    if (!process->jvm.reader || process->exited_ns)
        return NULL;
    struct jvm_watch *watch = map_get(&watches->by_pid, process->subject.pid);
    if (watch && watch->subject.process_start_ns == process->subject.process_start_ns)
        return watch;
    if (watch)
        watch_destroy(watch);
    watch = NEW(struct jvm_watch);
    *watch = (struct jvm_watch){process->subject, blockers_create(process->jvm.reader),
                                .pauses = pauses_create(process->jvm.reader)};
    map_put(&watches->by_pid, process->subject.pid, watch);
    return watch;
}

struct blockers *jvm_watches_blockers(struct jvm_watches *watches, const struct process *process)
{
    struct jvm_watch *watch = watch_of(watches, process);
    return watch ? watch->blockers : NULL;
}

static void record_pause(void *context, enum span_kind kind, const char *name, uint64_t start_ns,
                         uint64_t end_ns)
{
    const struct jvm_watch *watch = context;
    if (!tracker_is_paused(watch->tracker))
        recorder_add_span(tracker_recorder(watch->tracker), &watch->subject, kind, name, start_ns,
                          end_ns);
}

void jvm_watches_poll(struct jvm_watches *watches, struct tracker *tracker)
{
    struct jvm_watches living = {0};
    map_for_each(entry, tracker_processes(tracker)) {
        struct jvm_watch *watch = watch_of(watches, entry->value);
        if (!watch)
            continue;
        watch->tracker = tracker;
        pauses_poll(watch->pauses, record_pause, watch);
        map_put(&living.by_pid, entry->key, map_remove(&watches->by_pid, entry->key));
    }
    jvm_watches_deinit(watches);
    *watches = living;
}
