/* The memory controllers are a folder of our own, whose events are the kernel's CPU clock. */
#include "tests/unit/unit.h"

#include <ftw.h>
#include <sys/stat.h>

#include "collector/io/bandwidth.h"
#include "common/cleanup.h"
#include "common/clock.h"

static char devices[32];

static void put(const char *device, const char *name, const char *text)
{
    AUTO_FREE char *path = string_format("%s/%s/%s", devices, device, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    CLEANUP(fclosep) FILE *file = fopen(path, "w");
    assert_non_null(file);
    fprintf(file, "%s\n", text);
}

static void put_event(const char *device, const char *name, const char *terms, const char *scale)
{
    AUTO_FREE char *event = string_format("events/%s", name);
    AUTO_FREE char *scale_name = string_format("%s.scale", event);
    AUTO_FREE char *unit_name = string_format("%s.unit", event);
    put(device, "type", "1"); /* PERF_TYPE_SOFTWARE */
    put(device, "cpumask", "0");
    put(device, "format/event", "config:0");
    put(device, "format/umask", "config:1,3-4");
    put(device, event, terms);
    put(device, scale_name, scale);
    put(device, unit_name, "MiB");
}

static void open_or_skip(struct bandwidth *bandwidth)
{
    struct error error = {0};
    if (bandwidth_init(bandwidth, devices, &error))
        return;
    if (geteuid() == 0 && getenv("CI"))
        fail_msg("%s", error.message);
    assert_contains(error.hint, "root");
    skip();
}

TEST(controllers_add_up_by_their_scales)
{
    /* A count, here a nanosecond, is 64 bytes for reads and 1 for writes. */
    put_event("uncore_imc_0", "cas_count_read", "event=0x00,umask=0x00", "6.103515625e-5");
    put_event("uncore_imc_1", "cas_count_read", "event=0x00,umask=0x00", "6.103515625e-5");
    put_event("uncore_imc_1", "cas_count_write", "event=0", "9.5367431640625e-7");
    put_event("uncore_imc_free_running_0", "read", "event=0", "1");
    put_event("uncore_cha_0", "cas_count_read", "event=0", "1");
    struct bandwidth bandwidth;
    open_or_skip(&bandwidth);
    for (int i = 0; i < 2; i++) {
        double rates[BANDWIDTH_DIRECTIONS];
        sleep_ns(100 * NS_PER_MS);
        assert_true(bandwidth_read(&bandwidth, rates));
        assert_in_range(rates[BANDWIDTH_READ], 0.9 * 128e9, 1.1 * 128e9);
        assert_in_range(rates[BANDWIDTH_WRITE], 0.9e9, 1.1e9);
    }
    bandwidth_deinit(&bandwidth);
}

TEST(terms_go_where_the_format_puts_them)
{
    /* Bits 0 and 3 make PERF_COUNT_SW_DUMMY, which counts nothing. */
    put_event("uncore_imc", "data_reads", "event,umask=0x2", "1");
    struct bandwidth bandwidth;
    open_or_skip(&bandwidth);
    double rates[BANDWIDTH_DIRECTIONS];
    sleep_ns(20 * NS_PER_MS);
    assert_true(bandwidth_read(&bandwidth, rates));
    assert_true(rates[BANDWIDTH_READ] == 0);
    bandwidth_deinit(&bandwidth);
}

TEST(what_is_missing_or_strange_gives_no_figures)
{
    struct bandwidth bandwidth;
    struct error error = {0};
    assert_false(bandwidth_init(&bandwidth, devices, &error));
    assert_contains(error.message, "no uncore counters");
    const char *const strange[][2] = {{"edge=1", "1"}, {"event=2", "1"}, {"event=0", "none"}};
    for (size_t i = 0; i < COUNT_OF(strange); i++) {
        put_event("uncore_imc_0", "cas_count_read", strange[i][0], strange[i][1]);
        assert_false(bandwidth_init(&bandwidth, devices, &error));
        assert_contains(error.message, "uncore_imc_0 describes cas_count_read");
        assert_false(bandwidth_read(&bandwidth, (double[BANDWIDTH_DIRECTIONS]){0}));
    }
}

static int make_folder(UNUSED void **state)
{
    snprintf(devices, sizeof(devices), "/tmp/prof-uncore-XXXXXX");
    return !mkdtemp(devices);
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
                        UNUSED struct FTW *place)
{
    return remove(path);
}

static int remove_folder(UNUSED void **state)
{
    return nftw(devices, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(controllers_add_up_by_their_scales),
        IN_FOLDER(terms_go_where_the_format_puts_them),
        IN_FOLDER(what_is_missing_or_strange_gives_no_figures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
