#include "collector/allocation/obstacles.h"

#include "collector/process/process_agent.h"
#include "common/allocation_wire.h"
#include "common/cleanup.h"
#include "common/text.h"

static bool refuse_old_jdk(struct error *why)
{
    error_set(why, "this JVM is older than JDK 11, which is the first to sample them");
    return error_hint(why, "run the program on JDK 11 or later");
}

static bool refuse_without_agent(const struct process *process, struct error *why)
{
    error_set(why, "the JVM has no agent (%s)", process_agent_state(process));
    return error_hint(why, "use -knob java-agent=on, on a JVM that prof starts or attaches to by "
                           "its pid or name");
}

/* Only until JDK 8 were the libraries in a folder named for the architecture. */
static bool is_launcher_of_old_jdk(const struct collection_options *options)
{
    AUTO_FREE char *program =
        child_find_program(options->command[0], options->working_dir, &(struct error){0});
    AUTO_FREE char *path = program ? realpath(program, NULL) : NULL;
    if (!path || !text_starts_with(path_base_name(path), "java"))
        return false;
    static const char *const folders[] = {"lib/amd64/server", "jre/lib/amd64/server"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        AUTO_FREE char *library = string_format(
            "%.*s../%s/libjvm.so", (int)(path_base_name(path) - path), path, folders[i]);
        if (access(library, F_OK) == 0)
            return true;
    }
    return false;
}

bool obstacles_check_launch(const struct target *target, const struct process *process,
                            struct error *why)
{
    if (is_launcher_of_old_jdk(target->options))
        return refuse_old_jdk(why);
    bool is_java_without_agent = target->options->agent_policy == AGENT_OFF &&
                                 text_equals(path_base_name(target->options->command[0]), "java");
    return !(process->agent.absence || is_java_without_agent) || refuse_without_agent(process, why);
}

/* A JVM maps some memory for code even before it loads its agents. */
static bool is_past_loading_agents(const struct process *process)
{
    if (!process->jvm.has_code_cache)
        return false;
    map_for_each(entry, &process->threads)
        if (((const struct thread *)entry->value)->runs_java)
            return true;
    return process->agent.absence || process->commons->agent_absence;
}

bool obstacles_check_running(const struct process *process, uint64_t now_ns, struct error *why)
{
    const struct process_agent *agent = &process->agent;
    if (!agent->link || agent_link_features(agent->link) & AGENT_REQUESTS_ONLY) {
        if (!is_past_loading_agents(process) || now_ns < agent->expected_until_ns)
            return true;
        return process->jvm.release && text_starts_with(process->jvm.release, "1.")
                   ? refuse_old_jdk(why)
                   : refuse_without_agent(process, why);
    }
    switch (agent_link_allocation_answer(agent->link)) {
    case ALLOCATIONS_UNANSWERED:
    case ALLOCATIONS_STARTED:
        return true;
    case ALLOCATIONS_UNSUPPORTED:
        return refuse_old_jdk(why);
    case ALLOCATIONS_TAKEN:
        error_set(why, "another collection or agent samples them, and a JVM allows only one");
        return error_hint(why, "stop the other first");
    case ALLOCATIONS_NOT_BUILT:
        error_set(why, "this prof was built with a JDK before 11");
        return error_hint(why, "build it again with JAVA_HOME set to a later one");
    default:
        error_set(why, "the agent could not start sampling them");
        return error_hint(why,
                          "check the JVM's limits on open files and file size (ulimit -n, -f)");
    }
}
