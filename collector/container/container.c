#include "collector/container/container.h"

#include <pthread.h>
#include <sys/stat.h>

#include "collector/container/mounts.h"
#include "collector/procfs.h"
#include "common/cleanup.h"
#include "common/file.h"
#include "common/text.h"

enum {
    REMEMBERED_NAMES = 256
};

/* What holds for this process, and so for most others. An id is empty if there is none. */
static struct {
    uint64_t mount_namespace;
    struct container by_cgroup;
    struct container by_files;
} own;

/* The last, since with containers in containers that is the innermost. */
static bool take_last_id(const char *text, struct container *container)
{
    const char *id = NULL;
    while (*text) {
        size_t length = strspn(text, "0123456789abcdef");
        if (length == CONTAINER_ID_LENGTH)
            id = text;
        text += length ? length : 1;
    }
    *container = (struct container){0};
    if (id)
        memcpy(container->id, id, CONTAINER_ID_LENGTH);
    return id;
}

bool container_from_cgroups(const char *text, struct container *container)
{
    /* podman's monitor has a group with the container's id, but runs outside it. */
    return take_last_id(text && !strstr(text, "-conmon-") ? text : "", container);
}

static bool find_by_cgroup(pid_t pid, struct container *container)
{
    AUTO_FREE char *groups = file_read_text("/proc/%d/cgroup", pid);
    return container_from_cgroups(groups, container);
}

/* Docker and podman bind these from a folder that is named for the container. */
static bool find_by_mounts(pid_t pid, struct container *container)
{
    /* The containers of a pod share the second. */
    static const char *const places[] = {"/run/.containerenv", "/etc/hostname"};
    CLEANUP(mount_table_deinit) struct mount_table mounts = {0};
    mount_table_read(&mounts, pid);
    for (size_t i = 0; i < COUNT_OF(places); i++)
        array_for_each(mount, &mounts.entries)
            if (text_equals(mount->place, places[i]) && strstr(mount->root, "containers/") &&
                take_last_id(mount->root, container))
                return true;
    return false;
}

static bool find_by_files(pid_t pid, uint64_t mount_namespace, struct container *container)
{
    if (find_by_mounts(pid, container))
        return true;
    AUTO_FREE char *mark = string_format("/proc/%d/root/.singularity.d", pid);
    struct stat status;
    if (!mount_namespace || lstat(mark, &status) < 0)
        return false;
    *container = (struct container){.is_apptainer = true};
    snprintf(container->id, sizeof(container->id), "%lu", mount_namespace);
    return true;
}

static void look_at_ourselves(void)
{
    own.mount_namespace = procfs_mount_namespace(getpid());
    find_by_cgroup(getpid(), &own.by_cgroup);
    find_by_files(getpid(), own.mount_namespace, &own.by_files);
}

bool container_of(pid_t pid, struct container *container)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, look_at_ourselves);
    /* One that has no group of its own, as under rootless podman, stays in that of its starter. */
    if (find_by_cgroup(pid, container) && !text_equals(container->id, own.by_cgroup.id))
        return true;
    uint64_t mount_namespace = procfs_mount_namespace(pid);
    struct container by_files = {0};
    if (mount_namespace && mount_namespace == own.mount_namespace)
        by_files = container->id[0] && !own.by_files.is_apptainer ? *container : own.by_files;
    else
        find_by_files(pid, mount_namespace, &by_files);
    if (by_files.id[0])
        *container = by_files;
    return container->id[0];
}

bool container_is_other(pid_t pid)
{
    struct container theirs, ours;
    return container_of(pid, &theirs) &&
           !(container_of(getpid(), &ours) && text_equals(theirs.id, ours.id));
}

/*
 * A name is read once for all of a container's processes. That is costly, and cannot be done
 * through one that has just ended, which would then seem to be in a container of its own.
 */
static char *remembered_name(const struct container *container, pid_t pid)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct {
        struct container container;
        char *name;
    } known[REMEMBERED_NAMES];
    static size_t count;

    char *name = NULL;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; !name && i < COUNT_OF(known); i++)
        if (known[i].name && text_equals(known[i].container.id, container->id))
            name = string_copy(known[i].name);
    if (!name && (name = container_name(container, pid))) {
        size_t oldest = count++ % COUNT_OF(known);
        free(known[oldest].name);
        known[oldest].container = *container;
        known[oldest].name = string_copy(name);
    }
    pthread_mutex_unlock(&lock);
    return name;
}

char *container_label(pid_t pid)
{
    struct container container;
    if (!container_of(pid, &container))
        return NULL;
    /* The number that stands in for Apptainer's id is soon given to another. */
    AUTO_FREE char *name =
        container.is_apptainer ? container_name(&container, pid) : remembered_name(&container, pid);
    return name ? text_printable(name)
                : string_format("%.*s", CONTAINER_SHORT_ID_LENGTH, container.id);
}
