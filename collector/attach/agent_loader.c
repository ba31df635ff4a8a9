#include "collector/attach/agent_loader.h"

#include <errno.h>
#include <poll.h>

#include "collector/attach/courier_plan.h"
#include "collector/attach/identity.h"
#include "collector/attach/jvm_state.h"
#include "collector/container/container.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"

#define JVM_APPEARS_WITHIN_NS (2 * NS_PER_S)
#define START_TIMEOUT_NS (30 * NS_PER_S)
#define START_POLL_NS (20 * NS_PER_MS)
#define AUTO_ANSWER_TIMEOUT_NS (5 * NS_PER_S)
#define ANSWER_TIMEOUT_NS (30 * NS_PER_S)
#define CHANNEL_TIMEOUT_NS NS_PER_S

static bool keep_waiting(const struct agent_load_request *request, uint64_t deadline_ns)
{
    return monotonic_ns() < deadline_ns && request->keep_waiting(request->context);
}

static bool wait_for_start(const struct agent_load_request *request, struct jvm_state *state,
                           struct error *error)
{
    const struct process_jvm *jvm = &request->process->jvm;
    uint64_t deadline_ns = request->policy == AGENT_ON ? monotonic_ns() + START_TIMEOUT_NS : 0;
    for (bool may_wait = true; may_wait;) {
        jvm_state_read(state, request->process);
        if (state->has_started)
            return true;
        if (state->has_ended)
            return error_set(error, "it has ended");
        if (state->is_stopped || (!jvm->library_address && state->age_ns > JVM_APPEARS_WITHIN_NS))
            break;
        uint64_t next_ns = monotonic_ns() + START_POLL_NS;
        do
            may_wait = keep_waiting(request, deadline_ns);
        while (may_wait && monotonic_ns() < next_ns);
    }
    if (jvm->library_address)
        return error_set(error, "the JVM was still starting");
    error_set(error, "it ran no JVM when prof attached");
    return error_hint(error, "leave out -knob java-agent=on");
}

/*
 * The first line is the command's status. The second is the agent's, as a bare number on JDK 8.
 * From JDK 21 on the first is 0 whatever happened, and only the text tells.
 */
static bool check_answer(const char *answer, struct error *error)
{
    if (text_starts_with(answer, "0\n0\n") || text_starts_with(answer, "0\nreturn code: 0\n"))
        return true;
    const char *text = strchr(answer, '\n');
    AUTO_FREE char *words = string_copy(text && text[1] ? text + 1 : answer);
    for (char *end = words; (end = strchr(end, '\n'));)
        *end = end[1] ? ' ' : '\0';
    AUTO_FREE char *printable = text_printable(words);
    return error_set(error, "the JVM did not load it, and said: %s", printable);
}

static bool explain(const struct courier_plan *plan, const struct courier_report *report,
                    const struct error *why_no_signal, struct error *error)
{
    const char *cause = strerror(report->system_code);
    switch (report->outcome) {
    case COURIER_ANSWERED:
        return check_answer(report->answer, error);
    case COURIER_WRONG_USER: {
        AUTO_FREE char *user = identity_user(plan->pid);
        error_set(error, "the JVM talks only to its own user, %s, with its group, %u",
                  user ? user : "who is unknown", plan->gid);
        return error_hint(error, "run prof as that user or as root");
    }
    case COURIER_NO_COPY:
        if (report->system_code == EPERM)
            cause = "others could change it there; /tmp needs the sticky bit (chmod +t)";
        return error_set(error,
                         "the JVM cannot read prof's lib folder, and its /tmp takes no copy "
                         "of the agent: %s",
                         cause);
    case COURIER_NO_EXECUTION:
        return error_set(error, "the JVM cannot read prof's lib folder, and its /tmp is noexec");
    case COURIER_NO_SOCKET:
        *error = *why_no_signal;
        return false;
    case COURIER_FOREIGN_SOCKET:
        return error_set(error, "/tmp/%s is not the JVM's own socket", plan->socket_name);
    case COURIER_NO_TRIGGER:
        return error_set(error, "the JVM's /tmp cannot be written to: %s", cause);
    case COURIER_FOREIGN_TRIGGER:
        return error_set(error,
                         "the file %s, in the JVM's working folder or /tmp, is not its user's",
                         plan->trigger_name);
    case COURIER_NO_SIGNAL:
        return error_set(error, "the JVM cannot be sent a signal: %s", cause);
    default:
        return error_set(error, "the JVM did not answer the request to attach");
    }
}

static struct courier_report wait_for_report(const struct agent_load_request *request, int fd)
{
    uint64_t deadline_ns =
        monotonic_ns() + (request->policy == AGENT_ON ? ANSWER_TIMEOUT_NS : AUTO_ANSWER_TIMEOUT_NS);
    struct courier_report report;
    do {
        if (poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0) <= 0)
            continue;
        if (read(fd, &report, sizeof(report)) != sizeof(report))
            break;
        return report;
    } while (keep_waiting(request, deadline_ns));
    return (struct courier_report){.outcome = COURIER_NO_ANSWER};
}

static bool wait_for_channel(const struct agent_load_request *request, struct error *error)
{
    uint64_t deadline_ns = monotonic_ns() + CHANNEL_TIMEOUT_NS;
    while (!request->process->agent.link)
        if (!keep_waiting(request, deadline_ns))
            return error_set(error, "the agent in the JVM did not answer; it may be of another "
                                    "version of prof, which stays loaded until the JVM exits");
    return true;
}

bool agent_load(struct agent_load_request *request, struct error *error)
{
    struct process *process = request->process;
    struct jvm_state state;
    if (!wait_for_start(request, &state, error) || !jvm_accepts_agents(&state, error))
        return false;
    bool warns = jvm_warns_of_agents(&state);
    if (warns && request->policy == AGENT_AUTO && process->jvm.reader)
        return error_set(error,
                         "JDK %u would print a warning, unless -XX:+EnableDynamicAgentLoading "
                         "is on its command line",
                         state.version);

    /* The JVM keeps its socket, and one that lost it could not be attached to again. */
    if (request->policy == AGENT_AUTO && process->jvm.reader && !state.has_listener &&
        container_is_other(process->subject.pid))
        return error_set(error, "loading it would leave the JVM's attach socket in the container");

    /* The plan comes before the last checks: its pidfd ties them to the process that is signalled.
     */
    CLEANUP(courier_plan_deinit) struct courier_plan plan;
    if (!courier_plan_init(&plan, process->subject.pid, request->agent_path,
                           process->commons->agent_token, error))
        return false;
    struct error why_no_signal = {0};
    plan.may_signal = jvm_may_be_signalled(&state, &why_no_signal);
    plan.has_listener = state.has_listener;

    AUTO_CLOSE int fd = courier_start(&plan, error);
    if (fd < 0)
        return false;
    struct courier_report report = wait_for_report(request, fd);
    /* An agent that is still replaying has not let the JVM answer yet. */
    bool is_replaying = report.outcome == COURIER_NO_ANSWER && process->agent.link;
    if (!is_replaying && !explain(&plan, &report, &why_no_signal, error))
        return false;
    request->was_not_silent = warns;
    return wait_for_channel(request, error);
}
