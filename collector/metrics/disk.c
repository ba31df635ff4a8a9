#include <ctype.h>
#include <fnmatch.h>
#include <math.h>

#include "collector/metrics/pass.h"
#include "common/text.h"

#define NO_DISK "/proc/diskstats lists no disk in use"
#define SECTOR_SIZE 512 /* whatever the device's own is */
#define MS_PER_S 1000

enum {
    READ,
    WRITE,
    OPERATIONS,
    BUSY,
    METRIC_COUNT
};

static const struct system_metric metrics[] = {
    [READ] = {"disk.read", "Disk read", SYSTEM_UNIT_BYTE_RATE, "disk", .absence = NO_DISK},
    [WRITE] = {"disk.write", "Disk write", SYSTEM_UNIT_BYTE_RATE, "disk", .absence = NO_DISK},
    [OPERATIONS] = {"disk.operations", "Disk operations", SYSTEM_UNIT_RATE, "disk",
                    .absence = NO_DISK},
    [BUSY] = {"disk.busy", "Disk busy", SYSTEM_UNIT_PERCENT, "disk", .absence = NO_DISK},
    {0},
};

/* The columns of /proc/diskstats after the name. */
enum {
    READS = 0,
    SECTORS_READ = 2,
    WRITES = 4,
    SECTORS_WRITTEN = 6,
    BUSY_MS = 9,
    COLUMN_COUNT
};

/* The kernel lists a disk's partitions after it, as sda1 or, after a digit, as nvme0n1p1. */
static bool is_partition_of(const char *disk, const char *name)
{
    if (!*disk || !text_starts_with(name, disk))
        return false;
    const char *suffix = name + strlen(disk);
    if (isdigit((unsigned char)suffix[-1]) && *suffix++ != 'p')
        return false;
    return isdigit((unsigned char)*suffix);
}

/* Its traffic goes to memory, or shows again on another device. */
static bool is_virtual(const char *name, const char *previous)
{
    static const char *const prefixes[] = {"dm-", "md", "loop", "zram", "ram", "bcache", "drbd"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return true;
    /* A multipath namespace follows its first path, nvme0c0n1. */
    return fnmatch("nvme*c*n*", previous, 0) == 0 && text_starts_with(name, "nvme") &&
           !strchr(name, 'c');
}

static void read_rates(struct metric_pass *pass, const char *name, const double *columns,
                       double *rates)
{
    rates[READ] = pass_rate(pass, &metrics[READ], name, columns[SECTORS_READ]) * SECTOR_SIZE;
    rates[WRITE] = pass_rate(pass, &metrics[WRITE], name, columns[SECTORS_WRITTEN]) * SECTOR_SIZE;
    rates[OPERATIONS] =
        pass_rate(pass, &metrics[OPERATIONS], name, columns[READS] + columns[WRITES]);
    rates[BUSY] = percent_of(pass_rate_32(pass, &metrics[BUSY], name, columns[BUSY_MS]), MS_PER_S);
}

static void read_disks(UNUSED void *state, struct metric_pass *pass)
{
    double totals[METRIC_COUNT] = {NAN, NAN, NAN, NAN};
    const char *disk = "";
    char *rest = pass_file(pass, "/proc/diskstats");
    for (char *line; (line = strsep(&rest, "\n"));) {
        line += strspn(line, " 0123456789"); /* the device's numbers */
        const char *name = strsep(&line, " ");
        double columns[COLUMN_COUNT], rates[METRIC_COUNT];
        if (!line || is_partition_of(disk, name) || !parse_numbers(line, columns, COLUMN_COUNT))
            continue;
        bool is_counted = !is_virtual(name, disk);
        disk = name;
        read_rates(pass, name, columns, rates);
        if (columns[READS] + columns[WRITES] == 0)
            continue;
        for (size_t i = 0; i < METRIC_COUNT; i++) {
            pass_add(pass, &metrics[i], name, rates[i]);
            if (is_counted && i == BUSY)
                totals[i] = fmax(totals[i], rates[i]);
            else if (is_counted)
                add_known(&totals[i], rates[i]);
        }
    }
    for (size_t i = 0; i < METRIC_COUNT; i++)
        pass_add(pass, &metrics[i], "", totals[i]);
}

const struct metric_source disk_metrics = {.metrics = metrics, .read = read_disks};
