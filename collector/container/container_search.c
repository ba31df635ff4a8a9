#include "collector/container/container_search.h"

#include "collector/procfs.h"
#include "common/cleanup.h"
#include "common/text.h"

enum {
    MAX_SHOWN = 8,
    MAX_NAME_SHOWN = 40,
};

struct running_container {
    struct container container;
    char *name; /* or NULL */
    pid_t oldest;
    uint64_t start_ticks;
};

struct container_list {
    ARRAY(struct running_container) all;
};

static void container_list_deinit(struct container_list *list)
{
    array_for_each(running, &list->all)
        free(running->name);
    array_deinit(&list->all);
}

static struct running_container *entry_for(struct container_list *list,
                                           const struct container *container)
{
    array_for_each(running, &list->all)
        if (text_equals(running->container.id, container->id))
            return running;
    array_push(&list->all, (struct running_container){*container, .start_ticks = UINT64_MAX});
    return &list->all.items[list->all.count - 1];
}

static void list_containers(struct container_list *list)
{
    CLEANUP(pid_list_deinit) struct pid_list processes = {0};
    procfs_list_processes(&processes);
    array_for_each(pid, &processes.pids) {
        struct container container;
        struct process_stat stat;
        if (*pid == getpid() || !container_of(*pid, &container) || !procfs_read_stat(*pid, &stat) ||
            process_stat_is_over(&stat))
            continue;
        struct running_container *running = entry_for(list, &container);
        if (!running->name)
            running->name = container_name(&container, *pid);
        if (stat.start_ticks < running->start_ticks)
            running->oldest = *pid, running->start_ticks = stat.start_ticks;
    }
}

void container_visit_all(container_visitor *visit, void *context)
{
    CLEANUP(container_list_deinit) struct container_list list = {0};
    list_containers(&list);
    array_for_each(running, &list.all)
        visit(context, &running->container, running->name);
}

typedef bool matcher(const struct running_container *running, const char *wanted);

static bool has_name(const struct running_container *running, const char *wanted)
{
    return running->name && text_equals(running->name, wanted);
}

static bool has_id(const struct running_container *running, const char *wanted)
{
    return text_starts_with(running->container.id, wanted);
}

/* Describes the matches in `shown`, and sets `last` if there is one. */
static size_t count_matches(const struct container_list *list, matcher *matches, const char *wanted,
                            const struct running_container **last, struct buffer *shown)
{
    size_t count = 0;
    array_for_each(running, &list->all) {
        if (!matches(running, wanted))
            continue;
        *last = running;
        if (++count > MAX_SHOWN)
            continue;
        buffer_printf(shown, "%s%.*s", count > 1 ? ", " : "", CONTAINER_SHORT_ID_LENGTH,
                      running->container.id);
        if (running->name)
            buffer_printf(shown, " (%.*s)", MAX_NAME_SHOWN, running->name);
    }
    buffer_append_text(shown, count > MAX_SHOWN ? ", ..." : "");
    return count;
}

bool container_search(const char *wanted, struct container *container, pid_t *pid,
                      struct error *error)
{
    CLEANUP(container_list_deinit) struct container_list list = {0};
    CLEANUP(buffer_deinit) struct buffer shown = {0};
    list_containers(&list);
    const struct running_container *found = NULL;
    size_t count = count_matches(&list, has_name, wanted, &found, &shown);
    if (count == 0 && wanted[0])
        count = count_matches(&list, has_id, wanted, &found, &shown);
    if (count == 1) {
        *container = found->container;
        *pid = found->oldest;
        return true;
    }
    if (count > 1) {
        error_usage(error, "%zu containers match '%s': %s", count, wanted, buffer_text(&shown));
        return error_hint(error, "choose one by its id");
    }
    error_usage(error, "no running container has the name or id '%s'", wanted);
    if (count_matches(&list, has_id, "", &found, &shown) == 0)
        return error_hint(error, "prof sees no container at all; in a container, it needs the "
                                 "host's processes (--pid=host)");
    return error_hint(error, "%sprof sees %s",
                      geteuid() ? "only root can read the names of Docker's containers; " : "",
                      buffer_text(&shown));
}
