#include "collector/attach/identity.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pwd.h>
#include <sys/stat.h>

#include "collector/procfs.h"
#include "common/cleanup.h"
#include "common/text.h"
#include "native/rooted_file.h"

enum {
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
    AUTO_CLOSE int root_fd = procfs_open_root(pid);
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
