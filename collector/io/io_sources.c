#include "collector/io/io_sources.h"

#include <errno.h>

#include "collector/io/byte_source.h"
#include "collector/io/reading_source.h"
#include "common/cleanup.h"

#define EVENT_SOURCES "/sys/bus/event_source/devices"

static void warn(const struct target *target, const char *lack, const struct error *error)
{
    AUTO_FREE char *warning =
        string_format("%s: %s%s%s", lack, error->message, error->hint[0] ? "; " : "", error->hint);
    target->observer->warning(target->observer->context, warning);
}

static struct source *create_byte_source(const struct target *target, struct error *error)
{
    if (target->options->sampling_mode == SAMPLING_SW) {
        error_set(error, "they come from perf_event, which sampling-mode=sw never uses");
        error_hint(error, "leave that knob out, and run prof as root");
        return NULL;
    }
    struct source *source = byte_source_create(target, error);
    if (!source && error->system_code == EMFILE)
        error_hint(error, "raise the limit with ulimit -n, or use -knob per-cpu=true");
    else if (!source && (error->system_code == EACCES || error->system_code == EPERM))
        error_hint(error, "run prof as root (in a container, with --cap-add=SYS_ADMIN)");
    return source;
}

void io_sources_add(struct sources *sources, const struct target *target)
{
    struct error error = {0};
    struct source *bytes = create_byte_source(target, &error);
    if (bytes)
        array_push(&sources->all, bytes);
    else
        warn(target, "I/O is timed, but its bytes are not counted", &error);

    struct bandwidth bandwidth = {0};
    error = (struct error){0};
    if (target->options->collect_memory_bandwidth &&
        !bandwidth_init(&bandwidth, EVENT_SOURCES, &error))
        warn(target, "memory bandwidth is not collected", &error);
    array_push(&sources->all, reading_source_create(bandwidth));
}
