/* What checkpoints cost in simulation. */
#include "checkpoint/rig.h"

#include <math.h>

static double report(const char *field)
{
    return json_number_at("report.json", field);
}

static double time_of(const char *options, int ranks, const char *steps, const char *field)
{
    script(text(SIMULATED " --report report.json %s", options), ranks, steps);
    return report(field);
}

static void fixed_times_replace_all_traffic(void **state)
{
    (void)state;
    configure(SYNC PERSISTENT CHECKSUMS);
    assert_near(time_of("--checkpoint-time 10 --restart-time 3", 4,
                        "save:1:1:500000 save:2 cleanup barrier load", "time.checkpoint"),
                20, 1e-3);
    assert_near(report("time.restart"), 3, 1e-3);
}

static void a_crash_interrupts_a_fixed_time(void **state)
{
    (void)state;
    configure(SYNC);
    const double makespan = time_of("--checkpoint-time 100 --restart-time 10 --restarts 2 "
                                    "--fault 'crash host=node-1 during=checkpoint version=2 progress=0.25' "
                                    "--fault 'kill rank=0 during=restart progress=0.5'",
                                    2, "loop:2", "makespan");
    assert_near(makespan, 100 + 25 + 5 + 10 + 100, 0.01);
}

#define DISKS                                                                                   \
    "--checkpoint-size 1GB --param storage.local_write=1GBps --param storage.local_read=2GBps " \
    "--param storage.shared_write=250MBps --param checkpoint.crc_rate=1PBps --param "           \
    "checkpoint.coding_rate=1PBps"

static void each_level_takes_its_time(void **state)
{
    (void)state;
    configure(SYNC NO_REDUNDANCY);
    assert_near(time_of(DISKS, 2, "save:1 load", "time.checkpoint"), 1, 0.01);
    assert_near(report("time.restart"), 0.5 + 0.5, 0.05);
    assert_near(time_of(DISKS " --nodes 1", 2, "save:1", "time.checkpoint"), 2, 0.01);

    /* The copy is read, crosses a link of 12.5 GB/s and is written. */
    configure(SYNC "redundancy = partner\n");
    assert_near(time_of(DISKS, 2, "size:100000 save:1", "time.checkpoint"), 1 + 0.5 + 0.08 + 1, 0.03);

    configure(SYNC NO_REDUNDANCY PERSISTENT);
    assert_near(time_of(DISKS, 2, "save:1", "time.checkpoint"), 1 + 0.5 + 8, 0.1);
}

static void a_priced_size_hides_the_real_one(void **state)
{
    (void)state;
    configure(SYNC PERSISTENT);
    const double small = time_of(DISKS, 8, "size:1000 save:1", "time.checkpoint");
    assert_near(time_of(DISKS, 8, "size:300000 save:1", "time.checkpoint"), small, 0.01 * small);
}

static void an_async_flush_overlaps_the_work(void **state)
{
    (void)state;
    configure(ASYNC NO_REDUNDANCY PERSISTENT CHECKSUMS);
    assert_near(time_of(DISKS, 2, "save:1 sleep:20000", "makespan"), 1 + 20, 0.05);
    configure(ASYNC NO_REDUNDANCY PERSISTENT);
    assert_near(time_of(DISKS, 2, "save:1 sleep:2000", "time.checkpoint"), 1 + 8.5 - 2, 0.1);
}

static void a_commit_takes_messages_in_proportion_to_the_ranks(void **state)
{
    (void)state;
    configure(SYNC NO_REDUNDANCY PERSISTENT);
    const double one = time_of("", 64, "save:1", "messages");
    assert_int_equal(time_of("", 64, "save:1 save:2", "messages") - one, 6 * 63);
}

static void checkpoints_asked_too_soon_are_skipped(void **state)
{
    configure(SYNC);
    const char *options = text("%s --report report.json --checkpoint-every 1h", realm(state));
    assert_contains(script(options, 2, "save:1 files save:2 load").out, "saved 2 mark 2\nnothing");
    if (!is_simulated(state))
        return;
    assert_status(run("doppel run " SIMULATED " -n 4 --report report.json --checkpoint-every 1 " SURVIVOR
                      " 35 1 0.1 1"),
                  0);
    assert_int_equal(report("checkpoints"), 3);
}

static void a_thousand_restarts_are_not_described(void **state)
{
    (void)state;
    configure(SYNC NO_REDUNDANCY PERSISTENT);
    const struct result result =
        run("doppel run " SIMULATED " -n 2 --nodes 2 --mtbf 20 --restarts 1000 --report report.json " SURVIVOR
            " 100 1 5 1");
    assert_true(report("restarts") > 30);
    assert_in_range(count_of(result.err, "restoring version"), 1, 10);
}

/* Each takes about a second, and would take minutes if its cost grew with the square of the count. */
static void large_counts_stay_cheap(void **state)
{
    (void)state;
    const char *limit = IS_SANITIZED ? "" : "ulimit -t 20;";
    configure(SYNC "scratch_versions = 1\n");
    assert_status(run("%s doppel run " SIMULATED " -n 2 --nodes 2 " SURVIVOR " 8000 1 1 1", limit), 0);
    assert_status(
        run("%s doppel run " SIMULATED " -n 1 $PROGRAMS/veloc_calls app.cfg regions_one_by_one", limit), 0);
}

struct model {
    double mtbf, checkpoint, restart, downtime, interval;
    int segments;
    double deviation; /* of one run's makespan */
};

/* The mean under Poisson failures, less the restart that the first segment has nothing to make. */
static double exact_makespan(const struct model *model)
{
    const double segment =
        (model->mtbf + model->downtime) * expm1((model->interval + model->checkpoint) / model->mtbf);
    return segment * ((model->segments - 1) * exp(model->restart / model->mtbf) + 1);
}

static void mean_makespans_match_the_closed_form(void **state)
{
    (void)state;
    static const struct model models[] = {
        {30796.875, 60, 60, 120, 1800, 48, 2172}, {30796.875, 600, 600, 300, 5400, 16, 8433},
        {30796.875, 1, 5, 60, 240, 360, 334},     {86400, 300, 600, 0, 7200, 250, 23730},
        {3600, 120, 240, 60, 900, 40, 3498},      {900, 300, 600, 0, 540, 50, 17421},
    };
    enum { NODES = 2 };
    const int runs = soak(8, 200);
    configure(SYNC NO_REDUNDANCY PERSISTENT "scratch_versions = 1\nmax_versions = 1\n");
    for (const struct model *model = models; model < models + sizeof models / sizeof *models; model++) {
        double total = 0;
        for (int seed = 1; seed <= runs; seed++) {
            assert_status(
                run("doppel run " SIMULATED " -n %d --nodes %d --seed %d --mtbf %f --checkpoint-time %f "
                    "--restart-time %f --downtime %f --restarts 100000 --report report.json " SURVIVOR
                    " %d 1 %f 1",
                    NODES, NODES, seed, model->mtbf * NODES, model->checkpoint, model->restart,
                    model->downtime, model->segments, model->interval),
                0);
            total += report("makespan");
        }
        const double error = model->deviation / sqrt(runs), exact = exact_makespan(model);
        print_message("mean %.1f, exact %.1f: %+.2f standard errors\n", total / runs, exact,
                      (total / runs - exact) / error);
        assert_near(total / runs, exact, 4 * error);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(fixed_times_replace_all_traffic),
        TEST(a_crash_interrupts_a_fixed_time),
        TEST(each_level_takes_its_time),
        TEST(a_priced_size_hides_the_real_one),
        TEST(an_async_flush_overlaps_the_work),
        TEST(a_commit_takes_messages_in_proportion_to_the_ranks),
        TEST_IN_BOTH_REALMS(checkpoints_asked_too_soon_are_skipped),
        TEST(a_thousand_restarts_are_not_described),
        TEST(large_counts_stay_cheap),
        TEST(mean_makespans_match_the_closed_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
