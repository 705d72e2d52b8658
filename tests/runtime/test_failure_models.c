/* Weibull gaps, racks that fail together, and failure logs. */
#include "support/harness.h"

#include <math.h>

#define LINGER "--report r.json \"$PROGRAMS/misbehave\" linger"

static double fault_time(int index)
{
    return json_number_at("r.json", text("faults.%d.time", index));
}

static void weibull_gaps_keep_their_mean_and_take_their_shape(void **state)
{
    (void)state;
    enum { GAPS = 400 };
    static const double shapes[] = {0.5, 1, 3};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        assert_status(run("doppel run -n 2 " SIMULATED
                          " --mtbf 2 --weibull-shape %g --restarts %d --downtime 7 " LINGER,
                          shapes[i], GAPS),
                      112);
        const double first = tgamma(1 + 1 / shapes[i]),
                     deviation = sqrt(tgamma(1 + 2 / shapes[i]) / first / first - 1);
        assert_near((fault_time(GAPS) - fault_time(0)) / GAPS - 7, 1, 4 * deviation / sqrt(GAPS));
        int short_gaps = 0;
        for (int gap = 0; gap < GAPS; gap++)
            short_gaps += fault_time(gap + 1) - fault_time(gap) - 7 < 0.3;
        assert_near((double)short_gaps / GAPS, -expm1(-pow(0.3 * first, shapes[i])), 0.08);
    }
}

static void a_rack_fails_as_one(void **state)
{
    const struct result result = run(
        "doppel run -n 4 --nodes 4 %s --rack-size 2 --rack-mtbf 100ms --weibull-shape 2 --restarts 7 " LINGER,
        realm(state));
    assert_status(result, 112);
    assert_near(json_number_at("r.json", "failures"), 8, 0);
    const int low = count_of(result.err, "node-0, node-1 crashed"),
              high = count_of(result.err, "node-2, node-3 crashed");
    assert_true(low > 0 && high > 0 && low + high == 8);
}

static void a_log_is_replayed(void **state)
{
    write_file("log.csv", "time,host\n0.6,node-0\n300ms,\"node-[1,2]\"\n0.6,0\n1h,node-1\n");
    const struct result result =
        run("doppel run -n 3 --nodes 3 %s --failure-log log.csv --restarts 1 " LINGER, realm(state));
    assert_status(result, 112);
    assert_contains(result.err, "node-1, node-2 crashed");
    assert_contains(result.err, ": node-0 crashed");
    assert_near(json_number_at("r.json", "failures"), 2, 0);
    assert_true(fault_time(0) >= 0.3 && fault_time(2) >= 0.6);
    assert_refused(
        run("echo 0.1,elsewhere >>log.csv; doppel run -n 3 --nodes 3 %s --failure-log log.csv " LINGER,
            realm(state)),
        "log.csv:6: there is no host 'elsewhere'");
}

static struct result replay(const char *log)
{
    write_file("log.csv", log);
    return run("doppel run -n 2 " SIMULATED " --failure-log log.csv --restarts 1 --timeout 1d " LINGER);
}

static void logs_are_read_as_people_save_them(void **state)
{
    (void)state;
    static const char *const logs[] = {
        "time,host\n90,node-1\n5400,node-0\n",
        "\357\273\277March\r\n\r\nWhy;Node ID;Time (min)\r\n\"a; \"\"b\"\"\";node-1;1,5\r\n;;\r\nc;node-0;90",
        "HOST\ttimestamp\nnode-0\t2024-03-01T02:30:00+01:00\n# mended\nnode-1\t2024-03-01 00:01:30\n",
        "Date,Time,Node\n2024-03-01,00:01:30,node-1\n2024-03-01,01:30,node-0\n",
        "time (ms),host\n1709251290000,node-1\n1709256600000,node-0\n",
        "time, host\n1709251290, 1\n1709256600, 0\n100000000000,node-9\n",
        "time,host\n4 Mar 2024 00:01:30,node-1\n\"March 4, 2024 1:30 AM\",node-0\n",
        "time;host\n04.03.2024 00:01:30;node-1\n4.3.2024 01:30 UTC;node-0\n",
        "time,host\nMon Mar  4 00:01:30 2024,node-1\n04-Mar-2024 02:30 +0100,node-0\n",
        "time,host\n04/03/2024 00:01:30,node-1\n4 Mar 2024 01:30,node-0\n24/03/2024,node-0\n",
        "time,host\n03/04/2024 12:01:30 AM,node-1\n4 Mar 2024 01:30,node-0\n3/24/2024,node-0\n",
        "ticket,time,host\n#12,90,node-1\n# 13,91,node-0\n#14,5400,node-0\n",
        "time to repair,node type,time,node\n7,2,90,node-1\n8,3,5400,node-0\n",
        "time,host,why\n90,node-1,\"a fan,\nthen 2 more\"\n5400,node-0,a 5\" disk in a caf\351",
    };
    for (size_t i = 0; i < sizeof logs / sizeof *logs; i++) {
        assert_status(replay(logs[i]), 112);
        assert_near(fault_time(0), 90, 0);
        assert_string_equal(json_text_at("r.json", "faults.0.host"), "node-1");
        assert_near(fault_time(1), 5400, 0);
    }
}

static void a_doubtful_log_is_refused(void **state)
{
    (void)state;
    assert_refused(replay("90,node-1\n"), "start it with the line time,host");
    assert_refused(replay("time,host\n01/02/2024,node-1\n"), "log.csv:2: the date is ambiguous");
    assert_refused(replay("time,host\n13/02/2024,node-1\n02/14/2024,node-1\n"), "its day first");
    assert_refused(replay("time,host\n24.03.24,node-1\n"), "with its full year");
    assert_refused(replay("time,host\n20240304,node-1\n20240305,node-1\n"), "a spreadsheet's dates");
    assert_refused(replay("time up,time down,host\n9,5,node-1\n"), "one of several columns");
    assert_refused(replay("time,host,why\n5,node-0,\"fan\nsoon,node-1,\n"),
                   "log.csv:2: a quote is not closed");
    assert_refused(replay("time,host,why\n5,node-0,\"fan\n6,node-1,5\"\n7,node-0,\n"), "log.csv:2: a quote");
    assert_refused(replay("time,host,\"why\n5,node-0,fan\n"), "log.csv:1: a quote");
    assert_refused(replay("time,host\n2024-02-30,node-1\n"), "log.csv:2");
    assert_refused(replay("time;host\n1,234;node-1\n"), "ambiguous");
    assert_refused(replay("time,host\n5,node-1\n\n2024-03-01,node-1\n"), "log.csv:4: dates and times");
    assert_refused(replay("time,host\n#VALUE!,node-1\n5,node-0\n"), "log.csv:2: '#VALUE!'");
    assert_refused(replay("time,host\n45352.25,node-1\n45353.5,node-0\n"), "a spreadsheet's dates");
    assert_refused(replay("time,host\n1709251290000,node-1\n"), "as in time (ms)");
    assert_refused(replay("time,host\n3,1,node-0\n"), "log.csv:2: the row has 3 cells, and the heading 2");
    assert_refused(replay("time,host\n5\n"), "lacks its time or its host");
    assert_refused(replay("time,host\n5,n1\n"), "there is no host 'n1'");
    assert_refused(run("doppel run --rack-mtbf 1d " LINGER), "--rack-size");
    assert_refused(run("doppel run --weibull-shape 0.7 " LINGER), "needs --mtbf");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(weibull_gaps_keep_their_mean_and_take_their_shape),
        TEST_IN_BOTH_REALMS(a_rack_fails_as_one),
        TEST_IN_BOTH_REALMS(a_log_is_replayed),
        TEST(logs_are_read_as_people_save_them),
        TEST(a_doubtful_log_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
