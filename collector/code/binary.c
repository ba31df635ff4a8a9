#include "collector/code/binary.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "collector/code/loaded_elf.h"
#include "collector/procfs.h"
#include "common/cleanup.h"
#include "common/hash.h"
#include "common/text.h"
#include "native/rooted_file.h"

#define DELETED_SUFFIX " (deleted)"

enum {
    SMALL_FILE_SIZE = 2 << 20,
    MAX_COPIED_FILE_SIZE = 128 << 20,
    MAX_VDSO_SIZE = 1 << 20, /* an agent can claim any size for it */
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
    closep(&binary->root_fd);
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
        (*binary)->is_unmapped = !(*binary)->references;
        if ((*binary)->references || (*binary)->unnamed_copies)
            store->binaries.items[kept++] = *binary;
        else
            binary_destroy(store, *binary);
    }
    store->binaries.count = kept;
}

/* Takes `fd`, and gives it back if it is the mapped inode: a path may by now lead to another. */
static int keep_if_mapped(int fd, const struct mapping_event *mapping, struct stat *status)
{
    if (fd >= 0 && (fstat(fd, status) < 0 || status->st_ino != mapping->inode))
        closep(&fd);
    return fd;
}

/* For the kernel's links to a mapped file, which may be a device. */
static int open_link(const char *path, const struct mapping_event *mapping)
{
    AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);
    struct stat status;
    return keep_if_mapped(rooted_file_reopen(handle), mapping, &status);
}

static int open_in_root_of(pid_t pid, const struct mapping_event *mapping, struct stat *status)
{
    AUTO_CLOSE int root_fd = procfs_open_root(pid);
    return keep_if_mapped(root_fd < 0 ? -1 : rooted_file_open(root_fd, mapping->path), mapping,
                          status);
}

/*
 * The path is one of ours under a chroot, and is all that is left of a process that has ended. But
 * a container chooses its paths and inode numbers, and must not make us take a file of the host's.
 * The device tells, except on btrfs and overlays, where stat() gives another.
 */
static int open_in_our_root(pid_t pid, const struct mapping_event *mapping)
{
    struct stat status;
    AUTO_CLOSE int fd = open_in_root_of(getpid(), mapping, &status);
    if (fd < 0 || status.st_dev == mapping->device)
        return take_fd(&fd);
    uint64_t theirs = procfs_mount_namespace(pid);
    bool is_secret = geteuid() == 0 && !(status.st_mode & S_IROTH);
    return is_secret || (theirs && theirs != procfs_mount_namespace(getpid())) ? -1 : take_fd(&fd);
}

static int open_mapped_file(pid_t pid, const struct mapping_event *mapping)
{
    AUTO_FREE char *mapped =
        string_format("/proc/%d/map_files/%lx-%lx", pid, mapping->start, mapping->end);
    AUTO_FREE char *program = string_format("/proc/%d/exe", pid);
    struct stat status;
    int fd = open_link(mapped, mapping);
    if (fd < 0)
        fd = open_in_root_of(pid, mapping, &status);
    if (fd < 0)
        fd = open_in_our_root(pid, mapping);
    return fd < 0 ? open_link(program, mapping) : fd;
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

/* True if we cannot tell. */
static bool may_unmount(pid_t pid)
{
    AUTO_FREE char *bounds = procfs_status_field(pid, "CapBnd");
    return !bounds || strtoull(bounds, NULL, 16) >> CAP_SYS_ADMIN & 1;
}

/*
 * An open file makes `umount` fail. A root file system need not fear that, nor a volume in a
 * container in which nobody can unmount.
 */
static bool may_hold_open(int fd, pid_t pid)
{
    AUTO_FREE char *their_root = string_format("/proc/%d/root", pid);
    uint64_t mount = mount_of(fd, "");
    if (mount == mount_of(AT_FDCWD, "/") || mount == mount_of(AT_FDCWD, their_root))
        return true;
    uint64_t theirs = procfs_mount_namespace(pid);
    return theirs && !may_unmount(pid) &&
           (theirs != procfs_mount_namespace(getpid()) || !may_unmount(getpid()));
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
                                  .root_fd = -1,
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

static int open_other_root(pid_t pid)
{
    AUTO_CLOSE int fd = procfs_open_root(pid);
    struct stat theirs, ours;
    if (fd < 0 || fstat(fd, &theirs) < 0 || stat("/", &ours) < 0 ||
        (theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino))
        return -1;
    return take_fd(&fd);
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
        size_t size = MIN(mapping->end - mapping->start, (uint64_t)MAX_VDSO_SIZE);
        binary->memory.size = target_read_now(&own, getauxval(AT_SYSINFO_EHDR),
                                              buffer_extend(&binary->memory, size), size);
        target_memory_deinit(&own);
    } else if (binary->fd < 0 && !open_late(binary, memory->pid, mapping)) {
        loaded_elf_copy(memory, mapping, &binary->memory);
    }
    binary->image = binary_create_image(binary);
    if (!binary->image)
        return;
    binary->root_fd = open_other_root(memory->pid);
    binary->table = unwind_table_create(binary->image);
    unwind_table_search_debug_files(binary->table,
                                    &(struct debug_search){binary->path, binary->root_fd});
}
