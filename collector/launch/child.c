#include "collector/launch/child.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/cleanup.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

enum {
    EXIT_CANNOT_EXEC = 127
};

/* 0 for a program that we can run, or why not. */
static int check_program(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return errno;
    if (S_ISDIR(status.st_mode))
        return EISDIR;
    return S_ISREG(status.st_mode) && access(path, X_OK) == 0 ? 0 : EACCES;
}

static char *join(const char *base, const char *path)
{
    return base && path[0] != '/' ? string_format("%s/%s", base, path) : string_copy(path);
}

static char *search_path(const char *name, const char *base)
{
    const char *variable = getenv("PATH");
    AUTO_FREE char *folders = string_copy(variable ? variable : DEFAULT_PATH);
    char *rest = folders;
    for (const char *folder; (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *relative = string_format("%s/%s", folder[0] ? folder : ".", name);
        AUTO_FREE char *path = join(base, relative);
        if (check_program(path) == 0)
            return TAKE(path);
    }
    return NULL;
}

static bool check_working_dir(const char *dir, const char *absolute, struct error *error)
{
    struct stat status;
    if (absolute && stat(absolute, &status) == 0 && !S_ISDIR(status.st_mode))
        errno = ENOTDIR;
    else if (absolute && access(absolute, X_OK) == 0)
        return true;
    error_usage(error, "cannot run the target in %s: %s", dir, strerror(errno));
    return error_hint(error, "give -app-working-dir a directory that you can enter");
}

char *child_find_program(const char *name, const char *working_dir, struct error *error)
{
    AUTO_FREE char *base = working_dir ? realpath(working_dir, NULL) : NULL;
    if (working_dir && !check_working_dir(working_dir, base, error))
        return NULL;
    AUTO_FREE char *direct = join(base, name);
    int problem = check_program(direct);
    if (!strchr(name, '/')) {
        char *found = name[0] ? search_path(name, base) : NULL;
        if (found)
            return found;
        error_usage(error, "cannot run %s: no such program on the PATH", name);
        if (problem == 0)
            error_hint(error, "for the one in the working directory, write ./%s", name);
        else
            error_hint(error, "check the spelling, or give the program's path");
        return NULL;
    }
    if (problem == 0)
        return TAKE(direct);
    /* A path that was typed from here, for a target that runs elsewhere. */
    if (base && problem == ENOENT && check_program(name) == 0)
        return realpath(name, NULL);
    error_usage(error, "cannot run %s: %s", name, strerror(problem));
    error_hint(error,
               problem == EACCES ? "make it executable with chmod +x" : "check the program's path");
    return NULL;
}

#define PREPEND_MARK '+'

/* Takes it over. */
static void apply_setting(char *setting)
{
    if (setting[0] != PREPEND_MARK) {
        putenv(setting);
        return;
    }
    char *value = setting + 1;
    const char *name = strsep(&value, "="), *own = getenv(name);
    AUTO_FREE char *list = own && own[0] ? string_format("%s:%s", value, own) : string_copy(value);
    setenv(name, list, 1);
    free(setting);
}

/* Settings come through the gate, each with its NUL, and an empty one opens it. */
static void wait_at_gate(int gate)
{
    for (struct buffer setting = {0};;) {
        char next;
        ssize_t got = read(gate, &next, 1);
        if (got < 0 && errno == EINTR)
            continue;
        if (got != 1)
            _exit(EXIT_CANNOT_EXEC);
        if (next)
            buffer_append_byte(&setting, next);
        else if (setting.size)
            apply_setting(buffer_take_text(&setting));
        else
            return;
    }
}

static _Noreturn void run_child(int gate, const struct child_plan *plan)
{
    wait_at_gate(gate);
    for (char *const *variable = plan->variables; *variable; variable++)
        putenv(*variable);
    if (!plan->working_dir || chdir(plan->working_dir) == 0) {
        AUTO_FREE char *here = plan->working_dir ? getcwd(NULL, 0) : NULL;
        if (here)
            setenv("PWD", here, 1);
        /* Unlike execv(), this gives a script without a #! line to the shell. */
        execvp(plan->program, plan->arguments);
    }
    int code = errno;
    send(gate, &code, sizeof(code), MSG_NOSIGNAL);
    _exit(EXIT_CANNOT_EXEC);
}

bool child_init(struct child *child, const struct child_plan *plan, struct error *error)
{
    int gate[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) < 0)
        return error_system(error, "prepare the target");
    AUTO_CLOSE int ours = gate[0];
    AUTO_CLOSE int theirs = gate[1];
    child->pid = fork();
    if (child->pid < 0) {
        error_system(error, "start the target");
        return error_hint(error, "raise the limit on processes (ulimit -u), or free some memory");
    }
    if (child->pid == 0) {
        closep(&ours);
        run_child(theirs, plan);
    }
    child->gate = take_fd(&ours);
    return true;
}

void child_add_variable(struct child *child, const char *setting)
{
    send(child->gate, setting, strlen(setting) + 1, MSG_NOSIGNAL);
}

void child_prepend_to_variable(struct child *child, const char *name, const char *value)
{
    AUTO_FREE char *setting = string_format("%c%s=%s", PREPEND_MARK, name, value);
    child_add_variable(child, setting);
}

bool child_release(struct child *child, const char *name, struct error *error)
{
    int code = 0;
    ssize_t got = send(child->gate, "", 1, MSG_NOSIGNAL);
    while (got == 1 && (got = read(child->gate, &code, sizeof(code))) < 0 && errno == EINTR)
        got = 1;
    closep(&child->gate);
    if (got != sizeof(code))
        return true;
    child_reap(child);
    error_usage(error, "cannot run %s: %s", name, strerror(code));
    return error_hint(error, code == ENOENT
                                 ? "its interpreter (the #! line, or its dynamic linker) is missing"
                                 : "check that it runs without prof");
}

void child_abandon(struct child *child)
{
    closep(&child->gate);
    child_reap(child);
}

bool child_has_ended(const struct child *child)
{
    siginfo_t info = {0};
    /* A stop by our own ptrace sampler shows here too. */
    return waitid(P_PID, child->pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 ||
           (info.si_pid != 0 && info.si_code != CLD_TRAPPED);
}

int child_reap(struct child *child)
{
    int status = 0;
    while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}
