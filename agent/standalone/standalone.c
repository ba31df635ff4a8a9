#include "agent/standalone/standalone.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/allocation/java_allocations.h"
#include "agent/events.h"
#include "agent/perf_map.h"
#include "agent/standalone/collector.h"

static struct channel_address running_address;
static char *running_options;

static bool start_perf_map(uint32_t features, struct problem *problem)
{
    if (!(features & AGENT_REPORTS_METHODS))
        return problem_set(problem,
                           "no perf map is written: reporting compiled methods may crash "
                           "this JVM; use JDK 17 or later, 8u382 or later, or prof itself");
    return perf_map_open() ||
           problem_set(problem,
                       "no perf map is written: cannot create " PERF_MAP_PATH_FORMAT ": %s",
                       getpid(), strerror(errno));
}

/* One at a time, since under Yama we can let only one collector read us. */
static bool start_collection(const char *text, const struct options *options, uint32_t features,
                             struct problem *problem)
{
    if (running_options && channel_state(running_address.token) == CHANNEL_CONNECTED)
        return strcmp(text, running_options) == 0 ||
               problem_set(problem,
                           "the agent is given twice; it uses the options '%s', and "
                           "ignores '%s'",
                           running_options, text);
    if (!collector_start(options, features, &running_address, problem))
        return false;
    free(running_options);
    running_options = strdup(text);
    return true;
}

bool standalone_start(JavaVM *vm, const char *options, uint32_t features, struct problem *problem)
{
    const char *text = options ? options : "";
    struct options parsed;
    bool started = options_init(&parsed, text, problem);
    if (started && !events_prepare(vm, &features))
        started = problem_set(problem, "this JVM runs unprofiled: it has no JVMTI");
    if (started)
        started = parsed.wants_perf_map ? start_perf_map(features, problem)
                                        : start_collection(text, &parsed, features, problem);
    options_deinit(&parsed);
    if (started)
        events_enable();
    if (started && running_options)
        java_allocations_start(vm, &running_address);
    return started;
}
