#include "collector/process/account.h"

#include "collector/procfs.h"

struct entry {
    pid_t parent;
    uint64_t start_ticks; /* tells it from a later process with its pid */
    struct cpu_time own;
    struct cpu_time children;
    struct cpu_time before;           /* used before we came */
    struct cpu_time children_counted; /* the part of `children` that is in the account's `ended` */
};

static struct cpu_time add(struct cpu_time a, struct cpu_time b)
{
    return (struct cpu_time){a.user_ns + b.user_ns, a.kernel_ns + b.kernel_ns};
}

static struct cpu_time excess(struct cpu_time a, struct cpu_time b)
{
    return (struct cpu_time){a.user_ns - MIN(a.user_ns, b.user_ns),
                             a.kernel_ns - MIN(a.kernel_ns, b.kernel_ns)};
}

static struct cpu_time contribution(const struct entry *entry)
{
    return add(excess(entry->own, entry->before), excess(entry->children, entry->children_counted));
}

void account_deinit(struct account *account)
{
    map_deinit_values(&account->entries);
}

static bool update(const struct account *account, pid_t pid, struct entry *entry)
{
    struct process_stat stat;
    if (!procfs_read_stat(pid, &stat) ||
        (entry->start_ticks && entry->start_ticks != stat.start_ticks))
        return false;
    entry->start_ticks = stat.start_ticks;
    entry->parent = stat.parent;
    entry->own = (struct cpu_time){stat.user_ns, stat.kernel_ns};
    if (account->with_children)
        entry->children = (struct cpu_time){stat.children_user_ns, stat.children_kernel_ns};
    return true;
}

void account_add(struct account *account, pid_t pid, pid_t parent, bool was_running)
{
    if (map_get(&account->entries, pid))
        return;
    struct entry *entry = NEW(struct entry);
    entry->parent = parent;
    if (was_running && update(account, pid, entry)) {
        entry->before = entry->own;
        entry->children_counted = entry->children;
    }
    map_put(&account->entries, pid, entry);
}

/* What we have counted of it must not count again, through whichever ancestor is left. */
static void retire(struct account *account, const struct map *gone, const struct entry *entry)
{
    account->ended = add(account->ended, contribution(entry));
    const struct entry *next = entry;
    for (size_t hops = 0; hops < gone->count && map_get(gone, next->parent); hops++)
        next = map_get(gone, next->parent);
    struct entry *ancestor = map_get(&account->entries, next->parent);
    if (!ancestor)
        return;
    ancestor->children_counted =
        add(ancestor->children_counted,
            add(contribution(entry), add(entry->before, entry->children_counted)));
}

struct cpu_time account_poll(struct account *account)
{
    struct map gone = {0};
    map_for_each(slot, &account->entries)
        if (!update(account, (pid_t)slot->key, slot->value))
            map_put(&gone, slot->key, slot->value);
    map_for_each(slot, &gone)
        map_remove(&account->entries, slot->key);
    map_for_each(slot, &gone)
        retire(account, &gone, slot->value);
    map_deinit_values(&gone);

    struct cpu_time total = account->ended;
    map_for_each(slot, &account->entries)
        total = add(total, contribution(slot->value));
    struct cpu_time used = excess(total, account->reported);
    account->reported = add(account->reported, used);
    return used;
}
