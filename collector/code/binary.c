#include "collector/code/binary.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "collector/code/loaded_elf.h"
#include "common/cleanup.h"
#include "common/hash.h"
#include "common/text.h"

#define DELETED_SUFFIX " (deleted)"

enum {
    SMALL_FILE_SIZE = 2 << 20,
    MAX_COPIED_FILE_SIZE = 128 << 20,
};

void binary_store_init(struct binary_store *store, size_t max_open_files,
                       void (*destroy_names)(struct binary_names *names))
{
    *store =
        (struct binary_store){.max_open_files = max_open_files, .destroy_names = destroy_names};
}

static uint64_t identity(uint64_t device, uint64_t inode)
{
    return hash_word(device) + inode;
}

static void binary_destroy(struct binary_store *store, struct binary *binary)
{
    uint64_t key = identity(binary->device, binary->inode);
    if (map_get(&store->current, key) == binary)
        map_remove(&store->current, key);
    if (binary->names)
        store->destroy_names(binary->names);
    if (binary->table)
        unwind_table_destroy(binary->table);
    if (binary->image)
        elf_image_destroy(binary->image);
    store->open_files -= binary->fd >= 0 && store->open_files > 0;
    closep(&binary->fd);
    buffer_deinit(&binary->memory);
    free(binary->path);
    free(binary);
}

void binary_store_deinit(struct binary_store *store)
{
    array_for_each(binary, &store->binaries)
        binary_destroy(store, *binary);
    array_deinit(&store->binaries);
    map_deinit(&store->current);
}

void binary_store_sweep(struct binary_store *store)
{
    size_t kept = 0;
    array_for_each(binary, &store->binaries) {
        if ((*binary)->references)
            store->binaries.items[kept++] = *binary;
        else
            binary_destroy(store, *binary);
    }
    store->binaries.count = kept;
}

/* Opens by way of O_PATH, so that a device or FIFO put in the file's place is never opened. */
static int open_if_inode(const char *path, uint64_t inode)
{
    AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);
    struct stat status;
    if (handle < 0 || fstat(handle, &status) < 0 || !S_ISREG(status.st_mode) ||
        status.st_ino != inode)
        return -1;
    AUTO_FREE char *reopen = string_format("/proc/self/fd/%d", handle);
    return open(reopen, O_RDONLY | O_CLOEXEC);
}

/* The inode must match, since the path may by now lead to another file. */
static int open_mapped_file(pid_t pid, const struct mapping_event *mapping)
{
    char *candidates[] = {
        string_format("/proc/%d/map_files/%lx-%lx", pid, mapping->start, mapping->end),
        string_format("/proc/%d/root%s", pid, mapping->path),
        string_copy(mapping->path),
        string_format("/proc/%d/exe", pid),
    };
    int fd = -1;
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        if (fd < 0)
            fd = open_if_inode(candidates[i], mapping->inode);
        free(candidates[i]);
    }
    return fd;
}

static uint64_t file_version(int fd)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return 0;
    uint64_t parts[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    return hash_bytes(parts, sizeof(parts));
}

static uint64_t mount_of(int dir_fd, const char *path)
{
    struct statx status;
    if (statx(dir_fd, path, AT_EMPTY_PATH, STATX_MNT_ID, &status) < 0)
        return 0;
    return status.stx_mask & STATX_MNT_ID ? status.stx_mnt_id
                                          : makedev(status.stx_dev_major, status.stx_dev_minor);
}

/* An open file makes `umount` fail, which a root file system need not fear. */
static bool may_hold_open(int fd, pid_t pid)
{
    AUTO_FREE char *their_root = string_format("/proc/%d/root", pid);
    uint64_t mount = mount_of(fd, "");
    return mount == mount_of(AT_FDCWD, "/") || mount == mount_of(AT_FDCWD, their_root);
}

/*
 * A file can be overwritten, and unless we hold it open its inode can pass to another. `version` is
 * that of the mapped file, or 0 if it cannot be opened.
 */
static bool is_same_file(const struct binary *binary, const struct mapping_event *mapping,
                         uint64_t version)
{
    if (binary->device != mapping->device || binary->inode != mapping->inode)
        return false;
    if (binary->fd >= 0)
        return file_version(binary->fd) == binary->version;
    if (mapping->generation && binary->generation && mapping->generation != binary->generation)
        return false;
    return version ? version == binary->version
                   : text_equals(mapping->path, VDSO_PATH) ||
                         (mapping->generation && binary->generation);
}

struct binary *binary_store_get(struct binary_store *store, pid_t pid,
                                const struct mapping_event *mapping)
{
    uint64_t key = identity(mapping->device, mapping->inode);
    struct binary *binary = map_get(&store->current, key);
    bool is_held = binary && binary->fd >= 0 && is_same_file(binary, mapping, 0);
    AUTO_CLOSE int fd = is_held || !mapping->inode ? -1 : open_mapped_file(pid, mapping);
    uint64_t version = file_version(fd);
    if (!is_held && (!binary || !is_same_file(binary, mapping, version))) {
        binary = NEW(struct binary);
        *binary = (struct binary){.fd = -1,
                                  .pid = pid,
                                  .device = mapping->device,
                                  .inode = mapping->inode,
                                  .generation = mapping->generation,
                                  .version = version};
        binary->path = string_copy(mapping->path);
        if (text_ends_with(binary->path, DELETED_SUFFIX))
            binary->path[strlen(binary->path) - strlen(DELETED_SUFFIX)] = '\0';
        /* The others are opened again if they get a sample. */
        if (fd >= 0 && store->open_files < store->max_open_files && may_hold_open(fd, pid)) {
            binary->fd = take_fd(&fd);
            store->open_files++;
        }
        array_push(&store->binaries, binary);
        map_put(&store->current, key, binary);
    }
    binary->references++;
    return binary;
}

struct elf_image *binary_create_image(const struct binary *binary)
{
    struct error ignored;
    if (binary->memory.size)
        return elf_image_create_in_memory(binary->memory.data, binary->memory.size, binary->path,
                                          &ignored);
    if (binary->fd < 0 || file_version(binary->fd) != binary->version)
        return NULL;
    return elf_image_create(binary->fd, binary->path, &ignored);
}

/* Descriptors may be short, but only small libraries come in thousands. */
static bool open_late(struct binary *binary, pid_t pid, const struct mapping_event *mapping)
{
    AUTO_CLOSE int fd = open_mapped_file(pid, mapping);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || file_version(fd) != binary->version)
        return false;
    if (status.st_size > (may_hold_open(fd, pid) ? SMALL_FILE_SIZE : MAX_COPIED_FILE_SIZE)) {
        binary->fd = take_fd(&fd);
        return true;
    }
    if (pread(fd, buffer_extend(&binary->memory, status.st_size), status.st_size, 0) !=
        status.st_size)
        buffer_deinit(&binary->memory);
    return binary->memory.size > 0;
}

void binary_load(struct binary *binary, const struct mapping_event *mapping,
                 struct target_memory *memory)
{
    if (binary->loaded)
        return;
    binary->loaded = true;
    if (text_equals(binary->path, VDSO_PATH)) {
        /* Every 64-bit process has the same one as we do. */
        struct target_memory own;
        target_memory_init(&own, getpid());
        size_t size = mapping->end - mapping->start;
        binary->memory.size = target_read_now(&own, getauxval(AT_SYSINFO_EHDR),
                                              buffer_extend(&binary->memory, size), size);
    } else if (binary->fd < 0 && !open_late(binary, memory->pid, mapping)) {
        loaded_elf_copy(memory, mapping, &binary->memory);
    }
    binary->image = binary_create_image(binary);
    if (!binary->image)
        return;
    binary->table = unwind_table_create(binary->image);
    unwind_table_search_debug_files(binary->table, &(struct debug_search){binary->path, -1});
}
