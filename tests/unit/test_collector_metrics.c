/* The readers, over a folder that stands in for /proc and /sys. */
#include <ftw.h>
#include <limits.h>
#include <math.h>
#include <sys/stat.h>

#include "collector/metrics/metrics.h"
#include "common/array.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"
#include "tests/unit/unit.h"

#define assert_reading(name, subject, expected)                                                    \
    assert_float_equal(value_of(name, subject), expected, 0.001)
#define assert_no_reading(name, subject) assert_reading(name, subject, -1)

static char root[64];
static struct metrics *metrics;
static const struct system_readings *readings;
static uint64_t now_ns;

static int set_up(UNUSED void **state)
{
    snprintf(root, sizeof(root), "/tmp/prof-metrics-XXXXXX");
    metrics = metrics_create(METRICS_ALL & ~METRICS_PROCESSES, root);
    return !mkdtemp(root);
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
                        UNUSED struct FTW *walk)
{
    return remove(path);
}

static int tear_down(UNUSED void **state)
{
    metrics_destroy(metrics);
    return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* NULL removes the file. */
static void put(const char *name, const char *text)
{
    AUTO_FREE char *path = string_format("%s/%s", root, name);
    for (char *slash = path + strlen(root) + 1; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, S_IRWXU);
    }
    unlink(path);
    CLEANUP(fclosep) FILE *file = text ? fopen(path, "we") : NULL;
    if (file)
        fputs(text, file);
}

static void read_two_seconds_later(void)
{
    readings = metrics_read(metrics, now_ns += 2 * NS_PER_S);
}

static double value_of(const char *name, const char *subject)
{
    array_for_each(reading, readings)
        if (text_equals(reading->metric->name, name) && text_equals(reading->subject, subject))
            return reading->value;
    return -1;
}

TEST(cpu_use_is_a_share_of_the_ticks)
{
    put("proc/stat", "cpu  0 0 0 0 50 0 0 0 0 0\ncpu0 0 0 0 0 50 0 0 0 0 0\n"
                     "cpu2 0 0 0 0 0 0 0 0 0 0\nintr 1\nctxt 100\nprocs_running 1\n");
    put("sys/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq", "1000000\n");
    put("sys/devices/system/cpu/cpu2/cpufreq/scaling_cur_freq", "3000000\n");
    read_two_seconds_later();
    assert_no_reading("cpu.use", "");
    /* The I/O wait of cpu0 goes back, and the guest time is part of the user time. */
    put("proc/stat", "cpu  100 20 60 120 110 10 10 20 90 0\ncpu0 50 0 0 160 40 0 0 0 0 0\n"
                     "cpu2 200 0 0 0 0 0 0 0 0 0\nintr 1\nctxt 700\nprocs_running 4\n");
    read_two_seconds_later();
    assert_reading("cpu.use", "", 50);
    assert_reading("cpu.user", "", 30);
    assert_reading("cpu.kernel", "", 20);
    assert_reading("cpu.iowait", "", 15);
    assert_reading("cpu.steal", "", 5);
    assert_reading("cpu.use", "cpu0", 25);
    assert_reading("cpu.use", "cpu2", 100);
    assert_reading("cpu.switches", "", 300);
    assert_reading("cpu.runnable", "", 3);
    assert_reading("cpu.frequency", "cpu2", 3e9);
    assert_reading("cpu.frequency", "", 2e9);
}

TEST(a_nominal_frequency_is_not_shown)
{
    put("proc/stat", "cpu  0 0 0 0 0 0 0 0\ncpu0 0 0 0 0 0 0 0 0\ncpu1 0 0 0 0 0 0 0 0\n");
    put("proc/cpuinfo", "x\ncpu MHz\t: 1200.5\nflags\t: fpu aperfmperf\n\ncpu MHz\t: 3400.0\n");
    read_two_seconds_later();
    assert_reading("cpu.frequency", "cpu1", 3.4e9);
    put("proc/cpuinfo", "x\ncpu MHz\t: 1200.5\nflags\t: fpu hypervisor\n\ncpu MHz\t: 1200.5\n");
    read_two_seconds_later();
    assert_no_reading("cpu.frequency", "");
}

TEST(memory_and_pressure)
{
    put("proc/meminfo", "MemTotal:  1000 kB\nMemFree: 1 kB\nMemAvailable: 600 kB\nBuffers: 10 kB\n"
                        "Cached: 90 kB\nSwapCached: 7 kB\nSwapTotal: 0 kB\nSwapFree: 0 kB\n");
    put("proc/pressure/io", "some avg10=0.00 total=1000\nfull avg10=0.00 total=0\n");
    read_two_seconds_later();
    put("proc/pressure/io", "some avg10=0.00 total=501000\nfull avg10=0.00 total=9\n");
    read_two_seconds_later();
    assert_reading("memory.used", "", 400 * 1024);
    assert_reading("memory.cache", "", 100 * 1024);
    assert_no_reading("memory.swap", "");
    assert_reading("pressure.io", "", 25);
    assert_no_reading("pressure.cpu", "");
}

static void put_disks(const char *names, unsigned long sectors, unsigned busy_ms)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    AUTO_FREE char *copy = string_copy(names);
    for (char *rest = copy, *name; (name = strsep(&rest, " "));)
        buffer_printf(&text, " 259  12 %s 1 0 0 0 1 0 %lu 0 0 %u 0\n", name, sectors, busy_ms);
    put("proc/diskstats", buffer_text(&text));
    read_two_seconds_later();
}

TEST(each_write_counts_once_in_the_total)
{
    const char *names = "sda sda1 sdaa nvme0n1 nvme0n1p1 nvme0n10 nvme1c1n1 nvme1n1 dm-0 md0 loop0";
    put_disks(names, 0, 0);
    put_disks(names, 4, 500);
    assert_reading("disk.write", "sda", 1024);
    assert_reading("disk.write", "dm-0", 1024);
    assert_no_reading("disk.write", "sda1");
    assert_reading("disk.write", "", 5 * 1024);
    assert_reading("disk.busy", "", 25);
}

TEST(a_wrap_or_a_device_that_comes_and_goes_makes_no_spike)
{
    put_disks("sda sdb", ULONG_MAX - 1, UINT32_MAX - 99);
    put_disks("sda sdb", 3000000000, 100);
    assert_reading("disk.busy", "sda", 10);
    assert_no_reading("disk.write", "");
    put_disks("sda", 3000000004, 100);
    assert_no_reading("disk.write", "sdb");
    assert_reading("disk.write", "", 1024);
    put_disks("sda sdb", 3000000008, 100);
    assert_no_reading("disk.write", "sdb");
    assert_reading("disk.write", "", 1024);
    put_disks("sda sdb", 0, 0);
    assert_no_reading("disk.write", "");
    assert_no_reading("disk.busy", "");
}

static void put_interfaces(unsigned bytes)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_append_text(
        &text, "Inter-|   Receive\n face |bytes\n  idle: 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n");
    const char *const names[] = {"    lo", "  eth0", "veth\x1b"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        buffer_printf(&text, "%s:%u 1 0 0 0 0 0 0 %u 1 0 0 0 0 0 0\n", names[i], bytes, 3 * bytes);
    put("proc/net/dev", buffer_text(&text));
    read_two_seconds_later();
}

TEST(the_network_total_is_that_of_the_cards)
{
    put_interfaces(0);
    put_interfaces(200);
    assert_reading("net.receive", "lo", 100);
    assert_reading("net.send", "veth\\u001b", 300);
    assert_no_reading("net.send", "idle");
    assert_reading("net.receive", "", 200);
    put("sys/class/net/eth0/device", "");
    put_interfaces(400);
    assert_reading("net.receive", "", 100);
}

TEST(gpus_are_read_from_the_files_of_drm)
{
    put("sys/class/drm/card0/device/gpu_busy_percent", "37\n");
    put("sys/class/drm/card0/device/mem_info_vram_used", "4096\n");
    put("sys/class/drm/card0-DP-1/device/gpu_busy_percent", "99\n");
    put("sys/class/drm/card1/power/rc6_enable", "1\n");
    put("sys/class/drm/card1/power/rc6_residency_ms", "1000\n");
    put("sys/class/drm/card1/gt_act_freq_mhz", "350\n");
    put("sys/class/drm/card2/device/tile0/gt0/gtidle/idle_residency_ms", "0\n");
    put("sys/class/drm/card3/device/power/runtime_status", "suspended\n");
    put("sys/class/drm/card3/device/mem_info_vram_used", "1\n");
    put("sys/class/drm/card4/power/rc6_enable", "0\n");
    put("sys/class/drm/card4/power/rc6_residency_ms", "0\n");
    read_two_seconds_later();
    put("sys/class/drm/card1/power/rc6_residency_ms", "1500\n");
    put("sys/class/drm/card2/device/tile0/gt0/gtidle/idle_residency_ms", "2001\n");
    read_two_seconds_later();
    assert_reading("gpu.use", "card0", 37);
    assert_reading("gpu.memory", "card0", 4096);
    assert_no_reading("gpu.use", "card0-DP-1");
    assert_reading("gpu.use", "card1", 75);
    assert_reading("gpu.frequency", "card1", 350e6);
    assert_reading("gpu.use", "card2", 0);
    assert_reading("gpu.use", "card3", 0);
    assert_no_reading("gpu.memory", "card3");
    assert_no_reading("gpu.use", "card4");
}

TEST(missing_and_damaged_files_do_no_harm)
{
    static const char *const files[][2] = {
        {"proc/stat", "cpu  1 2 3 4 5 6 7 8\ncpu0 1 2 3 4 5 6 7 8\nctxt 1\nprocs_running 2\n"},
        {"proc/meminfo", "MemTotal: 9 kB\nMemAvailable: 6 kB\nSwapTotal: 2 kB\nSwapFree: 1 kB\n"},
        {"proc/diskstats", " 8 0 sda 1 2 3 4 5 6 7 8 9 10\n 8 1 sda1 1 2 3 4 5 6 7 8 9 10\n"},
        {"proc/net/dev", "eth0: 1 2 3 4 5 6 7 8 1 2 3 4 5 6 7 8\n"},
        {"proc/cpuinfo", " aperfmperf\ncpu MHz : 1\n"},
    };
    uint64_t seed = 1;
    size_t seen = 0;
    for (int round = 0; round < 500; round++) {
        const char *const *file = files[random_below(&seed, COUNT_OF(files))];
        AUTO_FREE char *text = string_copy(file[1]);
        text[random_below(&seed, strlen(text))] = "\0\n :-9x"[random_below(&seed, 7)];
        put(file[0], random_below(&seed, 8) ? text : NULL);
        read_two_seconds_later();
        seen += readings->count;
        array_for_each(reading, readings)
            assert_true(isfinite(reading->value) && reading->value >= 0);
    }
    assert_true(seen > 500);
}

#define WITH_ROOT(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_ROOT(cpu_use_is_a_share_of_the_ticks),
        WITH_ROOT(a_nominal_frequency_is_not_shown),
        WITH_ROOT(memory_and_pressure),
        WITH_ROOT(each_write_counts_once_in_the_total),
        WITH_ROOT(a_wrap_or_a_device_that_comes_and_goes_makes_no_spike),
        WITH_ROOT(the_network_total_is_that_of_the_cards),
        WITH_ROOT(gpus_are_read_from_the_files_of_drm),
        WITH_ROOT(missing_and_damaged_files_do_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
