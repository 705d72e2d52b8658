/* Job information, spawning, hosts, resource managers and PVM. */
#include "support/examples.h"

#include <stdio.h>
#include <stdlib.h>

#define NATIVE "\"$PROGRAMS/native_tasks\""
#define PVM_EXAMPLES EXAMPLES "/pvm-examples"

static struct result play(void **state, const char *options, const char *program, const char *part)
{
    const struct result result = run("doppel run %s -n 1 --nodes 3 --timeout 30s %s \"$PROGRAMS/%s\" %s",
                                     realm(state), options, program, part);
    assert_status(result, 0);
    assert_string_equal(result.out, "ok\n");
    return result;
}

static void ranks_know_their_places_and_exchange_keys(void **state)
{
    const struct result result =
        run("doppel run %s --host 'node-[0-1]:3' -n 2 " NATIVE " info : -n 3 " NATIVE " info", realm(state));
    assert_status(result, 0);
    assert_contains(result.out, "1 of 5, app 0.1 of 2, local 1 of 3 (0-2), node-[0-1] 0-2;3-4, parent -1\n");
    assert_contains(result.out, "4 of 5, app 1.2 of 3, local 1 of 2 (3-4), node-[0-1] 0-2;3-4, parent -1\n");
}

static void a_bare_program_is_a_job_of_one(void **state)
{
    (void)state;
    const struct result result = run(NATIVE " info");
    assert_status(result, 0);
    assert_string_equal(result.out, "0 of 1, app 0.0 of 1, local 0 of 1 (0), - 0, parent -1\n");
    assert_string_equal(run("\"$PROGRAMS/pvm_calls\" packing").out, "ok\n");
}

static void native_programs_change_their_job(void **state)
{
    const struct result result = run("doppel run %s -n 1 --nodes 2 " NATIVE " change", realm(state));
    assert_status(result, 0);
    assert_contains(result.out, "3 of 4, app 0.3 of 4, local 1 of 2 (0,3), node-[0-1,3] 2;0,3;1, parent 0\n");
    assert_contains(result.err, "doppel_spawn: node-3: there is no such host");
}

static void a_restart_forgets_added_hosts(void **state)
{
    assert_status(run("doppel run %s -n 1 --nodes 2 --restarts 1 --fault 'kill rank=0 at=0.2s' " NATIVE
                      " restart",
                      realm(state)),
                  0);
}

static void pvm_calls_work(void **state)
{
    const char *parts[] = {"packing", "placing", "exits", "hosts", "halting"};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        play(state, "", "pvm_calls", parts[i]);
    assert_contains(play(state, "", "pvm_calls", "misuse").err, "cannot spawn: there is no program 'absent'");
}

static void a_job_in_a_vm_spawns_and_gives_its_slots_back(void **state)
{
    (void)state;
    const struct result result =
        run("doppel vm start --nodes 3 --report-uri uri --daemonize && cp \"$PROGRAMS/pvm_calls\" . && "
            "for part in placing hosts; do doppel run --vm uri --timeout 30s -n 1 ./pvm_calls $part; done; "
            "doppel vm ps uri | awk '/^node-/ { used += $3; nodes++ } END { print nodes, used }'; doppel vm "
            "stop uri");
    assert_status(result, 0);
    assert_string_equal(result.out, "ok\nok\n3 0\n");
}

static void a_manager_spawns_and_hears_of_exits(void **state)
{
    play(state, "", "pvm_manager", "spawn");
}

static void a_managers_orders_are_validated(void **state)
{
    play(state, "", "pvm_manager", "validation");
}

static void a_manager_adds_and_deletes_hosts(void **state)
{
    play(state, "", "pvm_manager", "hosts");
}

/* Live, nothing could make sure that the task starts before the crash. */
static void a_manager_hears_of_a_crash(void **state)
{
    play(state, "--on-failure continue --fault 'crash host=node-2 at=1s'", "pvm_manager", "crash");
}

static void a_manager_answers_for_lists_and_notices(void **state)
{
    play(state, "", "pvm_manager", "lists");
}

static void a_manager_hands_off(void **state)
{
    play(state, "", "pvm_manager", "handoff");
}

static void the_default_returns_when_a_manager_dies(void **state)
{
    play(state, "", "pvm_manager", "death");
}

/* Live, the crash may come before the manager has listed the hosts, so the widest job must fit without one.
 */
static void the_example_managers_serve_a_stream(void **state)
{
    const char *managers[] = {"fcfs", "backfill"};
    for (size_t i = 0; i < 2; i++) {
        const struct result result =
            run("doppel run %s -n 1 --nodes %d --on-failure continue --fault 'crash host=node-1 at=0.1s' "
                "\"$SHIPPED/manager_%s\" task_stream 6 3 0.03",
                realm(state), is_simulated(state) ? 4 : 5, managers[i]);
        assert_status(result, 0);
        assert_contains(result.out, "6 jobs, ");
    }
}

static double mean_of(const char *column, const char *manager)
{
    return strtod(run("awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == \"%s\") c = i } "
                      "$1 == \"%s\" { sum += $c; n++ } END { print sum / n }' out/results.csv",
                      column, manager)
                      .out,
                  NULL);
}

static void backfilling_wins_the_shipped_study(void **state)
{
    (void)state;
    assert_status(run("doppel whatif \"$SHIPPED/../which-manager.xml\" --out out"), 0);
    assert_true(mean_of("turnaround", "backfill") < 0.9 * mean_of("turnaround", "fcfs"));
    assert_true(mean_of("reruns", "backfill") > 0 && mean_of("reruns", "fcfs") > 0);
}

static void build_examples(void)
{
    require_examples();
    assert_status(run("mkdir bin elsewhere && for name in hello hello_other master1 slave1 spmd; do "
                      "doppelcc -std=gnu99 -w \"$(find " PVM_EXAMPLES
                      " -name $name.c)\" -o bin/$name -lpvm3 || exit; done && mv bin/slave1 elsewhere"),
                  0);
}

static void debians_examples_run_unmodified(void **state)
{
    (void)state;
    build_examples();
    const char *realms[] = {LIVE_SHM, SIMULATED};
    for (size_t i = 0; i < 2; i++) {
        const struct result hello = run("doppel run %s -n 1 --nodes 2 bin/hello", realms[i]);
        assert_status(hello, 0);
        assert_contains(hello.out, "i'm t40001\nfrom t40002: hello, world from ");

        const struct result master =
            run("PVM_PATH=elsewhere doppel run %s -n 1 --nodes 2 bin/master1", realms[i]);
        assert_status(master, 0);
        for (int slave = 0; slave < 6; slave++) {
            const int sum = slave == 0 ? 500 : (2 * slave - 1) * 100;
            assert_contains(master.out,
                            text("I got %d.000000 from %d; (expecting %d.000000)", sum, slave, sum));
        }

        /* It ends with exit(1). */
        const struct result ring = run("doppel run %s -n 4 --nodes 2 bin/spmd", realms[i]);
        assert_status(ring, 1);
        assert_contains(ring.out, "through the   4 tid ring");
        assert_contains(ring.out, "token ring done");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_IN_BOTH_REALMS(ranks_know_their_places_and_exchange_keys),
        TEST(a_bare_program_is_a_job_of_one),
        TEST_IN_BOTH_REALMS(native_programs_change_their_job),
        TEST_IN_BOTH_REALMS(a_restart_forgets_added_hosts),
        TEST_ON_EVERY_TRANSPORT(pvm_calls_work),
        TEST(a_job_in_a_vm_spawns_and_gives_its_slots_back),
        TEST_IN_BOTH_REALMS(a_manager_spawns_and_hears_of_exits),
        TEST_IN_BOTH_REALMS(a_managers_orders_are_validated),
        TEST_IN_BOTH_REALMS(a_manager_adds_and_deletes_hosts),
        TEST_IN("simulated", SIMULATED, a_manager_hears_of_a_crash),
        TEST_IN_BOTH_REALMS(a_manager_answers_for_lists_and_notices),
        TEST_IN_BOTH_REALMS(a_manager_hands_off),
        TEST_IN_BOTH_REALMS(the_default_returns_when_a_manager_dies),
        TEST_IN_BOTH_REALMS(the_example_managers_serve_a_stream),
        TEST(backfilling_wins_the_shipped_study),
        TEST(debians_examples_run_unmodified),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
