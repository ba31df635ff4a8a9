#include "collector/io/open_files.h"

#include <errno.h>
#include <signal.h>

#include "collector/io/system_calls.h"
#include "collector/procfs.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/hash.h"
#include "common/text.h"

/* A socket may not have been connected yet, or not been listed. */
#define SOCKET_RETRY_NS (20 * NS_PER_MS)

enum {
    MAX_DESCRIPTORS = 1 << 20 /* of a process, which can close any number that it likes */
};

struct descriptor {
    uint64_t last_close_ns;
    char *name; /* or NULL */
    uint64_t hash;
    uint64_t from_ns, until_ns; /* when the name holds */
    uint64_t retry_ns;          /* when a better one may be had */
};

struct descriptor_table {
    struct map descriptors;
    uint64_t last_close_all_ns;
    uint64_t last_close_ns;
};

static void table_destroy(struct descriptor_table *table)
{
    map_for_each(entry, &table->descriptors)
        free(((struct descriptor *)entry->value)->name);
    map_deinit_values(&table->descriptors);
    free(table);
}

void open_files_deinit(struct open_files *files)
{
    map_for_each(entry, &files->processes)
        table_destroy(entry->value);
    map_deinit(&files->processes);
    descriptor_names_deinit(&files->names);
}

static void *get_or_add(struct map *map, uint64_t key, size_t size)
{
    void *value = map_get(map, key);
    if (!value)
        map_put(map, key, value = alloc_zeroed(1, size));
    return value;
}

static void end_name(struct descriptor *descriptor, uint64_t time_ns)
{
    if (time_ns >= descriptor->from_ns)
        descriptor->until_ns = MIN(descriptor->until_ns, time_ns);
}

void open_files_on_close(struct open_files *files, pid_t pid, int fd, uint64_t time_ns)
{
    struct descriptor_table *table = get_or_add(&files->processes, pid, sizeof(*table));
    table->last_close_ns = MAX(table->last_close_ns, time_ns);
    if (fd == ALL_DESCRIPTORS) {
        table->last_close_all_ns = MAX(table->last_close_all_ns, time_ns);
        map_for_each(entry, &table->descriptors)
            end_name(entry->value, time_ns);
    } else if (fd >= 0 && fd < MAX_DESCRIPTORS) {
        struct descriptor *descriptor = get_or_add(&table->descriptors, fd, sizeof(*descriptor));
        descriptor->last_close_ns = MAX(descriptor->last_close_ns, time_ns);
        end_name(descriptor, time_ns);
    }
}

void open_files_on_lost_closes(struct open_files *files, uint64_t from_ns, uint64_t to_ns)
{
    files->doubt_until_ns = to_ns;
    map_for_each(slot, &files->processes) {
        map_for_each(entry, &((struct descriptor_table *)slot->value)->descriptors) {
            struct descriptor *descriptor = entry->value;
            descriptor->until_ns = MIN(descriptor->until_ns, from_ns);
        }
    }
}

static bool has_name_at(const struct descriptor *descriptor, uint64_t time_ns)
{
    return time_ns >= descriptor->from_ns && time_ns < descriptor->until_ns;
}

/* Leaves the descriptor as it is unless what /proc says now is sure to hold for `time_ns`. */
static void read_name(struct open_files *files, struct descriptor *descriptor,
                      const struct subject *thread, int fd, uint64_t time_ns)
{
    AUTO_FREE char *name = descriptor_name(&files->names, thread->tid, fd)
                               ?: descriptor_name(&files->names, thread->pid, fd);
    uint64_t read_ns = monotonic_ns();
    struct descriptor before = *descriptor;
    descriptor->from_ns = time_ns;
    descriptor->until_ns = UINT64_MAX;
    descriptor->retry_ns = read_ns + SOCKET_RETRY_NS;
    files->take_closes(files->context);
    /* Its process has ended, and asking again for each of its calls would be in vain. */
    if (!name)
        descriptor->last_close_ns = MAX(descriptor->last_close_ns, read_ns);
    if (!name || descriptor->until_ns <= read_ns) {
        descriptor->from_ns = before.from_ns;
        descriptor->until_ns = MIN(descriptor->until_ns, before.until_ns);
        return;
    }
    if (name[0] == '/' || !text_ends_with(name, " socket"))
        descriptor->retry_ns = UINT64_MAX;
    descriptor->hash = hash_bytes(name, strlen(name));
    free(descriptor->name);
    descriptor->name = TAKE(name);
}

struct file_name open_files_name(struct open_files *files, const struct subject *thread, int fd,
                                 uint64_t time_ns)
{
    const struct file_name closed = {CLOSED_FILE_NAME, 0};
    if (fd < 0 || fd >= MAX_DESCRIPTORS)
        return closed;
    struct descriptor_table *table = get_or_add(&files->processes, thread->pid, sizeof(*table));
    struct descriptor *descriptor = get_or_add(&table->descriptors, fd, sizeof(*descriptor));
    if (descriptor->from_ns < thread->process_start_ns)
        descriptor->until_ns = 0; /* it was another process's */
    bool is_still_open = time_ns > MAX(descriptor->last_close_ns, table->last_close_all_ns) &&
                         time_ns > files->doubt_until_ns;
    if (is_still_open && (!has_name_at(descriptor, time_ns) || time_ns >= descriptor->retry_ns))
        read_name(files, descriptor, thread, fd, time_ns);
    return has_name_at(descriptor, time_ns) ? (struct file_name){descriptor->name, descriptor->hash}
                                            : closed;
}

/* Some programs close every number up to their limit. */
static void forget_closed(struct descriptor_table *table, uint64_t before_ns)
{
    struct map kept = {0};
    map_for_each(entry, &table->descriptors) {
        struct descriptor *descriptor = entry->value;
        if (MAX(descriptor->last_close_ns, descriptor->until_ns) >= before_ns) {
            map_put(&kept, entry->key, descriptor);
        } else {
            free(descriptor->name);
            free(descriptor);
        }
    }
    map_deinit(&table->descriptors);
    table->descriptors = kept;
}

void open_files_sweep(struct open_files *files, uint64_t before_ns)
{
    CLEANUP(pid_list_deinit) struct pid_list ended = {0};
    map_for_each(entry, &files->processes) {
        struct descriptor_table *table = entry->value;
        forget_closed(table, before_ns);
        if (table->last_close_ns < before_ns && kill((pid_t)entry->key, 0) != 0 && errno == ESRCH)
            array_push(&ended.pids, (pid_t)entry->key);
    }
    array_for_each(pid, &ended.pids)
        table_destroy(map_remove(&files->processes, *pid));
}
