#include "collector/jit/jit_support.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "collector/jit/jit_author.h"
#include "collector/procfs.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"

#define PROBE_TIMEOUT_NS (5 * NS_PER_S)
#define START_TIMEOUT_NS NS_PER_S
#define START_CPU_NS (100 * NS_PER_MS)
#define POLL_NS (NS_PER_MS / 2)
#define NODE_OPTIONS "NODE_OPTIONS"

enum {
    MAX_OWN_WORDS = 7,
    MAX_LIST_SIZE = 4 << 20
};

/*
 * The values are spelled as nobody would, so that a process's environment tells ours from those
 * that a script has set. Plain --perf-basic-prof would leave a log in the working directory too.
 * Only .NET's jitdump has its precompiled methods, and .NET 10 gives that file up at the first
 * block of stubs unless it lists them one by one.
 */
static const struct runtime_switch {
    const char *variable;
    const char *value;
    const char *own_words[MAX_OWN_WORDS]; /* with which a user takes the matter in hand */
    const char *companion; /* another variable, unless the user has set it; or NULL */
    const char *companion_value;
} switches[JIT_RUNTIME_COUNT] = {
    [JIT_PYTHON] = {"PYTHONPERFSUPPORT", "01",
                    .own_words = {"PYTHONPERFSUPPORT=", "PYTHON_PERF_JIT_SUPPORT=", "PYTHON_JIT=1",
                                  "-X perf", "-Xperf", PYTHON_INNER_SWITCH}},
    [JIT_V8] = {NODE_OPTIONS, "--perf_basic_prof_only_functions --interpreted_frames_native_stack",
                .own_words = {"perf-basic-prof", "perf_basic_prof", "--jitless"}},
    [JIT_DOTNET] = {"DOTNET_PerfMapEnabled",
                    "02",
                    {"_PerfMapEnabled=", "_PerfMapJitDumpPath="},
                    "DOTNET_PerfMapStubGranularity",
                    "2"},
};

static bool has_own_word(const struct runtime_switch *toggle, const char *text)
{
    for (const char *const *word = toggle->own_words; *word; word++)
        if (strstr(text, *word))
            return true;
    return false;
}

static void append_words(struct buffer *text, char *const *words)
{
    for (; *words; words++)
        buffer_printf(text, "%s ", *words);
}

static bool exits_well(pid_t pid)
{
    int status = 0;
    uint64_t deadline_ns = monotonic_ns() + PROBE_TIMEOUT_NS;
    for (pid_t ended; (ended = waitpid(pid, &status, WNOHANG)) != pid; sleep_ns(POLL_NS)) {
        if (ended < 0 && errno != EINTR)
            return false;
        if (monotonic_ns() > deadline_ns)
            kill(pid, SIGKILL);
    }
    return status == 0;
}

/* A script or a version manager's stand-in of that name is none. `path` may be NULL. */
static enum jit_runtime runtime_of_program(const char *path)
{
    AUTO_FREE char *real = path ? realpath(path, NULL) : NULL;
    enum jit_runtime runtime = real ? jit_runtime_of_file(real) : JIT_OTHER;
    AUTO_CLOSE int fd = runtime ? open(real, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    char magic[4];
    bool is_elf = fd >= 0 && read(fd, magic, 4) == 4 && memcmp(magic, "\177ELF", 4) == 0;
    return is_elf ? runtime : JIT_OTHER;
}

/*
 * A Node that does not know an option refuses to start, so the likely one is asked first. A script
 * or a version manager's stand-in might do anything, and is not run. Returns the pid of the
 * one that is asked, 0 if there is none to ask, or -1 if it cannot be.
 */
static pid_t ask_node(const char *program, const char *working_dir)
{
    struct error ignored;
    AUTO_FREE char *found = jit_runtime_of_file(program) == JIT_V8
                                ? string_copy(program)
                                : child_find_program("node", working_dir, &ignored);
    AUTO_FREE char *path = found ? realpath(found, NULL) : NULL;
    if (!path || runtime_of_program(path) != JIT_V8)
        return 0;

    AUTO_FREE char *setting = string_format(NODE_OPTIONS "=%s", switches[JIT_V8].value);
    ARRAY(char *) variables = {0};
    for (char **variable = environ; *variable; variable++)
        if (text_starts_with(*variable, "LD_LIBRARY_PATH="))
            array_push(&variables, *variable);
    array_push(&variables, setting);
    array_push(&variables, NULL);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++)
        posix_spawn_file_actions_addopen(&actions, standard, "/dev/null", O_RDWR, 0);
    /* We may have inherited it as ignored, and would then get no status. */
    signal(SIGCHLD, SIG_DFL);
    pid_t pid;
    int failure = posix_spawn(&pid, path, &actions, NULL, (char *[]){path, "--version", NULL},
                              variables.items);
    posix_spawn_file_actions_destroy(&actions);
    array_deinit(&variables);
    return failure ? -1 : pid;
}

static void turn_on(struct jit_support *support, struct child *child, enum jit_runtime runtime)
{
    const struct runtime_switch *toggle = &switches[runtime];
    /* Only a list of options can be set by now. The user's come last, and so prevail. */
    const char *own = getenv(toggle->variable);
    AUTO_FREE char *setting =
        string_format("%s=%s%s%s", toggle->variable, toggle->value, own ? " " : "", own ? own : "");
    child_add_variable(child, setting);
    if (toggle->companion && !getenv(toggle->companion)) {
        AUTO_FREE char *other = string_format("%s=%s", toggle->companion, toggle->companion_value);
        child_add_variable(child, other);
    }
    support->runtimes |= JIT_BIT(runtime);
}

void jit_support_enable(struct jit_support *support, struct child *child, const char *program,
                        const struct collection_options *options, const char *token)
{
    /* Among all the system's processes, we could not tell whose maps are our doing. */
    if (options->target_kind == TARGET_SYSTEM)
        return;
    *support = (struct jit_support){.is_launch = true, .start_ns = monotonic_ns(), .token = token};
    support->runtime_pid = runtime_of_program(program) ? child->pid : 0;
    CLEANUP(buffer_deinit) struct buffer words = {0};
    append_words(&words, options->command);
    append_words(&words, environ);
    for (enum jit_runtime runtime = JIT_OTHER + 1; runtime < JIT_RUNTIME_COUNT; runtime++) {
        if (has_own_word(&switches[runtime], buffer_text(&words)) ||
            (!options->follow_children && jit_runtime_of_file(program) != runtime))
            continue;
        if (runtime != JIT_V8 || !(support->asked_node = ask_node(program, options->working_dir)))
            turn_on(support, child, runtime);
    }
}

void jit_support_settle(struct jit_support *support, struct child *child)
{
    if (support->asked_node > 0 && exits_well(support->asked_node))
        turn_on(support, child, JIT_V8);
    support->asked_node = 0;
}

/* Appends a list in /proc, with spaces for its NULs. False if it is empty, as a zombie's is. */
static bool append_list(struct buffer *text, pid_t pid, const char *name)
{
    AUTO_FREE char *path = string_format("/proc/%d/%s", pid, name);
    struct error ignored;
    size_t start = text->size;
    file_read(path, MAX_LIST_SIZE, text, &ignored);
    for (size_t i = start; i < text->size; i++)
        if (!text->data[i])
            text->data[i] = ' ';
    return text->size > start;
}

/* Blanks our setting out, and says whether it was there. */
static bool take_setting(const struct runtime_switch *toggle, char *words)
{
    AUTO_FREE char *whole = string_format("%s=%s ", toggle->variable, toggle->value);
    const char *wanted = toggle == &switches[JIT_V8] ? toggle->value : whole;
    bool is_found = false;
    for (char *found; (found = strstr(words, wanted)); is_found = true)
        memset(found, ' ', strlen(wanted));
    return is_found;
}

unsigned jit_support_causes(const struct jit_support *support, pid_t pid)
{
    CLEANUP(buffer_deinit) struct buffer words = {0};
    unsigned causes = support->runtimes;
    /* Once a process has gone, nothing tells what a script had set for it. */
    if (!causes || !append_list(&words, pid, "environ") || !append_list(&words, pid, "cmdline"))
        return pid == support->runtime_pid ? causes : 0;
    for (enum jit_runtime runtime = JIT_OTHER + 1; runtime < JIT_RUNTIME_COUNT; runtime++)
        if (!take_setting(&switches[runtime], buffer_text(&words)) ||
            has_own_word(&switches[runtime], buffer_text(&words)))
            causes &= ~JIT_BIT(runtime);
    return causes;
}

const char *jit_support_failure_hint(const struct jit_support *support)
{
    if (!support->has_seen_trampolines)
        return NULL;
    return "prof turned Python's perf support on, under which deep recursion fails sooner; if that "
           "is the cause, set PYTHONPERFSUPPORT=0";
}

static enum jit_runtime runtime_of_process(pid_t pid)
{
    AUTO_FREE char *link = string_format("/proc/%d/exe", pid);
    char path[PATH_MAX] = "";
    return readlink(link, path, sizeof(path) - 1) > 0 ? jit_runtime_of_file(path) : JIT_OTHER;
}

void jit_support_remove_map(const struct jit_home *home, pid_t pid, unsigned causes)
{
    AUTO_FREE char *map = string_format(PERF_MAP_PATH, home->inner_pid);
    AUTO_CLOSE int map_fd = causes ? jit_home_open(home, map) : -1;
    if (map_fd >= 0 && perf_map_is_ours(home, map_fd, causes, runtime_of_process(pid)))
        jit_home_remove(home, map);

    AUTO_FREE char *dump = string_format(DOTNET_DUMP_PATH, home->inner_pid);
    AUTO_CLOSE int dump_fd = causes & JIT_BIT(JIT_DOTNET) ? jit_home_open(home, dump) : -1;
    if (dump_fd >= 0 && (runtime_of_process(pid) == JIT_DOTNET || jitdump_is_dotnets(dump_fd)))
        jit_home_remove(home, dump);
}

bool jit_support_sees_map(pid_t pid)
{
    AUTO_FREE char *map = string_format(PERF_MAP_PATH, pid);
    AUTO_FREE char *dump = string_format(DOTNET_DUMP_PATH, pid);
    return access(map, F_OK) == 0 || access(dump, F_OK) == 0;
}

void jit_support_await_map(const struct jit_support *support, pid_t pid)
{
    struct process_stat stat;
    while (monotonic_ns() < support->closing_ns + START_TIMEOUT_NS && !jit_support_sees_map(pid) &&
           procfs_read_stat(pid, &stat) && (stat.state == 'R' || stat.state == 'D') &&
           stat.user_ns + stat.kernel_ns < START_CPU_NS)
        sleep_ns(POLL_NS);
}

static void remove_if_descendants(const struct jit_support *support, pid_t pid)
{
    CLEANUP(buffer_deinit) struct buffer variables = {0};
    if (!append_list(&variables, pid, "environ") ||
        !strstr(buffer_text(&variables), support->token))
        return;
    CLEANUP(jit_home_deinit) struct jit_home home;
    jit_home_init(&home, pid, support->start_ns);
    jit_support_remove_map(&home, pid, jit_support_causes(support, pid));
}

void jit_support_close(struct jit_support *support)
{
    if (support->asked_node > 0)
        exits_well(support->asked_node);
    support->asked_node = 0;
    support->closing_ns = monotonic_ns();
    CLEANUP(closedirp) DIR *folder = support->runtimes ? opendir(PERF_MAP_FOLDER) : NULL;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (text_starts_with(entry->d_name, "perf-") || text_starts_with(entry->d_name, "jit-"))
            remove_if_descendants(support, (pid_t)strtol(strchr(entry->d_name, '-') + 1, NULL, 10));
}
