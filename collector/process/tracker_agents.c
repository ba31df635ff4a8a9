#include "collector/process/tracker_agents.h"

#include "collector/process/tracker_state.h"

struct agent_link *tracker_jvm_agent(const struct tracker *tracker, pid_t pid)
{
    const struct process *process = map_get(&tracker->processes, pid);
    struct agent_link *link = process ? process->agent.link : NULL;
    return link && !(agent_link_features(link) & AGENT_REQUESTS_ONLY) ? link : NULL;
}

bool tracker_is_unaided_jvm(const struct tracker *tracker, pid_t pid)
{
    const struct process *process = map_get(&tracker->processes, pid);
    return process && process->jvm.reader && !tracker_jvm_agent(tracker, pid);
}

void tracker_on_preloaded_mapping(struct tracker *tracker, uint64_t time_ns, pid_t pid,
                                  const struct mapping_event *mapping)
{
    struct process *process = map_get(&tracker->processes, pid);
    if (!process)
        return;
    uint64_t expected_until_ns = process->agent.expected_until_ns;
    tracker_on_mapping(tracker, time_ns, pid, mapping);
    process->agent.expected_until_ns = expected_until_ns;
}

void tracker_on_channel(struct tracker *tracker, pid_t pid)
{
    struct process *process = map_get(&tracker->processes, pid);
    if (process)
        tracker_expect_agent(tracker, process, NULL);
}
