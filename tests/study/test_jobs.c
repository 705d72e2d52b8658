/* Several jobs in one scenario. */
#include "support/harness.h"

#include <stdlib.h>

#define TWO_HOSTS                                                                                 \
    "<?xml version='1.0'?><!DOCTYPE platform SYSTEM 'https://simgrid.org/simgrid.dtd'><platform " \
    "version='4.1'>"                                                                              \
    "<cluster id='c' prefix='node-' suffix='' radical='0-1' core='2' speed='1Gf' bw='100MBps' "   \
    "lat='1us'/></platform>"

static struct result study(const char *elements, const char *options)
{
    write_file("p.xml", TWO_HOSTS);
    write_file("s.xml", text("<scenario>%s</scenario>", elements));
    const struct result result = run("doppel whatif s.xml %s", options);
    assert_status(result, 0);
    return result;
}

static double cell(const char *name)
{
    return strtod(
        run("awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == \"%s\") c = i; next } { print $c }' "
            "s-results/results.csv",
            name)
            .out,
        NULL);
}

/* It takes a second a step. */
static const char *sleeper(int steps, const char *attributes)
{
    return text("<job program='${shipped}/scenarios/programs/survivor' platform='p.xml' args='${checkpoint} "
                "%d 1000 1 1' compute='declared' %s/>",
                steps, attributes);
}

static void a_job_waits_for_its_time_and_for_slots(void **state)
{
    (void)state;
    study(text("%s%s", sleeper(10, "n='2'"), sleeper(20, "n='2' arrival='5'")), "");
    assert_near(cell("makespan"), 25, 0.1);
    assert_near(cell("queued"), 0, 0);
    assert_near(cell("ranks"), 4, 0);

    /* The third would fit at once, but does not pass the second. */
    study(text("%s%s%s", sleeper(10, "n='2'"), sleeper(20, "n='4' arrival='5'"),
               sleeper(1, "n='1' arrival='6'")),
          "");
    assert_near(cell("makespan"), 31, 0.1);
    assert_near(cell("queued"), (0 + 5 + 24) / 3.0, 0.1);
}

static void jobs_contend_for_links(void **state)
{
    (void)state;
    const char *job = "<job program='${shipped}/scenarios/programs/halo' platform='p.xml' args='4 1000000' "
                      "n='2' nodes='2' compute='declared'/>";
    study(job, "");
    const double alone = cell("makespan");
    study(text("%s%s", job, job), "");
    assert_near(cell("queued"), 0, 0);
    assert_near(cell("makespan") / alone, 2, 0.1);
}

static void a_crash_strikes_every_job_on_the_host_and_a_kill_only_its_own(void **state)
{
    const char *job = "<job program='${shipped}/scenarios/programs/survivor' platform='p.xml' "
                      "args='${checkpoint} 40 5 0.02 64' n='4' "
                      "nodes='2' restarts='2' oversubscribe='true' compute='declared'";
    const char *live = is_simulated(state) ? "" : "--live";
    study(text("%s name='a'/>%s name='b'/><fault job='b' kind='kill' rank='1' during='checkpoint' "
               "version='10'/>",
               job, job),
          live);
    assert_near(cell("restarts"), 1, 0);
    assert_near(cell("checkpoints"), 16, 0);
    study(text("%s/>%s/><fault kind='crash' host='node-1' at='0.3'/>", job, job), live);
    assert_near(cell("restarts"), 2, 0);
}

static void a_study_tells_of_the_job_that_failed_and_of_each_jobs_warnings(void **state)
{
    (void)state;
    write_file("p.xml", TWO_HOSTS);
    write_file("s.xml", text("<scenario>%s%s<fault job='a' kind='kill' rank='0' at='1'/>"
                             "<fault job='b' kind='kill' rank='0' at='1h'/></scenario>",
                             sleeper(2, "name='a' n='1'"), sleeper(3, "name='b' n='1'")));
    const struct result result = run("doppel whatif s.xml");
    assert_contains(result.err, "status 112: job a: rank 0 on node-0 was killed");
    assert_contains(result.err, "job b: warning: the fault");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_job_waits_for_its_time_and_for_slots),
        TEST(jobs_contend_for_links),
        TEST(a_study_tells_of_the_job_that_failed_and_of_each_jobs_warnings),
        TEST_IN_BOTH_REALMS(a_crash_strikes_every_job_on_the_host_and_a_kill_only_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
