/* The costs by message size that a platform may hold, and `doppel calibrate`, which measures them. */
#include "base/text/units.h"
#include "support/platforms.h"

#include <signal.h>

#define PROBE "\"$SHIPPED/probe\" messages 1e6 "

static const char *costs(const char *path)
{
    return text(
        "<prop id='doppel.cost.%s_overhead' value='0:1ms 1000:3ms'/>"
        "<prop id='doppel.cost.%s_transit' value='0:500us'/><prop id='doppel.cost.copy' value='0:0 1:1us'/>",
        path, path);
}

static void frames_pay_their_overheads_and_transit(void **state)
{
    (void)state;
    for (int nodes = 1; nodes <= 2; nodes++) {
        write_cluster(2, costs(nodes == 1 ? "shm" : "net"));
        const struct result result = run(
            ON_PLATFORM "-n 2 --nodes %d --link-latency 0 --link-bandwidth 1TBps " PROBE "500 2000", nodes);
        assert_near(figure(result, "bounce 500"), 0.5e-3 + 2e-3, 5e-5);
        assert_near(figure(result, "bounce 2000"), 0.5e-3 + 5e-3, 1e-4);
        assert_near(figure(result, "swap 500"), 2 * 2e-3, 5e-5);
        assert_near(figure(result, "copy 2000"), 2e-3, 1e-6);
    }
}

static void a_start_and_the_models_parameters_come_from_properties(void **state)
{
    (void)state;
    write_cluster(
        1, "<prop id='doppel.cost.start' value='2s'/><prop id='doppel.sim.memory_latency' value='1s'/>");
    assert_contains(run(ON_PLATFORM "-n 2 \"$SHIPPED/probe\" nothing").err, "completed in 2 s");
    assert_near(figure(run(ON_PLATFORM "-n 2 " PROBE "8"), "bounce 8"), 1, 0.02);
    assert_near(figure(run(ON_PLATFORM "-n 2 --param sim.memory_latency=3s " PROBE "8"), "bounce 8"), 3,
                0.06);
    write_cluster(1, "<prop id='doppel.cost.copy' value='8:1us 4:2us'/>");
    assert_refused(run(ON_PLATFORM PROBE),
                   "p.xml: property doppel.cost.copy of host 'n0': the sizes must rise");
}

static void a_frame_with_a_shorter_transit_overtakes_none(void **state)
{
    (void)state;
    write_cluster(2, "<prop id='doppel.cost.shm_transit' value='0:5ms 8KiB:0'/>"
                     "<prop id='doppel.cost.net_transit' value='0:5ms 8KiB:0'/>");
    for (int nodes = 1; nodes <= 2; nodes++) {
        const struct result result = run(ON_PLATFORM "-n 2 --nodes %d \"$PROGRAMS/mpi_ordered\" 3", nodes);
        assert_status(result, 0);
        assert_int_equal(count_of(result.out, "in order\n"), 2);
    }
}

static void a_program_that_never_waits_still_pays(void **state)
{
    (void)state;
    write_cluster(1, "<prop id='doppel.cost.start' value='2s'/>");
    write_file("empty.c", "int main(void) { return 0; }\n");
    assert_contains(run("doppelcc empty.c -o empty && " ON_PLATFORM "./empty").err, "completed in 2 s");
}

/* What the table that `doppel calibrate` printed says of the model, in seconds. */
static double predicted_swap(const char *size)
{
    const char *cell = run("awk '/^TCP, swap +%s / { printf \"%%s\", $7 $8 }' table", size).out;
    double seconds;
    assert_true(dp_parse_time(cell, &seconds, &(struct dp_error){0}));
    return seconds;
}

/* The file holds the model that was fitted, whatever was measured: on a busy machine that may be anything.
 * How well it predicts is for tests/bench/accuracy.sh. */
static void calibration_writes_a_platform_that_runs(void **state)
{
    (void)state;
    assert_refused(run("doppel calibrate"), "-o FILE");
    assert_refused(run("doppel calibrate -o p.xml --scratch absent"), "absent");
    const struct result result =
        run("mkdir tmp; TMPDIR=$PWD/tmp doppel calibrate -o p.xml --nodes 2 --runs 1");
    assert_status(result, 0);
    assert_contains(result.out, "The error left is");
    assert_string_equal(run("ls -A tmp").out, "");
    assert_contains(run("doppel platform p.xml").out, "2 hosts");
    write_file("table", result.out);
    const struct result rerun = run(ON_PLATFORM "-n 2 --nodes 2 " PROBE "256 1048576");
    assert_near(figure(rerun, "swap 256") / predicted_swap("256 B"), 1, 0.05);
    assert_near(figure(rerun, "swap 1048576") / predicted_swap("1 MiB"), 1, 0.05);
}

/* The probe's first report shows that calibration is under way. */
static void an_interrupted_calibration_leaves_nothing(void **state)
{
    (void)state;
    const struct result result = run("mkdir tmp; TMPDIR=$PWD/tmp doppel calibrate -o p.xml --runs 99 & "
                                     "until [ -e tmp/*/report.json ]; do sleep 0.01; done; kill $!; wait $!");
    assert_status(result, 128 + SIGTERM);
    assert_string_equal(run("find . -path './tmp/*' -o -name 'p.xml*'").out, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(frames_pay_their_overheads_and_transit),
        TEST(a_start_and_the_models_parameters_come_from_properties),
        TEST(a_frame_with_a_shorter_transit_overtakes_none),
        TEST(a_program_that_never_waits_still_pays),
        TEST(calibration_writes_a_platform_that_runs),
        TEST(an_interrupted_calibration_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
