#include "agent/standalone/collector.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/standalone/spawn.h"
#include "common/clock.h"

#define UNPROFILED "this JVM runs unprofiled: "
#define POLL_NS (250 * NS_PER_US)

enum {
    START_TIMEOUT_S = 10,
    STATUS_USAGE = 1,
    OWN_ARGUMENTS = 10,
};

static const char *const jvm_variables[] = {"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS",
                                            "_JAVA_OPTIONS", NULL};

static bool find_program(char path[static PATH_MAX], struct problem *problem)
{
    Dl_info library;
    char folder[PATH_MAX];
    if (!dladdr((void *)collector_start, &library) || !realpath(library.dli_fname, folder))
        return problem_set(problem, UNPROFILED "the agent cannot find its own file");
    for (int level = 0; level < 2 && strrchr(folder, '/'); level++)
        *strrchr(folder, '/') = '\0';
    return snprintf(path, PATH_MAX, "%s/bin/prof", folder) < PATH_MAX ||
           problem_set(problem, UNPROFILED "the agent's path is too long");
}

/* If so, each JVM that this one starts has a collector of its own. */
static bool children_inherit_agent(void)
{
    for (const char *const *name = jvm_variables; *name; name++) {
        const char *value = getenv(*name);
        if (value && strstr(value, AGENT_LIBRARY))
            return true;
    }
    return false;
}

static bool sets_variable(const char *setting, const char *name)
{
    return strncmp(setting, name, strlen(name)) == 0 && setting[strlen(name)] == '=';
}

/* Ours, less what is meant for the JVM. The caller frees the array. */
static char **collector_environment(void)
{
    size_t count = 0, kept = 0;
    while (environ && environ[count])
        count++;
    char **settings = calloc(count + 1, sizeof(*settings));
    for (size_t i = 0; settings && i < count; i++) {
        bool is_for_jvm = sets_variable(environ[i], "LD_PRELOAD");
        for (const char *const *name = jvm_variables; *name; name++)
            is_for_jvm |= sets_variable(environ[i], *name);
        if (!is_for_jvm)
            settings[kept++] = environ[i];
    }
    return settings;
}

/* Copies what follows `label` on its line. */
static void copy_line(const char *text, const char *label, char *line, size_t size)
{
    const char *found = strstr(text, label), *start = found ? found + strlen(label) : "";
    snprintf(line, size, "%.*s", (int)strcspn(start, "\n"), start);
}

static bool explain_end(const struct spawn *spawn, struct problem *problem)
{
    const char *program = spawn->arguments[0];
    int status = spawn->wait_status;
    if (spawn->error_code)
        return problem_set(problem,
                           UNPROFILED "cannot run %s: %s; the agent needs the rest of "
                                      "prof's installation",
                           program, strerror(spawn->error_code));
    if (WIFSIGNALED(status))
        return problem_set(problem, UNPROFILED "%s was killed by signal %d", program,
                           WTERMSIG(status));

    char said[4096], error[1024], hint[512];
    spawn_read_errors(spawn, said, sizeof(said));
    copy_line(said, "prof: error: ", error, sizeof(error));
    copy_line(said, "prof: hint: ", hint, sizeof(hint));
    if (*error && WEXITSTATUS(status) == STATUS_USAGE)
        return options_explain_refusal(error, hint, problem);
    if (*error)
        return problem_set(problem, UNPROFILED "%s%s%s", error, *hint ? "; " : "", hint);
    copy_line(said, "", error, sizeof(error));
    return problem_set(problem, UNPROFILED "%s exited with status %d%s%s", program,
                       WEXITSTATUS(status), *error ? ": " : "", error);
}

static bool wait_until_sampling(const struct spawn *spawn, const char *token,
                                struct problem *problem)
{
    uint64_t deadline_ns = monotonic_ns() + START_TIMEOUT_S * NS_PER_S;
    while (channel_state(token) != CHANNEL_CONNECTED) {
        /* A very short collection may be over before we look. */
        if (spawn->has_ended)
            return (!spawn->error_code && spawn->wait_status == 0) || explain_end(spawn, problem);
        if (monotonic_ns() >= deadline_ns)
            return problem_set(problem, UNPROFILED "%s did not start sampling within %d s",
                               spawn->arguments[0], START_TIMEOUT_S);
        sleep_ns(POLL_NS);
    }
    return true;
}

static bool run(char *const *arguments, char *const *environment, uint32_t features,
                struct channel_address *address, struct problem *problem)
{
    struct spawn spawn;
    if (!environment || !spawn_init(&spawn, arguments, environment))
        return problem_set(problem, UNPROFILED "cannot start %s: %s", arguments[0],
                           strerror(errno));
    /* Before it runs, since this also gives it leave to read us. */
    address->collector_pid = spawn.pid;
    bool started =
        channel_open(address, CHANNEL_STANDALONE, features) ||
        problem_set(problem, UNPROFILED "cannot create shared memory: %s", strerror(errno));
    if (started) {
        spawn_run(&spawn);
        started = wait_until_sampling(&spawn, address->token, problem);
    }
    spawn_deinit(&spawn, started ? SPAWN_LET_GO : SPAWN_KILL);
    return started;
}

bool collector_start(const struct options *options, uint32_t features,
                     struct channel_address *address, struct problem *problem)
{
    char program[PATH_MAX], pid[16];
    if (!find_program(program, problem))
        return false;
    snprintf(pid, sizeof(pid), "%d", getpid());
    char pid_in_proc[sizeof(pid)] = "";
    if (readlink("/proc/self", pid_in_proc, sizeof(pid_in_proc) - 1) < 0 ||
        strcmp(pid, pid_in_proc) != 0)
        return problem_set(
            problem,
            UNPROFILED "/proc is missing, or belongs to another pid namespace; mount this one's");
    /* It only tells this process's channels apart. */
    snprintf(address->token, sizeof(address->token), "%016" PRIx64, monotonic_ns());

    char *arguments[OWN_ARGUMENTS + MAX_OPTIONS], **next = arguments;
    *next++ = program;
    if (!options->names_analysis)
        *next++ = "-collect=hotspots";
    for (size_t i = 0; i < options->argument_count; i++)
        *next++ = options->arguments[i];
    if (children_inherit_agent())
        *next++ = "-no-follow-child";
    char *const last[] = {"-quiet", "-target-pid", pid, "-agent-token", address->token, NULL};
    memcpy(next, last, sizeof(last));

    char **environment = collector_environment();
    bool started = run(arguments, environment, features, address, problem);
    free(environment);
    return started;
}
