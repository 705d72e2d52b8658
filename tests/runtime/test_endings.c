/* How a job ends, and what `doppel run` then says and returns. */
#include "support/harness.h"

#include <signal.h>

static struct result misbehave(void **state, const char *options, const char *how)
{
    return run("doppel run -n 4 %s --report r.json %s \"$PROGRAMS/misbehave\" %s", realm(state), options,
               how);
}

static void assert_ended(struct result result, int status, const char *outcome, const char *said)
{
    assert_status(result, status);
    assert_contains(result.err, said);
    assert_string_equal(json_text_at("r.json", "outcome"), outcome);
    assert_int_equal(json_number_at("r.json", "exit_status"), status);
}

static void halo_gives_its_digests(void **state)
{
    const char *cases[][3] = {{"4", "20 1024", "digest 68d9e3ee8f008604\n"},
                              {"6", "20 1024", "digest 9a2bec62686f7c06\n"},
                              {"4", "10 1048576", "digest 83b2069bb482b304\n"}};
    for (int i = 0; i < 3; i++) {
        const struct result result = run("doppel run -n %s %s --report r.json \"$SHIPPED/halo\" %s",
                                         cases[i][0], realm(state), cases[i][1]);
        assert_ended(result, 0, "completed", "");
        assert_contains(result.out, cases[i][2]);
    }
    assert_string_equal(json_text_at("r.json", "realm"), is_simulated(state) ? "sg" : "rl");
    assert_true(json_number_at("r.json", "messages") >= 4 * 4 * 10);
    assert_true(json_number_at("r.json", "bytes") >= 4 * 4 * 10 * 1048576.0);
}

static void own_failures_end_the_job_and_are_not_restarted(void **state)
{
    assert_ended(misbehave(state, "--restarts 3", "exit"), 7, "failed", "exited with status 7");
    assert_int_equal(json_number_at("r.json", "restarts"), 0);
    assert_ended(misbehave(state, "--restarts 3", "abort 2"), 42, "failed", "rank 2 on ");
    assert_ended(misbehave(state, "--restarts 3", "signal"), 128 + SIGABRT, "failed", "rank 1 on ");
}

static void an_abort_code_never_wraps_to_success(void **state)
{
    assert_ended(misbehave(state, "", "abort-256"), 1, "failed", "rank 1 on ");
}

static void leaving_peers_waiting_is_a_failure(void **state)
{
    assert_ended(misbehave(state, "", "no-finalize"), 1, "failed", "without finalising");
    write_file("input", "x\n");
    assert_ended(misbehave(state, "", "no-init <input"), 1, "failed", "without initialising");
}

static void after_finalize_all_finish_and_the_lowest_failure_counts(void **state)
{
    const struct result result = misbehave(state, "", "late");
    assert_ended(result, 11, "failed", "rank 1 on ");
    assert_string_equal(result.out, "last words\n");
}

static void a_timeout_is_on_the_realms_clock(void **state)
{
    const double limit = is_simulated(state) ? 7200 : 0.2;
    assert_ended(misbehave(state, text("--timeout %g", limit), "linger"), 110, "timeout", "--timeout");
    assert_true(json_number_at("r.json", "makespan") >= limit);
}

static void a_failure_with_no_restart_left_is_112(void **state)
{
    assert_ended(misbehave(state, "--fault 'kill rank=2 at=50ms'", "linger"), 112, "failed",
                 "no restart left");
    assert_int_equal(json_number_at("r.json", "faults.0.rank"), 2);
    assert_ended(misbehave(state, "--mtbf 100ms --restarts 3", "linger"), 112, "failed", "crashed");
    assert_int_equal(json_number_at("r.json", "restarts"), 3);
    assert_int_equal(json_number_at("r.json", "failures"), 4);
}

static void a_deadlock_is_found_despite_pending_alarms(void **state)
{
    assert_ended(misbehave(state, "--timeout 1y --fault 'kill rank=0 at=1d' --restarts 1", "stall"), 111,
                 "deadlock", "deadlock");
    assert_true(json_number_at("r.json", "makespan") < 1);
}

static void a_fault_that_never_fires_is_a_warning(void **state)
{
    assert_ended(misbehave(state, "--fault 'kill rank=1 at=1h'", ""), 0, "completed",
                 "warning: the fault 'kill rank=1 at=1h' never fired");
}

static void output_comes_in_whole_lines(void **state)
{
    const struct result result = misbehave(state, "", "chatter");
    assert_status(result, 0);
    for (int rank = 0; rank < 4; rank++)
        assert_int_equal(count_of(result.out, text("<%d:%d>\n", rank, rank)), 50);
    assert_int_equal(count_of(result.out, "unfinished\n"), 4);
    assert_int_equal(count_of(result.out, "\n"), 4 * 51);
}

static void ranks_spread_evenly_over_nodes(void **state)
{
    const struct result result = misbehave(state, "--nodes 3 -x GREETING='a=b c'", "where | sort");
    assert_string_equal(result.out, "0@node-0 a=b c\n1@node-0 a=b c\n2@node-1 a=b c\n3@node-2 a=b c\n");
    assert_true(json_number_at("r.json", "paths.shm") > 0);
    assert_true(json_number_at("r.json", is_simulated(state) ? "paths.network" : "paths.tcp") > 0);
}

static void a_setting_for_the_other_realm_is_a_warning(void **state)
{
    const bool simulated = is_simulated(state);
    const struct result result = misbehave(state, "--cfg network/model:CM02 --param live.speed=1e9", "");
    assert_ended(result, 0, "completed", simulated ? "live.speed has no effect" : "--cfg has no effect");
    assert_lacks(result.err, simulated ? "--cfg" : "live.speed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_ON_EVERY_TRANSPORT(halo_gives_its_digests),
        TEST_ON_EVERY_TRANSPORT(own_failures_end_the_job_and_are_not_restarted),
        TEST_IN_BOTH_REALMS(an_abort_code_never_wraps_to_success),
        TEST_IN_BOTH_REALMS(leaving_peers_waiting_is_a_failure),
        TEST_IN_BOTH_REALMS(after_finalize_all_finish_and_the_lowest_failure_counts),
        TEST_IN_BOTH_REALMS(a_timeout_is_on_the_realms_clock),
        TEST_IN_BOTH_REALMS(a_failure_with_no_restart_left_is_112),
        TEST_IN("simulated", SIMULATED, a_deadlock_is_found_despite_pending_alarms),
        TEST_IN_BOTH_REALMS(a_fault_that_never_fires_is_a_warning),
        TEST_IN_BOTH_REALMS(output_comes_in_whole_lines),
        TEST_IN_BOTH_REALMS(ranks_spread_evenly_over_nodes),
        TEST_IN_BOTH_REALMS(a_setting_for_the_other_realm_is_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
