#include "collector/remote/login.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <zlib.h>

#include "collector/remote/link.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"

#define TARBALL_NAME "prof-" PROF_VERSION "-linux-x86_64.tar.gz"
#define NEEDS_COPY "prof-remote needs a copy on "
#define OUR_SYSTEM "Linux x86_64"
#define LOGOUT_PATIENCE_NS (2 * NS_PER_S)

enum {
    MAX_TARBALL_SIZE = 1 << 30,
    MAX_LINE_SIZE = 4096
};

/*
 * One line in single quotes, without `!` or a backslash, which every login shell reads alike. A
 * copy is unpacked beside its place and then renamed, so that a half-made one is never run.
 */
#define SCRIPT                                                                                     \
    "sh -c 'd=\"${XDG_CACHE_HOME:-$HOME/.cache}/prof/" PROF_VERSION "-%08lx\"; "                   \
    "[ -x \"$d/bin/prof\" ] && exec \"$d/bin/prof\" -" REMOTE_ACTION "; "                          \
    "[ \"$(prof -version 2>/dev/null)\" = \"prof " PROF_VERSION "\" ] && "                         \
    "exec prof -" REMOTE_ACTION "; "                                                               \
    "echo; echo \"" NEEDS_COPY "$(uname -sm)\"; read size || exit; mkdir -p \"$d.$$\" && "         \
    "head -c \"$size\" | tar -xzf - -C \"$d.$$\" && { [ -d \"$d\" ] || mv \"$d.$$/prof\" \"$d\"; " \
    "}; "                                                                                          \
    "rm -rf \"$d.$$\"; exec \"$d/bin/prof\" -" REMOTE_ACTION "'"

bool remote_host_init(struct remote_host *host, const char *text, struct error *error)
{
    *host = (struct remote_host){0};
    const char *start = text_starts_with(text, "ssh:") ? text + strlen("ssh:") : "";
    const char *at = strrchr(start, '@'), *name = at ? at + 1 : start;
    bool is_bracketed = *name == '[' && strchr(name, ']');
    const char *name_end = is_bracketed ? strchr(name, ']') : strchrnul(name, ':');
    const char *rest = name_end + is_bracketed;
    bool has_port = *rest == ':' && rest[1] && !rest[1 + strspn(rest + 1, "0123456789")];
    if (name_end == name + is_bracketed || at == start || *start == '-' || *name == '-' ||
        (*rest && !has_port)) {
        error_usage(error, "-target-system takes ssh:[USER@]HOST[:PORT], not '%s'", text);
        return error_hint(error, "for example ssh:build-server, or ssh:ops@[::1]:2222");
    }
    host->destination = string_format("%.*s%.*s", (int)(name - start), start,
                                      (int)(name_end - name - is_bracketed), name + is_bracketed);
    host->port = has_port ? string_copy(rest + 1) : NULL;
    return true;
}

void remote_host_deinit(struct remote_host *host)
{
    free(host->destination);
    free(host->port);
}

/* The relocatable build: the installation itself if it is one, or else a tarball in it. */
struct bundle {
    char *folder;
    struct buffer tarball;
    unsigned long checksum;
};

static void bundle_deinit(struct bundle *bundle)
{
    free(bundle->folder);
    buffer_deinit(&bundle->tarball);
}

static bool append_file(struct buffer *out, const char *root, const char *name)
{
    struct error ignored;
    AUTO_FREE char *path = string_format("%s/%s", root, name);
    return file_read(path, MAX_TARBALL_SIZE, out, &ignored);
}

static struct bundle find_bundle(const char *root)
{
    struct bundle bundle = {0};
    CLEANUP(buffer_deinit) struct buffer programs = {0};
    if (append_file(&programs, root, "libexec/prof.bin") &&
        append_file(&programs, root, "lib/libprofagent.so"))
        bundle.folder = realpath(root, NULL);
    else if (!append_file(&bundle.tarball, root, "dist/" TARBALL_NAME))
        append_file(&bundle.tarball, root, "share/prof/" TARBALL_NAME);
    const struct buffer *contents = bundle.folder ? &programs : &bundle.tarball;
    bundle.checksum = crc32_z(0, contents->data, contents->size);
    return bundle;
}

/* By its own folders, since it may be a mount point with anything else in it. */
static bool pack(struct bundle *bundle, struct error *error)
{
    char *command[] = {
        "tar",     "-czf",  "-",   "-C", bundle->folder, "--transform=s,^,prof/,S", "bin",
        "libexec", "share", "lib", NULL};
    CLEANUP(piped_child_deinit) struct piped_child tar;
    if (!piped_child_init(&tar, command, 0, error))
        return false;
    uint8_t block[LINK_BLOCK_SIZE];
    for (ssize_t size; (size = read(tar.out, block, sizeof(block))) > 0;)
        buffer_append(&bundle->tarball, block, size);
    piped_child_deinit(&tar);
    int status = 0;
    waitpid(tar.pid, &status, 0);
    return status == 0 || error_set(error, "tar could not pack %s", bundle->folder);
}

static bool send_copy(const struct piped_child *ssh, struct bundle *bundle,
                      const struct remote_host *host, const char *system,
                      const struct collection_observer *observer, struct error *error)
{
    if (!text_equals(system, OUR_SYSTEM))
        return error_set(error, "%s runs %s, and prof needs " OUR_SYSTEM, host->destination,
                         system);
    if (!bundle->folder && !bundle->tarball.size) {
        error_set(error, "%s has no prof " PROF_VERSION ", and this one is not relocatable",
                  host->destination);
        return error_hint(error, "run `make dist`, or use the prof of the tarball that it makes; "
                                 "or install prof there");
    }
    if (bundle->folder && !pack(bundle, error))
        return false;
    AUTO_FREE char *notice = string_format("copying prof to %s, this once (%zu MB)",
                                           host->destination, (bundle->tarball.size >> 20) + 1);
    observer->notice(observer->context, notice);
    /* If this fails, so does the next read. */
    if (dprintf(ssh->in, "%zu\n", bundle->tarball.size) > 0)
        file_write_all(ssh->in, bundle->tarball.data, bundle->tarball.size);
    return true;
}

/* Byte by byte, since messages follow. */
static bool read_line(int fd, int signal_fd, struct buffer *line, bool *was_interrupted)
{
    line->size = 0;
    for (char byte;;) {
        struct pollfd fds[] = {{fd, POLLIN, 0}, {signal_fd, POLLIN, 0}};
        poll(fds, COUNT_OF(fds), -1);
        if ((*was_interrupted = fds[1].revents) || read(fd, &byte, 1) != 1)
            return false;
        if (byte == '\n')
            return true;
        if (line->size < MAX_LINE_SIZE)
            buffer_append_byte(line, byte);
    }
}

static bool start_ssh(struct piped_child *ssh, const struct remote_host *host,
                      unsigned long checksum, struct error *error)
{
    AUTO_FREE char *script = string_format(SCRIPT, checksum);
    char *command[10] = {"ssh", "-T", "-oServerAliveInterval=15"}, **next = command + 3;
    if (host->port) {
        *next++ = "-p";
        *next++ = host->port;
    }
    *next++ = "--";
    *next++ = host->destination;
    *next = script;
    return piped_child_init(ssh, command, IGNORES_TERMINAL, error) ||
           error_hint(error, "-target-system needs an ssh client in PATH");
}

bool remote_login(struct piped_child *ssh, const struct remote_host *host, const char *root,
                  int signal_fd, const struct collection_observer *observer, struct error *error)
{
    CLEANUP(bundle_deinit) struct bundle bundle = find_bundle(root);
    if (!start_ssh(ssh, host, bundle.checksum, error))
        return false;
    CLEANUP(buffer_deinit) struct buffer line = {0};
    bool was_interrupted = false, was_copied = false;
    while (read_line(ssh->out, signal_fd, &line, &was_interrupted)) {
        const char *text = buffer_text(&line);
        if (text_equals(text, LINK_GREETING))
            return true;
        if (was_copied || !text_starts_with(text, NEEDS_COPY))
            continue;
        if (!send_copy(ssh, &bundle, host, text + strlen(NEEDS_COPY), observer, error))
            return false;
        was_copied = true;
    }
    if (was_interrupted)
        return error_set(error, "interrupted before the collection began");
    error_set(error, "prof could not be started on %s", host->destination);
    if (was_copied)
        return error_hint(error, "it needs tar and gzip there, and a ~/.cache (or XDG_CACHE_HOME) "
                                 "that has room and is not noexec");
    return error_hint(error, "see whether `ssh %s%s%s%s true` works", host->port ? "-p " : "",
                      host->port ? host->port : "", host->port ? " " : "", host->destination);
}

void remote_logout(struct piped_child *ssh)
{
    if (!ssh->pid)
        return;
    closep(&ssh->in);
    /* It ends once the far prof has, unless it is still asking for a password. */
    poll(&(struct pollfd){ssh->out, 0, 0}, 1, LOGOUT_PATIENCE_NS / NS_PER_MS);
    piped_child_deinit(ssh);
    kill(ssh->pid, SIGTERM);
    waitpid(ssh->pid, NULL, 0);
}
