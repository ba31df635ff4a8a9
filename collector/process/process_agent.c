#include "collector/process/process_agent.h"

#include <errno.h>

#include "collector/process/process_jvm.h"
#include "common/clock.h"
#include "common/text.h"

#define AGENT_WAIT_NS (10 * NS_PER_S)

void process_agent_deinit(struct process *process)
{
    if (process->agent.link)
        agent_link_destroy(process->agent.link);
    free(process->agent.absence);
    process->agent = (struct process_agent){0};
}

void process_agent_expect(struct process *process)
{
    process->agent.expected_until_ns = monotonic_ns() + AGENT_WAIT_NS;
}

void process_agent_notice_mapping(struct process *process, const struct mapping *mapping)
{
    const char *name = mapping->binary ? path_base_name(mapping->binary->path) : "";
    if (text_equals(name, AGENT_LIBRARY) || text_starts_with(name, "memfd:" AGENT_CHANNEL_PREFIX))
        process_agent_expect(process);
}

static void on_record(void *context, const struct agent_record_header *header, struct cursor body)
{
    struct process *process = context;
    if (header->type == AGENT_JIT_CODE) {
        jit_add_record(process->jit, body, header->time_ns);
        return;
    }
    request_queue_add_record(&process->commons->requests, process->subject.pid, header, body);
}

static void connect_to_agent(struct process *process)
{
    process->agent.link = agent_link_connect_ordering(
        process->memory.pid, process->commons->agent_token, process->commons->allocation_interval);
    if (!process->agent.link)
        return;
    process->described_segment = 0;
    /* Under Yama, the agent has only now given us leave to read its JVM. */
    if (process->jvm.problem && process->memory.refusal == EPERM)
        process_jvm_retry_reader(process);
}

uint64_t process_agent_drain(struct process *process, uint64_t now_ns)
{
    struct process_agent *agent = &process->agent;
    if (!agent->link && now_ns < agent->expected_until_ns && !process->exited_ns)
        connect_to_agent(process);
    if (!agent->link)
        return 0;
    agent->wants_exit = agent_link_wants_exit(agent->link);
    return agent_link_drain(agent->link, &process->code_map, on_record, process);
}

void process_agent_allow_exit(struct process *process)
{
    if (process->agent.wants_exit && process->subject.pid != process->commons->held_at_exit)
        agent_link_allow_exit(process->agent.link);
}

bool process_agent_is_loaded(const struct process *process)
{
    return process->agent.link && !(agent_link_features(process->agent.link) & AGENT_REQUESTS_ONLY);
}

const char *process_agent_state(const struct process *process)
{
    const struct process_agent *agent = &process->agent;
    if (process_agent_is_loaded(process))
        return "loaded";
    if (agent->absence || process->commons->agent_absence)
        return agent->absence ? agent->absence : process->commons->agent_absence;
    return agent->expected_until_ns && !agent->link ? "the agent did not answer"
                                                    : "another program started this JVM";
}
