/* No cost grows with the square of a count. Each count is such that one which did would pass the limit on
 * processor time that the job runs under, and a linear one stays far below it. */
#include "support/harness.h"

#define LIMITED "ulimit -t 7; "

static void many_objects_and_messages(void **state)
{
    const char *const cases[] = {"attributes 150000", "info-keys 100000",   "cancelled 100000",
                                 "pvm-tags 100000",   "native-types 60000", "timers 150000"};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_status(run(LIMITED "doppel run %s -n 2 \"$PROGRAMS/many\" %s", realm(state), cases[i]), 0);
}

/* Their text is also more than an environment variable can hold. */
static void many_faults(void **state)
{
    (void)state;
    const struct result result =
        run(LIMITED "seq -f '--fault=kill rank=1 at=%%g' 20000 | xargs -d '\\n' -s 1000000 sh -c "
                    "'doppel run " SIMULATED
                    " -n 2 --restarts 20000 --report r.json \"$@\" \"$SHIPPED/halo\" 10 8' sh --seed=1");
    assert_status(result, 0);
    assert_int_equal(count_of(result.err, "never fired"), 20000);
}

/* The last job is refused, after all the others have been made. */
static void many_jobs_in_a_scenario(void **state)
{
    (void)state;
    assert_status(run("{ echo '<scenario>'; seq -f '<job name=\"j%%g\" program=\"true\"/>' 20000; "
                      "echo '<job program=\"true\" n=\"many\"/></scenario>'; } >s.xml"),
                  0);
    assert_refused(run(LIMITED "doppel whatif s.xml"), "s.xml:20002");
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(many_faults), TEST(many_jobs_in_a_scenario),
                                       TEST_IN_BOTH_REALMS(many_objects_and_messages)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
