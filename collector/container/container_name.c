/*
 * Where each runtime keeps a container's name. Anyone can set a process up to look like a
 * container, so a file counts only if it names the id, and no link is followed out of its folder.
 */
#include <jansson.h>
#include <sys/stat.h>

#include "collector/container/container.h"
#include "collector/container/mounts.h"
#include "collector/procfs.h"
#include "common/cleanup.h"
#include "common/file.h"
#include "common/text.h"
#include "native/rooted_file.h"

enum {
    MAX_FILE_SIZE = 8 << 20,
    MAX_NAME_SIZE = 256,
    MAX_GENERATIONS = 64,
};

static char *copy_name(const char *name)
{
    return name && name[0] ? string_format("%.*s", MAX_NAME_SIZE, name) : NULL;
}

/* Of the file `name` in `folder`, below `root_fd`. */
static json_t *load_json(int root_fd, const char *folder, const char *name)
{
    AUTO_CLOSE int folder_fd = root_fd < 0 ? -1 : rooted_folder_open(root_fd, folder);
    AUTO_CLOSE int fd = folder_fd < 0 ? -1 : rooted_file_open(folder_fd, name);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || status.st_size > MAX_FILE_SIZE)
        return NULL;
    AUTO_FREE char *text = alloc_zeroed(status.st_size + 1, 1);
    ssize_t size = read(fd, text, status.st_size);
    return size > 0 ? json_loadb(text, size, 0, NULL) : NULL;
}

static bool has_id(const json_t *object, const char *key, const char *id)
{
    const char *value = json_string_value(json_object_get(object, key));
    return value && text_equals(value, id);
}

/* Its settings lie beside the file that is bound to /etc/hostname. */
static char *name_in_docker(const char *id, pid_t pid)
{
    AUTO_FREE char *ending = string_format("/%s/hostname", id);
    CLEANUP(mount_table_deinit) struct mount_table mounts = {0};
    mount_table_read(&mounts, pid);
    array_for_each(mount, &mounts.entries) {
        if (!text_ends_with(mount->root, ending))
            continue;
        AUTO_FREE char *folder = string_copy(mount->root);
        *strrchr(folder, '/') = '\0';
        const char *below = NULL;
        AUTO_CLOSE int fd =
            mounts_open(pid, &(struct file_system){.device = mount->device}, folder, &below);
        json_auto_t *settings = load_json(fd, below, "config.v2.json");
        const char *name = json_string_value(json_object_get(settings, "Name"));
        return name && has_id(settings, "ID", id) ? copy_name(name + (name[0] == '/')) : NULL;
    }
    return NULL;
}

/* Words that each end in a NUL, such as a command line. */
static void read_words(pid_t pid, const char *file, struct buffer *words)
{
    AUTO_FREE char *path = string_format("/proc/%d/%s", pid, file);
    struct error ignored;
    words->size = 0;
    file_read(path, MAX_FILE_SIZE, words, &ignored);
    buffer_text(words);
}

/* What follows the first word that starts with the `size` bytes of `start`, or NULL. */
static const char *text_after(const struct buffer *words, const char *start, size_t size)
{
    const char *end = (const char *)words->data + words->size;
    for (const char *word = (const char *)words->data; word < end; word += strlen(word) + 1)
        if ((size_t)(end - word) >= size && memcmp(word, start, size) == 0)
            return word + size;
    return NULL;
}

static const char *option_value(const struct buffer *command_line, const char *option)
{
    return text_after(command_line, option, strlen(option) + 1);
}

/* Unlike the monitor's command line, this follows `podman rename`. */
static char *name_in_podman_storage(const char *id, pid_t monitor, const char *bundle)
{
    const char *id_in_path = bundle ? strstr(bundle, id) : NULL;
    if (!id_in_path)
        return NULL;
    AUTO_FREE char *folder = string_format("%.*s", (int)(id_in_path - bundle), bundle);
    AUTO_CLOSE int root_fd = procfs_open_root(monitor);
    json_auto_t *containers = load_json(root_fd, folder, "containers.json");
    for (size_t i = 0; i < json_array_size(containers); i++) {
        const json_t *entry = json_array_get(containers, i);
        if (has_id(entry, "id", id))
            return copy_name(json_string_value(json_array_get(json_object_get(entry, "names"), 0)));
    }
    return NULL;
}

static bool is_inside(pid_t pid, const char *id)
{
    struct container container;
    return container_of(pid, &container) && text_equals(container.id, id);
}

/* Each of its processes descends from a monitor, conmon, which is told the id and the name. */
static char *name_in_podman(const char *id, pid_t pid)
{
    CLEANUP(buffer_deinit) struct buffer command_line = {0};
    for (int i = 0; i < MAX_GENERATIONS && (pid = procfs_parent(pid)) > 0; i++) {
        read_words(pid, "cmdline", &command_line);
        const char *monitored = option_value(&command_line, "-c");
        if (!monitored || !text_equals(monitored, id) || is_inside(pid, id))
            continue;
        char *name = name_in_podman_storage(id, pid, option_value(&command_line, "-b"));
        return name ? name : copy_name(option_value(&command_line, "-n"));
    }
    return NULL;
}

/* An instance's name, or else the image's. A process may have cleared its environment. */
static char *name_in_apptainer(pid_t pid)
{
    static const char *const variables[] = {
        "APPTAINER_INSTANCE=", "SINGULARITY_INSTANCE=", "APPTAINER_NAME=", "SINGULARITY_NAME="};
    CLEANUP(buffer_deinit) struct buffer environment = {0};
    uint64_t mount_namespace = procfs_mount_namespace(pid);
    for (int i = 0; i < MAX_GENERATIONS && procfs_mount_namespace(pid) == mount_namespace; i++) {
        read_words(pid, "environ", &environment);
        for (size_t j = 0; j < COUNT_OF(variables); j++) {
            char *name = copy_name(text_after(&environment, variables[j], strlen(variables[j])));
            if (name)
                return name;
        }
        pid = procfs_parent(pid);
    }
    return NULL;
}

char *container_name(const struct container *container, pid_t pid)
{
    if (container->is_apptainer)
        return name_in_apptainer(pid);
    char *name = name_in_docker(container->id, pid);
    return name ? name : name_in_podman(container->id, pid);
}
