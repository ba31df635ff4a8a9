#include "collector/perf/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <string.h>
#include <sys/syscall.h>

#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/file.h"

enum {
    MAX_FILE_SIZE = 1 << 20
};

/* From Linux 5.2. The mount has no place in any namespace, and goes with its descriptor. */
static int mount_unseen(void)
{
    AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) != 0)
        return -1;
    return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
}

static int open_root(void)
{
    static const char *const places[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        AUTO_CLOSE int root = open(places[i], O_PATH | O_CLOEXEC);
        if (root >= 0 && faccessat(root, "events", X_OK, AT_EACCESS) == 0)
            return dup(root);
    }
    return mount_unseen();
}

bool tracefs_read(const char *name, const char *file, struct buffer *out, struct error *error)
{
    AUTO_CLOSE int root = open_root();
    if (root < 0) {
        error_set(error, "the tracepoint %s needs tracefs, which prof may neither read nor mount",
                  name);
        return error_hint(error, "run prof as root (in a container, with --cap-add=SYS_ADMIN)");
    }
    const char *colon = strchrnul(name, ':');
    AUTO_FREE char *path = string_format("/proc/self/fd/%d/events/%.*s/%s/%s", root,
                                         (int)(colon - name), name, colon + (*colon != 0), file);
    if (!strpbrk(name, "/.") && (access(path, F_OK) == 0 || errno != ENOENT))
        return file_read(path, MAX_FILE_SIZE, out, error) ||
               error_prefix(error, "tracepoint %s", name);
    error_usage(error, "there is no event or tracepoint '%s' here", name);
    return error_hint(error, "`perf list` and /sys/kernel/tracing/available_events list them");
}

bool tracefs_event_id(const char *name, uint64_t *id, struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (!tracefs_read(name, "id", &text, error))
        return false;
    *id = strtoull(buffer_text(&text), NULL, 10);
    return true;
}
