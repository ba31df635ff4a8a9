/* The files are described in Linux's Documentation/ABI/testing/sysfs-bus-event_source-devices-*. */
#include "collector/io/bandwidth.h"

#include <errno.h>
#include <glob.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"

#define MIB (1024.0 * 1024.0)

/*
 * Those of servers, and of two generations of desktops. Servers also have free-running counters of
 * the same traffic, called `read` and `write`, which are left alone.
 */
static const struct {
    const char *name;
    enum bandwidth_direction direction;
} events[] = {
    {"cas_count_read", BANDWIDTH_READ}, {"cas_count_write", BANDWIDTH_WRITE},
    {"data_reads", BANDWIDTH_READ},     {"data_writes", BANDWIDTH_WRITE},
    {"data_read", BANDWIDTH_READ},      {"data_write", BANDWIDTH_WRITE},
};

/* Takes the next `3` or `8-15` of a list with commas. */
static bool next_range(char **list, unsigned long *first, unsigned long *last)
{
    char *range = strsep(list, ","), *end = range;
    if (range)
        *first = *last = strtoul(range, &end, 10);
    if (end != range && *end == '-')
        *last = strtoul(end + 1, NULL, 10);
    return end != range;
}

/* A term is like `umask=0x03`, and its format like `config:8-15,32-55`. */
static bool encode_term(const char *device, char *term, struct perf_event_attr *attributes)
{
    const char *name = strsep(&term, "=");
    uint64_t value = term ? strtoull(term, NULL, 0) : 1;
    AUTO_FREE char *format = file_read_text("%s/format/%s", device, name);
    char *ranges = format;
    const char *field = strsep(&ranges, ":");
    if (!ranges || !text_equals(field, "config"))
        return false;
    for (unsigned long bit, last; next_range(&ranges, &bit, &last);)
        for (; bit <= last && bit < 64; bit++, value >>= 1)
            attributes->config |= (value & 1) << bit;
    return value == 0;
}

static bool add_event(struct bandwidth *bandwidth, const char *device, size_t index,
                      struct error *error)
{
    const char *name = events[index].name;
    AUTO_FREE char *terms = file_read_text("%s/events/%s", device, name);
    if (!terms)
        return true;
    AUTO_FREE char *scale = file_read_text("%s/events/%s.scale", device, name);
    AUTO_FREE char *unit = file_read_text("%s/events/%s.unit", device, name);
    AUTO_FREE char *type = file_read_text("%s/type", device);
    AUTO_FREE char *cpus = file_read_text("%s/cpumask", device); /* one of each socket */
    struct perf_event_attr attributes = {.size = PERF_ATTR_SIZE_VER0,
                                         .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING};
    bool is_understood = scale && strtod(scale, NULL) > 0 && unit && text_equals(unit, "MiB");
    for (char *rest = terms; is_understood && rest;)
        is_understood = encode_term(device, strsep(&rest, ","), &attributes);
    if (!is_understood || !type || !cpus)
        return error_set(error, "%s describes %s in a way that prof does not know", device, name);
    attributes.type = strtoul(type, NULL, 10);

    char *rest = cpus;
    for (unsigned long cpu, last; next_range(&rest, &cpu, &last);) {
        for (; cpu <= last; cpu++) {
            int fd = (int)syscall(SYS_perf_event_open, &attributes, -1, (int)cpu, -1,
                                  PERF_FLAG_FD_CLOEXEC);
            if (fd < 0) {
                error_system(error, "open %s/%s", path_base_name(device), name);
                if (error->system_code == EACCES || error->system_code == EPERM)
                    error_hint(error, "run prof as root");
                return false;
            }
            array_push(&bandwidth->counters,
                       (struct bandwidth_counter){fd, events[index].direction,
                                                  .bytes_per_count = strtod(scale, NULL) * MIB});
        }
    }
    return true;
}

bool bandwidth_init(struct bandwidth *bandwidth, const char *devices, struct error *error)
{
    *bandwidth = (struct bandwidth){0};
    AUTO_FREE char *pattern = string_format("%s/uncore_imc*", devices);
    CLEANUP(globfree) glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        for (size_t event = 0; event < COUNT_OF(events); event++) {
            if (!add_event(bandwidth, found.gl_pathv[i], event, error)) {
                bandwidth_deinit(bandwidth);
                return false;
            }
        }
    }
    return bandwidth->counters.count ||
           error_set(error, "this machine has no uncore counters for it (Intel's uncore_imc), "
                            "as is usual in a virtual one");
}

void bandwidth_deinit(struct bandwidth *bandwidth)
{
    array_for_each(counter, &bandwidth->counters)
        close(counter->fd);
    array_deinit(&bandwidth->counters);
}

/* A counter may take turns with another program's, so its rate is over the time that it ran. */
bool bandwidth_read(struct bandwidth *bandwidth, double rates[static BANDWIDTH_DIRECTIONS])
{
    bool is_whole = bandwidth->counters.count > 0;
    rates[BANDWIDTH_READ] = rates[BANDWIDTH_WRITE] = 0;
    array_for_each(counter, &bandwidth->counters) {
        struct {
            uint64_t count, running_ns;
        } now;
        if (read(counter->fd, &now, sizeof(now)) != sizeof(now) ||
            now.running_ns <= counter->running_ns) {
            is_whole = false;
            continue;
        }
        rates[counter->direction] += (double)(now.count - counter->count) *
                                     counter->bytes_per_count * NS_PER_S /
                                     (double)(now.running_ns - counter->running_ns);
        counter->count = now.count;
        counter->running_ns = now.running_ns;
    }
    return is_whole;
}
