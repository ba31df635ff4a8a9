#include "collector/launch/java_command.h"

#include <fcntl.h>

#include "common/agent_wire.h"
#include "common/cleanup.h"
#include "common/file.h"
#include "common/text.h"
#include "native/elf_image.h"

/* The JDK's other launchers, which pass what follows -J to their JVM. */
static const char *const tools[] = {"javac",     "javadoc",  "javap",   "jar",
                                    "jarsigner", "jdeps",    "jlink",   "jmod",
                                    "jshell",    "jpackage", "keytool", "jwebserver"};

/* A JVM that is asked to write a class data archive refuses to start with an agent. */
static const char *const archiving_options[] = {"-Xshare:dump",
                                                "-XX:ArchiveClassesAtExit",
                                                "-XX:+AutoCreateSharedArchive",
                                                "-XX:+RecordDynamicDumpInfo",
                                                "-XX:AOTMode=record",
                                                "-XX:AOTMode=create",
                                                "-XX:AOTCacheOutput"};

/* A script called java may run anything, such as a container that cannot see the agent. */
static bool is_jdk_launcher(const char *real_path)
{
    static const char *const libraries[] = {"lib/libjli.so", "lib/jli/libjli.so",
                                            "lib/amd64/jli/libjli.so",
                                            "jre/lib/amd64/jli/libjli.so"};
    AUTO_CLOSE int fd = open(real_path, O_RDONLY | O_CLOEXEC);
    struct error ignored;
    struct elf_image *image = fd >= 0 ? elf_image_create(fd, real_path, &ignored) : NULL;
    if (!image)
        return false;
    elf_image_destroy(image);
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        AUTO_FREE char *path = string_format(
            "%.*s../%s", (int)(path_base_name(real_path) - real_path), real_path, libraries[i]);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

/* What goes before a JVM option for this program; NULL if it is no launcher of a JDK. */
static const char *option_prefix(const char *program)
{
    AUTO_FREE char *real_path = realpath(program, NULL);
    if (!real_path)
        return NULL;
    const char *name = path_base_name(real_path), *prefix = text_equals(name, "java") ? "" : NULL;
    for (size_t i = 0; i < COUNT_OF(tools); i++)
        if (text_equals(name, tools[i]))
            prefix = "-J";
    return prefix && is_jdk_launcher(real_path) ? prefix : NULL;
}

static bool mentions_archiving(const char *text)
{
    for (size_t i = 0; text && i < COUNT_OF(archiving_options); i++)
        if (strstr(text, archiving_options[i]))
            return true;
    return false;
}

static bool writes_archive(const struct collection_options *options)
{
    for (char *const *argument = options->command; *argument; argument++) {
        const char *dir = options->working_dir && (*argument)[0] && (*argument)[1] != '/'
                              ? options->working_dir
                              : NULL;
        AUTO_FREE char *listed =
            (*argument)[0] == '@'
                ? file_read_text("%s%s%s", dir ? dir : "", dir ? "/" : "", *argument + 1)
                : NULL;
        if (mentions_archiving(*argument) || mentions_archiving(listed))
            return true;
    }
    return mentions_archiving(getenv("JAVA_TOOL_OPTIONS")) ||
           mentions_archiving(getenv("JDK_JAVA_OPTIONS")) ||
           mentions_archiving(getenv("_JAVA_OPTIONS"));
}

static const char *find_obstacle(const struct collection_options *options)
{
    if (!options->agent_path || access(options->agent_path, R_OK) < 0)
        return AGENT_LIBRARY " is missing from prof's lib folder";
    if (strpbrk(options->agent_path, "=\""))
        return "the JVM cannot load an agent whose path has = or \" in it";
    return writes_archive(options)
               ? "the JVM writes a class data archive, which it cannot with an agent"
               : NULL;
}

/* A program loads the library by these, and only when it pauses, resumes or names a task. */
static void offer_api(struct java_command *command, const char *agent_path,
                      const char *agent_options)
{
    if (agent_path && access(agent_path, R_OK) == 0) {
        array_push(&command->variables, string_format(AGENT_VARIABLE_LIBRARY "=%s", agent_path));
        array_push(&command->variables, string_format(AGENT_VARIABLE_OPTIONS "=%s", agent_options));
        array_push(&command->variables, string_format("INTEL_LIBITTNOTIFY64=%s", agent_path));
        array_push(&command->variables, string_copy("INTEL_ITTNOTIFY_GROUPS=all"));
        array_push(&command->variables,
                   string_format("INTEL_JIT_PROFILER64=%.*s" AGENT_JIT_LIBRARY,
                                 (int)(path_base_name(agent_path) - agent_path), agent_path));
    }
    array_push(&command->variables, NULL);
}

bool java_command_init(struct java_command *command, const struct collection_options *options,
                       const char *program, const char *token, struct error *error)
{
    *command = (struct java_command){0};
    for (char *const *argument = options->command; *argument; argument++)
        array_push(&command->arguments, *argument);
    array_push(&command->arguments, NULL);
    AUTO_FREE char *agent_options =
        string_format(AGENT_OPTION_CHANNEL "=%s," AGENT_OPTION_COLLECTOR "=%d", token, getpid());
    if (!options->follow_children)
        array_push(&command->variables, string_copy(AGENT_VARIABLE_NO_CHILDREN "=1"));
    offer_api(command, options->agent_path, agent_options);

    const char *prefix = options->agent_policy == AGENT_OFF ? NULL : option_prefix(program);
    if (!prefix && options->agent_policy != AGENT_ON)
        return true;
    command->agent_absence = find_obstacle(options);
    if (command->agent_absence && options->agent_policy == AGENT_ON) {
        error_set(error, "cannot load the agent: %s", command->agent_absence);
        return error_hint(error, "with -knob java-agent=auto, prof reads such a JVM from outside");
    }
    if (command->agent_absence)
        return true;

    command->agent_argument = string_format("%s-agentpath:%s=%s", prefix ? prefix : "",
                                            options->agent_path, agent_options);
    if (prefix) {
        array_splice(&command->arguments, 1, 0, 1);
        command->arguments.items[1] = command->agent_argument;
    } else {
        /* This reaches every JVM below the target, and makes each print a line. */
        const char *own = getenv("JAVA_TOOL_OPTIONS");
        array_splice(&command->variables, 0, 0, 1);
        command->variables.items[0] =
            string_format("JAVA_TOOL_OPTIONS=\"%s\"%s%s", command->agent_argument, own ? " " : "",
                          own ? own : "");
    }
    return true;
}

void java_command_deinit(struct java_command *command)
{
    array_deinit(&command->arguments);
    free(command->agent_argument);
    array_for_each(variable, &command->variables)
        free(*variable);
    array_deinit(&command->variables);
}
