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
