#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "collector/attach/courier_plan.h"
#include "collector/container/cgroup.h"
#include "collector/container/container.h"
#include "collector/container/mounts.h"
#include "common/cleanup.h"
#include "common/file.h"
#include "tests/unit/native_fixture.h"
#include "tests/unit/unit.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OUTER_ID "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"

static void test_ids_in_cgroups(UNUSED void **state)
{
    static const char *const inside[] = {
        "0::/system.slice/docker-" ID ".scope",
        "0::/machine.slice/libpod-" ID ".scope/container",
        "0::/kubepods.slice/kubepods-pod1f_2e.slice/cri-containerd-" ID ".scope",
        "2:cpu,cpuacct:/docker/" OUTER_ID "/docker/" ID "\n0::/",
        "0::/../" ID "\n",
    };
    static const char *const outside[] = {
        "0::/user.slice/user-1000.slice/session-2.scope",
        "0::/machine.slice/libpod-conmon-" ID ".scope",
        "0::/" ID "0",
        "",
        NULL,
    };
    struct container container;
    for (size_t i = 0; i < COUNT_OF(inside); i++) {
        assert_true(container_from_cgroups(inside[i], &container));
        assert_string_equal(container.id, ID);
    }
    for (size_t i = 0; i < COUNT_OF(outside); i++)
        assert_false(container_from_cgroups(outside[i], &container));
}

static void assert_found(const struct mount_table *table, struct file_system wanted,
                         const char *path, const char *place, const char *expected_rest)
{
    const char *rest = NULL;
    const struct mount_entry *entry = mount_table_find(table, &wanted, path, &rest);
    assert_string_equal(entry ? entry->place : "none", place);
    if (entry)
        assert_string_equal(rest, expected_rest);
}

static void test_the_mount_that_shows_a_path(UNUSED void **state)
{
    CLEANUP(mount_table_deinit) struct mount_table table = {0};
    buffer_append_text(&table.text,
                       "1 0 8:1 /a/b /part rw - ext4 /dev/sda1 rw\n"
                       "2 0 8:1 /a /with\\040space rw shared:1 master:2 - ext4 /dev/sda1 rw\n"
                       "3 0 0:7 / /cpuset rw - cgroup cgroup rw,cpuset\n"
                       "4 0 0:8 /docker/x /cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
                       "5 0 0:9 / /own rw - cgroup2 none rw\n"
                       "6 0 0:9 /../.. /hosts rw - cgroup2 none rw\n"
                       "7 0 cut short\n8 0 0:1 / /\\04 rw - ");
    mount_table_parse(&table);
    struct file_system disk = {.device = "8:1"}, unified = {.type = "cgroup2"};
    struct file_system cpu = {.type = "cgroup", .option = "cpu"};
    assert_found(&table, disk, "/a/b/c", "/with space", "/b/c");
    assert_found(&table, disk, "/ab", "none", NULL);
    assert_found(&table, cpu, "/docker/x", "/cpu", "");
    assert_found(&table, cpu, "/docker/y", "none", NULL);
    assert_found(&table, unified, "/child", "/own", "/child");
    assert_found(&table, unified, "/../../system.slice", "/hosts", "/system.slice");
    assert_found(&table, unified, "/../sibling", "none", NULL);
}

static void put(const char *path, const char *text)
{
    if (!text) {
        assert_int_equal(mkdir(path, S_IRWXU), 0);
        return;
    }
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR);
    assert_true(file_write_all(fd, text, strlen(text)));
}

static struct cpu_quota quota_of(const char *path)
{
    CLEANUP(cgroup_deinit) struct cgroup group = {open(".", O_PATH), string_copy(path)};
    struct cpu_quota quota;
    cpu_quota_init(&quota, &group);
    return quota;
}

static void assert_added(struct cpu_quota *quota, struct throttling expected)
{
    struct throttling added = cpu_quota_poll(quota);
    assert_memory_equal(&added, &expected, sizeof(added));
}

static void test_the_tightest_quota_of_version_2(UNUSED void **state)
{
    put("pod", NULL);
    put("pod/app", NULL);
    put("pod/app/worker", NULL);
    put("pod/cpu.max", "150000 100000\n");
    put("pod/app/cpu.max", "100000 50000\n");
    put("pod/app/worker/cpu.max", "max 100000\n");
    put("pod/cpu.stat", "usage_usec 9\nnr_periods 10\nnr_throttled 4\nthrottled_usec 700\n");
    CLEANUP(cpu_quota_deinit) struct cpu_quota quota = quota_of("/pod/app/worker");
    assert_true(quota.cpus == 1.5);

    put("pod/cpu.stat", "usage_usec 99\nnr_periods 30\nnr_throttled 9\nthrottled_usec 1000\n");
    assert_added(&quota, (struct throttling){20, 5, 300000});
    assert_added(&quota, (struct throttling){0});
}

static void test_a_quota_of_version_1(UNUSED void **state)
{
    put("v1", NULL);
    put("v1/cpu.cfs_quota_us", "-1\n");
    put("v1/cpu.cfs_period_us", "100000\n");
    assert_true(quota_of("/v1").cpus == 0);

    put("v1/cpu.cfs_quota_us", "25000\n");
    CLEANUP(cpu_quota_deinit) struct cpu_quota quota = quota_of("/v1");
    assert_true(quota.cpus == 0.25);
    put("v1/cpu.stat", "nr_periods 3\nnr_throttled 2\nthrottled_time 1000\n");
    assert_added(&quota, (struct throttling){3, 2, 1000});
}

static void test_a_link_in_place_of_a_groups_file_is_not_followed(UNUSED void **state)
{
    put("linked", NULL);
    put("elsewhere", "50000 100000\n");
    assert_int_equal(symlink("../elsewhere", "linked/cpu.max"), 0);
    assert_true(quota_of("/linked").cpus == 0);
}

static char *name_of_the_agents_copy(void)
{
    CLEANUP(courier_plan_deinit) struct courier_plan plan;
    struct error error = {0};
    assert_true(courier_plan_init(&plan, getpid(), "agent", "token", &error));
    return string_copy(plan.copy_name);
}

/* Under another name, the JVM would load the agent a second time. */
static void test_the_agents_copy_keeps_its_name_when_libdl_comes(UNUSED void **state)
{
    AUTO_CLOSE int fd = open("agent", O_WRONLY | O_CREAT, S_IRUSR);
    assert_true(file_write_all(fd, "libdl.so.2", sizeof("libdl.so.2")));
    AUTO_FREE char *before = name_of_the_agents_copy();
    assert_non_null(dlopen("libdl.so.2", RTLD_NOW));
    AUTO_FREE char *after = name_of_the_agents_copy();
    assert_string_equal(before, after);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_ids_in_cgroups),
        cmocka_unit_test(test_the_mount_that_shows_a_path),
        cmocka_unit_test(test_the_tightest_quota_of_version_2),
        cmocka_unit_test(test_a_quota_of_version_1),
        cmocka_unit_test(test_a_link_in_place_of_a_groups_file_is_not_followed),
        cmocka_unit_test(test_the_agents_copy_keeps_its_name_when_libdl_comes),
    };
    return cmocka_run_group_tests(tests, fixture_folder_create, fixture_folder_remove);
}
