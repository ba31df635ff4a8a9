#include "collector/perf/event.h"

#include <ctype.h>
#include <errno.h>
#include <sys/syscall.h>

#include "collector/perf/pmu_names.h"
#include "collector/perf/refusal.h"
#include "collector/perf/tracefs.h"
#include "collector/procfs.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"

#define WHAT_WORKS_WITHOUT_PMU                                                                     \
    "-collect hotspots works here, and so does -collect-with runsa with software events "          \
    "(page-faults, context-switches, cpu-migrations) and tracepoints (syscalls:sys_enter_write)"

/* Primes, so that a loop does not fall in step with them. */
enum {
    COMMON_EVENT_PERIOD = 10000019,
    BRANCH_PERIOD = 2000003,
    COUNTER_PERIOD = 100003,
    PAGE_FAULT_PERIOD = 101,
};

static bool is_software(const struct perf_event_attr *selector, uint64_t config)
{
    return selector->type == PERF_TYPE_SOFTWARE && selector->config == config;
}

static uint64_t default_period(const struct perf_event *event)
{
    const struct perf_event_attr *selector = &event->selector;
    if (is_software(selector, PERF_COUNT_SW_CPU_CLOCK) ||
        is_software(selector, PERF_COUNT_SW_TASK_CLOCK))
        return 10 * NS_PER_MS;
    if (is_software(selector, PERF_COUNT_SW_PAGE_FAULTS) ||
        is_software(selector, PERF_COUNT_SW_PAGE_FAULTS_MIN))
        return PAGE_FAULT_PERIOD;
    if (!perf_event_needs_counter(event))
        return 1;
    if (selector->type == PERF_TYPE_HARDWARE &&
        selector->config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS)
        return BRANCH_PERIOD;
    static const char *const common[] = {"cycles", "clk", "inst", "uops", "slots"};
    for (size_t i = 0; i < COUNT_OF(common); i++)
        if (strcasestr(event->name, common[i]))
            return COMMON_EVENT_PERIOD;
    return COUNTER_PERIOD;
}

static bool is_raw_code(const char *name)
{
    size_t digits = name[0] == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;
    return digits && digits <= 16 && !name[1 + digits];
}

/* A modifier of libpfm4's, as in cycles:u, is too short to be a tracepoint's name. */
static bool looks_like_tracepoint(const char *name)
{
    const char *colon = strchr(name, ':');
    return colon && islower((unsigned char)name[0]) && strlen(colon + 1) > 2 &&
           !strpbrk(colon + 1, ":=");
}

static bool select_event(const char *name, struct perf_event_attr *selector, struct error *error)
{
    if (is_raw_code(name)) {
        selector->type = PERF_TYPE_RAW;
        selector->config = strtoull(name + 1, NULL, 16);
        return true;
    }
    if (pmu_name_encode(name, selector, error))
        return true;
    if (!looks_like_tracepoint(name))
        return false;
    uint64_t id;
    if (!tracefs_event_id(name, &id, error))
        return false;
    *selector = (struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT, .config = id};
    return true;
}

bool perf_event_init(struct perf_event *event, const char *name, struct error *error)
{
    *event = (struct perf_event){.factor = 1};
    if (!select_event(name, &event->selector, error))
        return false;
    event->name = string_copy(name);
    event->period = default_period(event);
    return true;
}

void perf_events_deinit(struct perf_events *events)
{
    array_for_each(event, events)
        free(event->name);
    array_deinit(events);
}

const struct perf_event *perf_events_find(const struct perf_events *events, const char *name)
{
    array_for_each(event, events)
        if (text_equals(event->name, name))
            return event;
    return NULL;
}

/* Returns the errno of sampling it in this process, or 0. */
static int try_event(struct perf_event_attr attributes, uint64_t period)
{
    attributes.size = PERF_ATTR_SIZE_VER5;
    attributes.sample_period = period;
    attributes.disabled = 1;
    AUTO_CLOSE int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
    return fd < 0 ? errno : 0;
}

static bool has_pmu(void)
{
    struct perf_event_attr cycles = {
        .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_CPU_CYCLES, .exclude_kernel = 1};
    return try_event(cycles, COMMON_EVENT_PERIOD) == 0;
}

static bool happens_in_kernel_only(const struct perf_event_attr *selector)
{
    return selector->type == PERF_TYPE_TRACEPOINT || selector->exclude_user ||
           is_software(selector, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
           is_software(selector, PERF_COUNT_SW_CPU_MIGRATIONS);
}

static bool check_event(struct perf_event *event, struct error *error)
{
    int code = try_event(event->selector, event->period);
    bool kernel_is_hidden = code == EACCES;
    if (kernel_is_hidden) {
        struct perf_event_attr in_user_mode = event->selector;
        in_user_mode.exclude_kernel = 1;
        code = try_event(in_user_mode, event->period);
    }
    if (code == EACCES || code == EPERM || code == ENOSYS)
        return perf_explain_refusal(code, false, error);
    if (code && perf_event_needs_counter(event) && !has_pmu()) {
        error_set(error,
                  "cannot sample %s: this machine shows no hardware counters (PMU), as is usual "
                  "in a virtual one",
                  event->name);
        return error_hint(error, WHAT_WORKS_WITHOUT_PMU);
    }
    if (code) {
        error_set(error, "this machine cannot sample %s: %s", event->name, strerror(code));
        return error_hint(error, "leave it out; `perf list` shows the events that it has");
    }
    if (!kernel_is_hidden || !happens_in_kernel_only(&event->selector))
        return true;
    error_set(error, "%s happens in the kernel, which kernel.perf_event_paranoid=%ld hides",
              event->name, procfs_perf_paranoia());
    return error_hint(
        error, "run prof as root, or allow it with: sudo sysctl kernel.perf_event_paranoid=1");
}

bool perf_events_check(struct perf_events *events, struct error *error)
{
    for (size_t i = 0; i < events->count;) {
        struct perf_event *event = &events->items[i];
        if (check_event(event, error)) {
            i++;
            continue;
        }
        if (!event->is_optional)
            return false;
        free(event->name);
        array_splice(events, i, 1, 0);
    }
    return true;
}
