/* Control groups' limits, read from made-up trees of /proc and /sys. */
#include "base/os/cgroup.h"
#include "support/harness.h"

#include <math.h>

static void put(const char *directory, const char *name, const char *contents)
{
    assert_status(run("mkdir -p %s", directory), 0);
    write_file(text("%s/%s", directory, name), contents);
}

static void version_2_takes_the_least_of_the_ancestors(void **state)
{
    (void)state;
    put("proc/self", "cgroup", "0::/slice/job\n");
    put("sys/fs/cgroup/slice/job", "cpu.max", "max 100000\n");
    assert_true(isinf(dp_cgroup_processors(".")));
    put("sys/fs/cgroup/slice", "cpu.max", "150000 100000\n");
    put("sys/fs/cgroup", "cpu.max", "400000 100000\n");
    assert_near(dp_cgroup_processors("."), 1.5, 0);

    put("sys/fs/cgroup/slice/job", "memory.max", "max\n");
    assert_true(isinf(dp_cgroup_memory_left(".")));
    put("sys/fs/cgroup/slice", "memory.max", "5000\n");
    put("sys/fs/cgroup/slice", "memory.stat", "anon 1000\nfile 3000\n");
    assert_near(dp_cgroup_memory_left("."), 4000, 0);
}

static void version_1_is_read_in_a_container_that_sees_only_its_own_group(void **state)
{
    (void)state;
    put("proc/self", "cgroup", "5:cpuset:/other\n4:memory:/docker/1\n3:cpu,cpuacct:/docker/1\n0::/\n");
    put("sys/fs/cgroup/cpu/other", "cpu.cfs_quota_us", "1000\n");
    put("sys/fs/cgroup/cpu/other", "cpu.cfs_period_us", "50000\n");
    put("sys/fs/cgroup/cpu", "cpu.cfs_period_us", "50000\n");
    put("sys/fs/cgroup/cpu", "cpu.cfs_quota_us", "-1\n");
    assert_true(isinf(dp_cgroup_processors(".")));
    put("sys/fs/cgroup/cpu", "cpu.cfs_quota_us", "150000\n");
    assert_near(dp_cgroup_processors("."), 3, 0);

    put("sys/fs/cgroup/memory", "memory.limit_in_bytes", "5000\n");
    put("sys/fs/cgroup/memory", "memory.stat", "rss 1\ntotal_rss 2000\n");
    assert_near(dp_cgroup_memory_left("."), 3000, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(version_2_takes_the_least_of_the_ancestors),
                                       TEST(version_1_is_read_in_a_container_that_sees_only_its_own_group)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
