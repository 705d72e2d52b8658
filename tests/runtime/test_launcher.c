/* What only the live launcher does: real processes, signals and files. */
#include "support/harness.h"

#include <signal.h>

/* Starts three lingering ranks, and waits until each has printed its process id into `pids`. */
#define START(options, wrapper)                                                                        \
    "mkdir tmp; : >pids; TMPDIR=$PWD/tmp doppel run -n 3 " options " " wrapper " >pids & launcher=$!;" \
    "until [ $(wc -l <pids) -ge 3 ]; do sleep 0.02; done;"
#define LINGER "\"$PROGRAMS/misbehave\" linger"

/* An orphan's zombie is gone for our purposes: nothing here may be there to reap it. */
#define AWAIT_RANKS_GONE \
    "for pid in $(cat pids); do while grep -qs '^State:.[^Z]' /proc/$pid/status; do sleep 0.02; done; done;"

static void a_killed_launcher_leaves_nothing(void **state)
{
    (void)state;
    const struct result result = run(START(
        "--nodes 2", LINGER) "for pid in $(cat pids); do grep '/dev/shm\\|simgrid' /proc/$pid/maps; done;"
                             "grep -c simgrid /proc/$launcher/maps; kill -9 $launcher;" AWAIT_RANKS_GONE
                             "ls -A . tmp");
    assert_string_equal(result.out, "0\n.:\npids\ntmp\n\ntmp:\n");
}

static void ranks_behind_a_wrapper_die_with_the_launcher(void **state)
{
    (void)state;
    assert_status(run(START("", "sh -c '" LINGER "; true'") "kill -9 $launcher;" AWAIT_RANKS_GONE), 0);
}

static void a_signal_to_the_launcher_ends_the_job(void **state)
{
    (void)state;
    const struct result result = run(START("--report r.json", LINGER) "kill -TERM $launcher; wait $launcher");
    assert_status(result, 128 + SIGTERM);
    assert_contains(result.err, "interrupted");
    assert_string_equal(json_text_at("r.json", "outcome"), "failed");
}

static void an_outside_kill_leads_to_a_restart(void **state)
{
    (void)state;
    const struct result result = run(
        START("--restarts 1 --report r.json", LINGER) "kill -9 $(head -n 1 pids);"
                                                      "until [ $(wc -l <pids) -ge 6 ]; do sleep 0.02; done;"
                                                      "kill -9 $(tail -n 1 pids); wait $launcher");
    assert_status(result, 128 + SIGKILL);
    assert_int_equal(count_of(result.err, "killed from outside"), 2);
    assert_int_equal(json_number_at("r.json", "restarts"), 1);
}

static void a_crash_removes_only_what_doppel_wrote(void **state)
{
    (void)state;
    write_file("c.cfg", "mode = sync\nscratch = scratch\nredundancy = none\n");
    assert_status(run("mkdir -p scratch/node-1; echo mine >scratch/node-1/notes;"
                      "doppel run -n 2 --nodes 2 --fault 'crash host=node-1 during=checkpoint version=10' "
                      "\"$SHIPPED/survivor\" c.cfg 40 5 0 1"),
                  112);
    assert_string_equal(run("find scratch/node-1 -type f").out, "scratch/node-1/notes\n");
    assert_contains(run("ls scratch/node-0").out, "survivor-0-5.dat");
}

static void any_program_runs_and_only_rank_0_reads(void **state)
{
    (void)state;
    const struct result result = run("echo hello | doppel run -n 3 cat");
    assert_status(result, 0);
    assert_string_equal(result.out, "hello\n");
}

static void a_closed_output_ends_the_job(void **state)
{
    (void)state;
    assert_string_equal(run("doppel run -n 2 yes | head -n 1").out, "y\n");
}

static void held_ranks_wait_to_be_let_go(void **state)
{
    (void)state;
    const struct result result =
        run(": >said; doppel run -n 2 --hold \"$PROGRAMS/misbehave\" where 2>said & launcher=$!;"
            "until [ $(grep -c held said) = 2 ]; do sleep 0.02; done;"
            "for pid in $(sed -n 's/.* process \\([0-9]*\\):.*/\\1/p' said); do "
            "until grep -q '^State:.T' /proc/$pid/status; do sleep 0.02; done; echo stopped; kill -CONT "
            "$pid; done;"
            "wait $launcher");
    assert_status(result, 0);
    assert_contains(result.out, "stopped\nstopped\n");
    assert_int_equal(count_of(result.out, "@"), 2);
}

static void user_signals_are_passed_on(void **state)
{
    (void)state;
    write_file("listen", "trap 'echo heard >&2; exit' USR1; echo $$; while :; do sleep 0.05; done\n");
    const struct result result = run(START("", "sh listen") "kill -USR1 $launcher; wait $launcher");
    assert_int_equal(count_of(result.err, "heard\n"), 3);
}

static void a_bare_program_is_a_job_of_one_rank(void **state)
{
    (void)state;
    const struct result bare = run("\"$SHIPPED/halo\" 20 1024 | head -n 1");
    assert_contains(bare.out, "digest ");
    assert_contains(run("doppel run -n 1 \"$SHIPPED/halo\" 20 1024").out, bare.out);
    assert_status(run("\"$PROGRAMS/misbehave\" abort 0"), 42);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_killed_launcher_leaves_nothing),
        TEST(ranks_behind_a_wrapper_die_with_the_launcher),
        TEST(a_signal_to_the_launcher_ends_the_job),
        TEST(an_outside_kill_leads_to_a_restart),
        TEST(a_crash_removes_only_what_doppel_wrote),
        TEST(any_program_runs_and_only_rank_0_reads),
        TEST(a_closed_output_ends_the_job),
        TEST(held_ranks_wait_to_be_let_go),
        TEST(user_signals_are_passed_on),
        TEST(a_bare_program_is_a_job_of_one_rank),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
