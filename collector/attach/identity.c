#include "collector/attach/identity.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pwd.h>
#include <sys/stat.h>

#include "collector/procfs.h"
#include "common/cleanup.h"
#include "common/file.h"
#include "common/text.h"
#include "native/rooted_file.h"

enum {
    CONTAINER_ID_LENGTH = 64,
    SHORT_ID_LENGTH = 12,
    MAX_MOUNTS_SIZE = 16 << 20,
    MAX_LIBRARY_SIZE = 64 << 20,
    SCAN_STEP = 256 << 10,
    MAX_BANNER = 256,
};

char *identity_user(pid_t pid)
{
    AUTO_FREE char *ids = procfs_status_field(pid, "Uid");
    const char *effective = ids ? strchr(ids, '\t') : NULL;
    if (!effective)
        return NULL;
    uid_t uid = strtoul(effective, NULL, 10);
    struct passwd entry, *found = NULL;
    char storage[4096];
    getpwuid_r(uid, &entry, storage, sizeof(storage), &found);
    return found ? string_copy(found->pw_name) : string_format("%u", uid);
}

/* The last, since with containers in containers that is the innermost. */
static char *last_container_id(const char *text)
{
    const char *id = NULL;
    while (text && *text) {
        size_t length = strspn(text, "0123456789abcdef");
        if (length == CONTAINER_ID_LENGTH)
            id = text;
        text += length ? length : 1;
    }
    return id ? string_format("%.*s", SHORT_ID_LENGTH, id) : NULL;
}

/* Docker and podman bind these files from a folder that is named for the container. */
static char *container_from_mounts(pid_t pid)
{
    AUTO_FREE char *path = string_format("/proc/%d/mountinfo", pid);
    CLEANUP(buffer_deinit) struct buffer mounts = {0};
    struct error ignored;
    if (!file_read(path, MAX_MOUNTS_SIZE, &mounts, &ignored))
        return NULL;
    char *rest = buffer_text(&mounts);
    for (char *line; (line = strsep(&rest, "\n"));) {
        for (int skipped = 0; skipped < 3; skipped++)
            strsep(&line, " ");
        const char *source = strsep(&line, " "), *place = strsep(&line, " ");
        if (place && strstr(source, "containers/") &&
            (text_equals(place, "/etc/hostname") || text_equals(place, "/run/.containerenv")))
            return last_container_id(source);
    }
    return NULL;
}

char *identity_container(pid_t pid)
{
    AUTO_FREE char *groups = file_read_text("/proc/%d/cgroup", pid);
    char *id = last_container_id(groups);
    return id ? id : container_from_mounts(pid);
}

static void note_libjvm(void *context, const struct mapping_event *mapping, bool executable)
{
    struct mapping_event *library = context;
    const char *name = path_base_name(mapping->path);
    if (executable && !library->path &&
        (text_equals(name, "libjvm.so") || text_equals(name, "libjvm.so (deleted)"))) {
        *library = *mapping;
        library->path = string_copy(mapping->path);
    }
}

static int open_library(pid_t pid, const struct mapping_event *library)
{
    AUTO_FREE char *mapped =
        string_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, library->start, library->end);
    struct stat status;
    if (stat(mapped, &status) == 0)
        return S_ISREG(status.st_mode) ? open(mapped, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    AUTO_FREE char *root = string_format("/proc/%d/root", pid);
    AUTO_CLOSE int root_fd = open(root, O_PATH | O_CLOEXEC);
    return root_fd < 0 ? -1 : rooted_file_open(root_fd, library->path);
}

/* As in "for linux-amd64 JRE (17.0.9+9), built on". A vendor's name may come before the version. */
static char *release_in_banner(const char *banner)
{
    for (const char *next = banner; (next = strchr(next, '(')) && next < banner + MAX_BANNER;)
        if (isdigit((unsigned char)*++next))
            return string_format("%.*s", (int)MIN(strcspn(next, ")"), (size_t)MAX_BANNER), next);
    return NULL;
}

/* Not every JDK has a release file, and one on disk may be newer than the JVM that runs. */
static char *read_release(int fd)
{
    static const char mark[] = " JRE (";
    AUTO_FREE char *bytes = alloc_zeroed(SCAN_STEP + MAX_BANNER + 1, 1);
    for (off_t offset = 0; offset < MAX_LIBRARY_SIZE; offset += SCAN_STEP) {
        ssize_t size = pread(fd, bytes, SCAN_STEP + MAX_BANNER, offset);
        if (size <= 0)
            break;
        bytes[size] = '\0';
        const char *banner = memmem(bytes, MIN(size, SCAN_STEP + strlen(mark)), mark, strlen(mark));
        char *release = banner ? release_in_banner(banner) : NULL;
        if (release)
            return release;
    }
    return NULL;
}

enum jvm_presence identity_jvm(pid_t pid, char **release)
{
    struct mapping_event library = {0};
    if (!procfs_read_mappings(pid, note_libjvm, &library))
        return JVM_UNKNOWN;
    AUTO_FREE char *path = (char *)library.path;
    AUTO_CLOSE int fd = path && release ? open_library(pid, &library) : -1;
    if (fd >= 0)
        *release = read_release(fd);
    return path ? JVM_PRESENT : JVM_ABSENT;
}
