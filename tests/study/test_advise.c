/* doppel advise, against closed forms that the tests work out for themselves. */
#include "support/harness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ADVISE                                             \
    "doppel advise --platform \"$PLATFORMS/fat-tree.xml\"" \
    " --nodes 8 "

/* Work so short that no checkpoint pays, which measures the costs and sweeps nothing. */
#define MEASURE ADVISE "--mtbf 100y --work 1min "

static double number_after(const char *output, const char *words)
{
    assert_contains(output, words);
    return strtod(strstr(output, words) + strlen(words), NULL);
}

/* Holds each row of a table that has iterations to the closed form. Returns the number of rows. */
static int check_rows(const char *output, double work, double mtbf, double cost, double restart,
                      double downtime)
{
    int rows = 0;
    assert_contains(output, "Daly's (s)\n");
    for (const char *line = strchr(strstr(output, "Daly's (s)"), '\n'); line[1] != '\n'; rows++) {
        char *rest;
        const double interval = strtod(line, &rest);
        assert_true(strtod(rest, &rest) >= 1);
        const double mean = strtod(rest, &rest), margin = number_after(rest, "+-");
        const double exact =
            work / interval * (mtbf + downtime) * exp(restart / mtbf) * expm1((interval + cost) / mtbf);
        assert_near(mean, exact, 2 * margin + 0.03 * (exact - work));
        assert_true(margin < 0.2 * (exact - work));
        line = strchr(rest, '\n');
    }
    return rows;
}

static void the_sweep_agrees_with_the_closed_form(void **state)
{
    (void)state;
    const struct result advice = run(ADVISE "--mtbf 8h --work 30d --step 300 --checkpoint-time 120 "
                                            "--restart-time 240 --downtime 60");
    assert_status(advice, 0);
    assert_contains(advice.out, "Checkpoint every 900 s (15 min), or 3 iterations.");
    assert_contains(advice.out, "Daly's formula gives 851 s");
    assert_contains(advice.out, "Left out:");
    assert_int_equal(check_rows(advice.out, 30 * 86400, 3600, 120, 240, 60), 6);
}

static void rare_failures_are_boosted_and_scaled_back(void **state)
{
    (void)state;
    const struct result advice =
        run(ADVISE "--mtbf 800d --work 10y --step 1h --checkpoint-time 0.1 --downtime 1h");
    assert_status(advice, 0);
    assert_contains(advice.out, "Checkpoint every 3600 s (60 min), or 1 iteration.");
    assert_contains(advice.out, "75 times as often");
    assert_int_equal(check_rows(advice.out, 3650 * 86400.0, 100 * 86400, 0.1, 0.1, 3600), 3);
}

static void costs_come_from_the_storage_and_the_settings(void **state)
{
    (void)state;
    write_file("sync.cfg", "mode = sync\nscratch = s\npersistent = p\nredundancy = none\n");
    write_file("async.cfg", "mode = async\nscratch = s\npersistent = p\npersistent_interval = 1h\n");
    const char *options =
        "--checkpoint-size 10GB --disk-bandwidth local=10GBps --disk-bandwidth shared=1GBps";

    /* Eight ranks share 1 GB/s for 80 s. Writing, reading back and two CRCs take 3 s more. */
    const struct result sync = run(MEASURE "%s --config sync.cfg", options);
    assert_status(sync, 0);
    assert_contains(sync.out, "Take no checkpoint");
    assert_lacks(sync.out, "flush goes on");
    assert_near(number_after(sync.out, "blocks it for"), 83, 1);
    assert_true(number_after(sync.out, "restarts from persistent in") > 10);

    const struct result async = run(MEASURE "%s --config async.cfg", options);
    assert_true(number_after(async.out, "blocks it for") < 10);
    assert_near(number_after(async.out, "flush goes on for"), 81.5, 1);
    assert_contains(async.out, "restarts from xor");
    assert_status(run("test ! -e s && test ! -e p"), 0);
}

static void levels_keep_their_own_intervals(void **state)
{
    (void)state;
    write_file("both.cfg", "mode = sync\nscratch = s\npersistent = p\npersistent_interval = 2h\n");
    write_file("one.cfg",
               "mode = sync\nscratch = s\npersistent = p\npersistent_interval = 2h\nredundancy = none\n");
    const char *options = "--mtbf 2d --work 10d --checkpoint-size 10GB --disk-bandwidth local=10GBps "
                          "--disk-bandwidth shared=1GBps";

    /* A flush takes 80 s, but few checkpoints pay for one. */
    const struct result both = run(ADVISE "%s --config both.cfg", options);
    assert_status(both, 0);
    const double cost = number_after(both.out, "A checkpoint blocks it for");
    assert_true(cost < 10);
    assert_near(number_after(both.out, "(persistent_interval) blocks it for"), 81, 2);
    assert_near(number_after(both.out, "formula gives") / sqrt(2 * cost * 6 * 3600), 1, 0.05);

    assert_near(number_after(run(ADVISE "%s --config one.cfg", options).out, "Checkpoint every"), 7200, 1);
}

static void a_small_run_gives_the_size_and_the_step(void **state)
{
    write_file("veloc.cfg", "mode = sync\nscratch = scratch\n");
    assert_status(run("doppel run -n 2 %s --report r.json \"$SHIPPED/survivor\" veloc.cfg 10 5 0.02 1000",
                      realm(state)),
                  0);
    const struct result advice = run(MEASURE "--from r.json");
    assert_status(advice, 0);
    assert_contains(advice.out, "8 ranks on 8 nodes, 1.024 MB a rank");
    const double work =
        json_number_at("r.json", "time.compute") + json_number_at("r.json", "time.communication");
    assert_near(number_after(advice.out, "a rank,"), 1e3 * work / 10, 1);
    assert_contains(run(MEASURE "--from r.json --checkpoint-size 1GB --step 2").out,
                    "1 GB a rank, 2 s an iteration");

    /* A run that took over at version 10 did only the steps after it. */
    assert_status(run("rm -rf scratch; doppel run -n 2 \"$SHIPPED/survivor\" veloc.cfg 10 5 0 1 && "
                      "doppel run -n 2 %s %s --report r.json \"$SHIPPED/survivor\" veloc.cfg 15 5 0.02 1",
                      realm(state), is_simulated(state) ? "--resume" : ""),
                  0);
    assert_near(
        number_after(run(MEASURE "--from r.json").out, "a rank,"),
        1e3 * (json_number_at("r.json", "time.compute") + json_number_at("r.json", "time.communication")) / 5,
        1);
}

static void a_step_needs_the_computation(void **state)
{
    (void)state;
    write_file("veloc.cfg", "mode = sync\nscratch = scratch\n");
    const char *small = "--report r.json \"$SHIPPED/survivor\" veloc.cfg 10 5 0 1";
    assert_refused(run("doppel run -n 2 " SIMULATED " %s >log 2>&1; " MEASURE "--from r.json", small),
                   "left out the program's computation");
    assert_status(
        run("doppel run -n 2 " SIMULATED " --compute measured %s && " MEASURE "--from r.json", small), 0);
}

static void a_hopeless_job_is_told_so(void **state)
{
    (void)state;
    const struct result advice = run(ADVISE "--mtbf 8s --work 1d --checkpoint-size 100GB");
    assert_status(advice, 1);
    assert_contains(advice.out, "No interval helps");
}

static void bad_input_is_refused(void **state)
{
    (void)state;
    write_file("empty.json", "{}");
    write_file("frail.cfg", "mode = sync\nscratch = s\nredundancy = none\n");
    assert_status(run("doppel run -n 2 " SIMULATED " --report none.json \"$SHIPPED/halo\" 1 8"), 0);
    assert_refused(run("doppel advise"), "needs --platform");
    assert_refused(run(ADVISE "--work 1d --checkpoint-size 1GB"), "needs --mtbf");
    assert_refused(run(MEASURE), "needs --checkpoint-size");
    assert_refused(run(MEASURE "--work 0"), "--work: it must be above zero");
    assert_refused(run(MEASURE "--stpe 1"), "did you mean 'step'");
    assert_refused(run(MEASURE "./app"), "runs no program");
    assert_refused(run(MEASURE "--from empty.json"), "not the report");
    assert_refused(run(MEASURE "--from none.json"), "took no checkpoint");
    assert_refused(run(MEASURE "--checkpoint-size 1GB --step 1h"), "longer than all the work");
    assert_refused(run(MEASURE "--checkpoint-size 1GB -n 2"), "without a rank");
    assert_refused(run(MEASURE "--checkpoint-size 1GB --nodes 65"), "64");
    assert_refused(run(MEASURE "--checkpoint-size 1GB --platform missing.xml"), "missing.xml");
    assert_refused(run(MEASURE "--checkpoint-size 1GB --config frail.cfg"), "no checkpoint outlives a host");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_sweep_agrees_with_the_closed_form),
        TEST(rare_failures_are_boosted_and_scaled_back),
        TEST(a_step_needs_the_computation),
        TEST(costs_come_from_the_storage_and_the_settings),
        TEST(levels_keep_their_own_intervals),
        TEST_IN_BOTH_REALMS(a_small_run_gives_the_size_and_the_step),
        TEST(a_hopeless_job_is_told_so),
        TEST(bad_input_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
