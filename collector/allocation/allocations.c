#include "collector/allocation/allocations.h"

#include <errno.h>

#include "collector/agent_memory.h"
#include "collector/allocation/obstacles.h"
#include "collector/allocation/record_queue.h"
#include "collector/process/tracker_allocations.h"
#include "collector/process/tracker_waits.h"
#include "collector/software/reception.h"
#include "collector/software/software.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"
#include "result/vocabulary.h"

enum {
    LEAST_MENTIONED_BYTES = 100000
};

struct allocation_source {
    struct source source;
    const struct target *target;
    struct feed_commons commons;
    struct reception *reception; /* or NULL */
    ARRAY(struct feed *) feeds;
    struct map java_feeds, native_feeds; /* the latest, by pid */

    struct record_queue queue;
    uint64_t lost;
    bool is_over, has_had_native_feed;

    char *java_gap, *native_gap; /* why these are not sampled; or NULL */
    uint64_t unexamined_bytes;   /* of the programs that have ended during this result */
};

static struct map *feeds_by_pid(struct allocation_source *self, bool is_java)
{
    return is_java ? &self->java_feeds : &self->native_feeds;
}

static void add_feed(struct allocation_source *self, pid_t pid, struct sample_link *link,
                     bool is_java)
{
    struct feed *feed = NEW(struct feed);
    *feed = (struct feed){pid, is_java, link, .live.held_bytes = &self->commons.held_bytes};
    array_push(&self->feeds, feed);
    self->has_had_native_feed |= !is_java;
    struct feed *earlier = map_put(feeds_by_pid(self, is_java), pid, feed);
    if (earlier)
        earlier->is_superseded = true;
}

static void destroy_feed(struct allocation_source *self, struct feed *feed)
{
    if (!feed->is_superseded)
        map_remove(feeds_by_pid(self, feed->is_java), feed->pid);
    live_set_clear(&feed->live);
    sample_link_destroy(feed->link);
    free(feed);
}

static void describe(const struct source *source, struct recorder *recorder)
{
    struct allocation_source *self = (struct allocation_source *)source;
    AUTO_FREE char *interval = string_format("%u", self->target->options->allocation_interval);
    recorder_add_fact(recorder, WHOLE_COLLECTION, FACT_ALLOCATION_INTERVAL, interval);
    self->unexamined_bytes = 0;
}

static char *warn(const struct allocation_source *self, const char *kind, const struct error *why)
{
    char *gap = string_format("%s%s%s", why->message, why->hint[0] ? "; " : "", why->hint);
    AUTO_FREE char *warning = string_format("%s allocations are not sampled: %s", kind, gap);
    self->target->observer->warning(self->target->observer->context, warning);
    return gap;
}

static void look_for_jvms(struct allocation_source *self)
{
    struct tracker *tracker = self->commons.tracker;
    uint64_t now_ns = monotonic_ns();
    map_for_each(entry, tracker_processes(tracker)) {
        const struct process *process = entry->value;
        pid_t pid = process->subject.pid;
        struct error why = {0};
        if (process->exited_ns || map_get(&self->java_feeds, pid))
            continue;
        if (!self->java_gap && !obstacles_check_running(process, now_ns, &why))
            self->java_gap = warn(self, "Java", &why);
        if (!process->agent.link ||
            agent_link_allocation_answer(process->agent.link) != ALLOCATIONS_STARTED)
            continue;
        AUTO_CLOSE int fd =
            agent_memory_open(process->memory.pid, ALLOCATION_MEMORY_PREFIX,
                              tracker_agent_token(tracker), sizeof(struct sample_memory));
        struct sample_link *link = sample_link_create(fd);
        if (link)
            add_feed(self, pid, link, true);
    }
}

void allocation_source_gather(struct source *source, struct source *software)
{
    struct allocation_source *self = (struct allocation_source *)source;
    pid_t pid;
    for (struct sample_link *link;
         self->reception && (link = reception_next(self->reception, &pid));)
        add_feed(self, pid, link, false);
    look_for_jvms(self);
    array_for_each(feed, &self->feeds) {
        self->lost += record_queue_take_in(&self->queue, *feed);
        if (software && (*feed)->queued)
            software_source_expect_samples(software, (*feed)->pid);
    }
}

static void catch_up(void *context, uint64_t until_ns)
{
    struct allocation_source *self = context;
    record_queue_report(&self->queue, &self->commons, until_ns);
}

/* What a process leaves is recorded when it ends. */
static bool retire_if_over(struct allocation_source *self, struct feed *feed, uint64_t now_ns)
{
    const struct process *process = feed_follow_process(&self->commons, feed);
    if (feed->queued || feed->link->start_ns >= now_ns)
        return false;
    if (!feed->is_java && feed->link->shared->has_stopped && !self->native_gap) {
        struct error why = {0};
        error_set(&why, "process %d has stopped that, as it does to enter a sandbox", feed->pid);
        self->native_gap = warn(self, "native", &why);
    }
    /* The software sampler may hear of a new process after we do. */
    bool has_ended = process ? process->exited_ns : kill(feed->pid, 0) < 0 && errno == ESRCH;
    if (!has_ended && !feed->is_superseded)
        return false;
    if (!feed->is_superseded)
        self->unexamined_bytes += feed_record_live(&self->commons, feed, now_ns);
    destroy_feed(self, feed);
    return true;
}

static void drain(struct source *source, struct tracker *tracker, uint64_t now_ns, bool is_last)
{
    struct allocation_source *self = (struct allocation_source *)source;
    self->is_over = is_last;
    tracker_samples_at(tracker, now_ns);
    if (self->lost)
        tracker_on_loss(tracker, now_ns, COUNT_LOST_BACKLOG, self->lost);
    self->lost = 0;
    size_t kept = 0;
    array_for_each(feed, &self->feeds)
        if (!retire_if_over(self, *feed, now_ns))
            self->feeds.items[kept++] = *feed;
    self->feeds.count = kept;
}

static void describe_gaps(const struct allocation_source *self, uint64_t unexamined_bytes)
{
    struct recorder *recorder = tracker_recorder(self->commons.tracker);
    const char *native_gap = self->native_gap || self->has_had_native_feed
                                 ? self->native_gap
                                 : "the program did not load " MALLOC_LIBRARY
                                   "; a static or set-user-ID one cannot";
    CLEANUP(buffer_deinit) struct buffer note = {0};
    if (unexamined_bytes >= LEAST_MENTIONED_BYTES)
        buffer_printf(&note,
                      "%.1f MB of Java objects that are younger than the last garbage collection",
                      (double)unexamined_bytes / 1e6);
    if (self->commons.has_overflowed)
        buffer_printf(&note, "%sallocations at more stacks than prof could hold",
                      note.size ? "; " : "");
    recorder_add_fact(recorder, WHOLE_COLLECTION, FACT_LIVE_LEFT_OUT, buffer_text(&note));
    recorder_add_fact(recorder, WHOLE_COLLECTION, FACT_JAVA_UNSAMPLED,
                      self->java_gap ? self->java_gap : "");
    recorder_add_fact(recorder, WHOLE_COLLECTION, FACT_NATIVE_UNSAMPLED,
                      native_gap ? native_gap : "");
}

/* The samplers then stop. It also gives up the names and binaries, which go with the tracker. */
static void let_go(struct allocation_source *self)
{
    record_queue_deinit(&self->queue);
    array_for_each(feed, &self->feeds)
        destroy_feed(self, *feed);
    array_deinit(&self->feeds);
    if (self->reception)
        reception_destroy(TAKE(self->reception));
}

static void conclude(void *context, uint64_t now_ns)
{
    struct allocation_source *self = context;
    uint64_t unexamined_bytes = self->unexamined_bytes;
    array_for_each(feed, &self->feeds)
        if (!(*feed)->is_superseded)
            unexamined_bytes += feed_record_live(&self->commons, *feed, now_ns);
    describe_gaps(self, unexamined_bytes);
    if (self->is_over)
        let_go(self);
}

static void destroy(struct source *source)
{
    struct allocation_source *self = (struct allocation_source *)source;
    let_go(self);
    map_deinit(&self->java_feeds);
    map_deinit(&self->native_feeds);
    array_deinit(&self->commons.stack.frames);
    free(self->java_gap);
    free(self->native_gap);
    free(self);
}

static void prepare_launch(struct allocation_source *self, struct target *target,
                           const struct process *process)
{
    const struct collection_options *options = target->options;
    const char *agent = options->agent_path;
    AUTO_FREE char *path =
        string_format("%.*s" MALLOC_LIBRARY, (int)(path_base_name(agent) - agent), agent);
    struct error why = {0};
    self->reception = reception_create(
        &target->child, &(struct preload){MALLOC_LIBRARY, path, MALLOC_VARIABLE},
        tracker_agent_token(target->tracker),
        &(struct sample_plan){options->allocation_interval, SAMPLE_MAX_STACK_SIZE}, &why);
    if (!self->reception) {
        self->native_gap = warn(self, "native", &why);
        child_add_variable(&target->child, MALLOC_VARIABLE "=");
    }
    if (!obstacles_check_launch(target, process, &why))
        self->java_gap = warn(self, "Java", &why);
}

static bool prepare_attach(struct allocation_source *self, const struct process *process,
                           struct error *error)
{
    const struct collection_options *options = self->target->options;
    self->native_gap = string_copy("malloc is sampled only in a program that prof starts");
    if (options->agent_token)
        return true;
    struct error why = {0};
    if (!process || options->container.id[0] || !process->jvm.library_address) {
        error_set(&why, "the target is not one JVM");
        error_hint(&why, "attach to a JVM with -target-pid, or have prof start the program, which "
                         "samples malloc too");
    } else if (obstacles_check_running(process, monotonic_ns(), &why)) {
        return true;
    }
    /* The other analyses of an incident are still worth having. */
    if (strchr(options->analysis, ',')) {
        self->java_gap = warn(self, "Java", &why);
        return true;
    }
    *error = why;
    return error_prefix(error, "cannot sample allocations");
}

struct source *allocation_source_create(struct target *target, struct error *error)
{
    static const struct source_type type = {
        .drain = drain, .destroy = destroy, .describe = describe};
    struct allocation_source *self = NEW(struct allocation_source);
    self->source.type = &type;
    self->target = target;
    self->commons = (struct feed_commons){.tracker = target->tracker, .options = target->options};
    const struct process *process = map_get(tracker_processes(target->tracker), target->pid);
    if (target_is_launched(target)) {
        prepare_launch(self, target, process);
    } else if (!prepare_attach(self, process, error)) {
        destroy(&self->source);
        return NULL;
    }
    tracker_add_follower(target->tracker, &(struct follower){self, catch_up, .conclude = conclude});
    return &self->source;
}
