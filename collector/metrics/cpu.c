#include <stdio.h>

#include "collector/metrics/pass.h"
#include "common/text.h"

#define NO_STAT "/proc/stat cannot be read"

enum {
    USE,
    USER,
    KERNEL,
    IO_WAIT,
    STEAL,
    FREQUENCY,
    RUNNABLE,
    SWITCHES
};

static const struct system_metric metrics[] = {
    [USE] = {"cpu.use", "CPU use", SYSTEM_UNIT_PERCENT, "core", .absence = NO_STAT},
    [USER] = {"cpu.user", "User time", SYSTEM_UNIT_PERCENT, .absence = NO_STAT},
    [KERNEL] = {"cpu.kernel", "Kernel time", SYSTEM_UNIT_PERCENT, .absence = NO_STAT},
    [IO_WAIT] = {"cpu.iowait", "I/O wait", SYSTEM_UNIT_PERCENT, .absence = NO_STAT},
    [STEAL] = {"cpu.steal", "Stolen time", SYSTEM_UNIT_PERCENT, .absence = NO_STAT},
    [FREQUENCY] = {"cpu.frequency", "CPU frequency", SYSTEM_UNIT_HERTZ, "core",
                   .absence = "the kernel does not know it, as in most virtual machines"},
    [RUNNABLE] = {"cpu.runnable", "Runnable threads", SYSTEM_UNIT_COUNT, .absence = NO_STAT},
    [SWITCHES] = {"cpu.switches", "Context switches", SYSTEM_UNIT_RATE, .absence = NO_STAT},
    {0},
};

struct cpu_state {
    ARRAY(unsigned) cores; /* that are online */
    bool lacks_frequency;
};

/* The first columns of /proc/stat. The guest times after them are part of the first two. */
enum {
    TICKS_USER,
    TICKS_NICE,
    TICKS_SYSTEM,
    TICKS_IDLE,
    TICKS_IO_WAIT,
    TICKS_IRQ,
    TICKS_SOFT_IRQ,
    TICKS_STEAL,
    TICKS_COUNT
};

static void add_times(struct metric_pass *pass, const char *core, const double *ticks)
{
    double user = pass_rate(pass, &metrics[USER], core, ticks[TICKS_USER] + ticks[TICKS_NICE]);
    double kernel = pass_rate(pass, &metrics[KERNEL], core,
                              ticks[TICKS_SYSTEM] + ticks[TICKS_IRQ] + ticks[TICKS_SOFT_IRQ]);
    double steal = pass_rate(pass, &metrics[STEAL], core, ticks[TICKS_STEAL]);
    /* Time moves between these two after the fact, so only their sum is sure to grow. */
    double idle = pass_rate(pass, &metrics[USE], core, ticks[TICKS_IDLE] + ticks[TICKS_IO_WAIT]);
    double all = user + kernel + steal + idle;
    pass_add(pass, &metrics[USE], core, percent_of(user + kernel, all));
    if (*core)
        return;
    double io_wait = pass_rate(pass, &metrics[IO_WAIT], core, ticks[TICKS_IO_WAIT]);
    pass_add(pass, &metrics[USER], core, percent_of(user, all));
    pass_add(pass, &metrics[KERNEL], core, percent_of(kernel, all));
    pass_add(pass, &metrics[IO_WAIT], core, percent_of(io_wait, all));
    pass_add(pass, &metrics[STEAL], core, percent_of(steal, all));
}

static void read_stat(struct cpu_state *state, struct metric_pass *pass)
{
    state->cores.count = 0;
    char *rest = pass_file(pass, "/proc/stat");
    /* One of the runnable threads is this one. */
    pass_add(pass, &metrics[RUNNABLE], "", number_after(rest, "\nprocs_running") - 1);
    pass_add(pass, &metrics[SWITCHES], "",
             pass_rate(pass, &metrics[SWITCHES], "", number_after(rest, "\nctxt")));

    for (char *line; (line = strsep(&rest, "\n")) && text_starts_with(line, "cpu");) {
        const char *name = strsep(&line, " ");
        double ticks[TICKS_COUNT];
        if (!line || !parse_numbers(line, ticks, TICKS_COUNT))
            continue;
        bool is_total = text_equals(name, "cpu");
        add_times(pass, is_total ? "" : name, ticks);
        if (!is_total)
            array_push(&state->cores, strtoul(name + strlen("cpu"), NULL, 10));
    }
}

struct mean {
    double sum;
    unsigned count;
};

static void add_frequency(struct metric_pass *pass, unsigned core, double hertz, struct mean *mean)
{
    if (!(hertz > 0))
        return;
    char name[16];
    snprintf(name, sizeof(name), "cpu%u", core);
    pass_add(pass, &metrics[FREQUENCY], name, hertz);
    mean->sum += hertz;
    mean->count++;
}

/* Without these counters, the frequency in the file is a nominal one that never changes. */
static void read_cpuinfo(struct cpu_state *state, struct metric_pass *pass, struct mean *mean)
{
    const char *text = pass_file(pass, "/proc/cpuinfo");
    if (!text || !strstr(text, " aperfmperf"))
        return;
    array_for_each(core, &state->cores) {
        if (!(text = strstr(text + 1, "\ncpu MHz")))
            return;
        add_frequency(pass, *core, number_after(text, ":") * 1e6, mean);
    }
}

static void read_frequencies(struct cpu_state *state, struct metric_pass *pass)
{
    struct mean mean = {0};
    array_for_each(core, &state->cores) {
        const char *kilohertz =
            pass_file(pass, "/sys/devices/system/cpu/cpu%u/cpufreq/scaling_cur_freq", *core);
        add_frequency(pass, *core, number_after(kilohertz, "") * 1e3, &mean);
    }
    if (!mean.count)
        read_cpuinfo(state, pass, &mean);
    if (mean.count)
        pass_add(pass, &metrics[FREQUENCY], "", mean.sum / mean.count);
    state->lacks_frequency = !mean.count;
}

static void read_cpu(void *context, struct metric_pass *pass)
{
    struct cpu_state *state = context;
    read_stat(state, pass);
    if (!state->lacks_frequency || pass_is_thorough(pass))
        read_frequencies(state, pass);
}

static void deinit(void *state)
{
    array_deinit(&((struct cpu_state *)state)->cores);
}

const struct metric_source cpu_metrics = {metrics, sizeof(struct cpu_state), read_cpu, deinit};
