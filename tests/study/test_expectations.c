/* doppel test. */
#include "support/harness.h"

#define JOB                                                        \
    "<job program='${shipped}/scenarios/programs/survivor' n='4' " \
    "platform='${shipped}/platforms/fat-tree.xml' restarts='1' "   \
    "args='${checkpoint} 40 5 0.001 64'/><fault kind='kill' rank='1' during='checkpoint' version='20'/>\n"

static struct result test(void **state, const char *elements)
{
    write_file("s.xml", text("<scenario name='a &lt;b&gt;'>%s</scenario>", elements));
    return run("doppel test s.xml --junit junit.xml %s", is_simulated(state) ? "" : "--live");
}

static void true_expectations_pass(void **state)
{
    const struct result result = test(
        state, JOB
        "<sweep name='n' values='1'/><repeat seeds='2'/><expect outcome='completed' exit-status='0'/>"
        "<expect output-contains='resumed 15' output-lacks='resumed 20' output-matches='^digest b'/>"
        "<expect same-as-fault-free='^digest'/><expect same-as-fault-free=''/>"
        "<expect restored-version='15' restored-level='scratch'/><expect metric='restarts' equals='${n}'/>"
        "<expect metric='makespan' above='40ms' below='1h'/><expect metric='outcome' equals='completed'/>");
    assert_status(result, 0);
    assert_contains(result.out, "2 of 2 runs");
    assert_contains(read_file("junit.xml"), "tests=\"2\" failures=\"0\"");
}

static void each_false_expectation_is_told_with_what_was_found(void **state)
{
    const struct result result = test(
        state, JOB
        "<expect outcome='deadlock' exit-status='3' event-hash='0'/>"
        "<expect output-contains='&lt;none&gt;' output-lacks='digest' output-matches='^igest'/>"
        "<expect same-as-fault-free='^[rd]'/><expect same-as-fault-free='^absent'/>"
        "<expect restored-version='20' restored-level='xor'/>"
        "<expect metric='restarts' above='1' below='1' equals='2'/><fault kind='kill' rank='0' at='1h'/>");
    assert_status(result, 1);
    assert_int_equal(count_of(result.out, "line 2: expected "), 13);
    assert_contains(result.out, "expected restored-version '20', but found 15\n");
    assert_contains(result.out, "expected restarts above '1', but found 1\n");
    assert_contains(result.out, "where the run without faults has 'digest ba3675bd52a69cc8'");
    assert_contains(result.out, "      the fault 'kill rank=0 at=1h' never fired");
    const char *junit = read_file("junit.xml");
    assert_contains(junit, "tests=\"1\" failures=\"1\"");
    assert_contains(junit, "classname=\"a &lt;b&gt;\"");
    assert_lacks(junit, "<none>");
}

static void a_run_must_complete_unless_told_otherwise(void **state)
{
    const char *doomed = JOB "<fault kind='kill' rank='0' during='checkpoint' version='30'/>";
    const struct result result = test(state, doomed);
    assert_status(result, 1);
    assert_contains(result.out, "expected outcome 'completed', but found failed");
    assert_status(test(state, text("%s<expect exit-status='112'/>", doomed)), 0);
}

static void an_expectation_that_cannot_be_checked_is_refused(void **state)
{
    const char *cases[][2] = {
        {"<expect/>", "s.xml:2: <expect> expects nothing"},
        {"<expect outcom='completed'/>", "did you mean 'outcome'"},
        {"<expect outcome='done'/>", "'done' is not one of"},
        {"<expect metric='restart' above='0'/>", "did you mean 'restarts'"},
        {"<expect metric='restarts'/>", "needs below, above or equals"},
        {"<expect metric='outcome' below='1'/>", "no number"},
        {"<expect below='1'/>", "needs a metric"},
        {"<expect metric='makespan' below='soon'/>", "'soon' is not a number"},
        {"<expect output-matches='('/>", "the pattern '('"},
        {"<expect output-contains=''/>", "it is empty"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_refused(test(state, text(JOB "%s", cases[i][0])), cases[i][1]);
    assert_refused(run("mkdir none; doppel test none"), "holds no scenario");
}

static void the_shipped_tests_pass(void **state)
{
    const struct result result =
        run("doppel test \"$SOURCE/scenarios\"/does-*.xml %s", is_simulated(state) ? "" : "--live");
    assert_status(result, 0);
}

static void a_users_project_adds_a_scenario_to_ctest(void **state)
{
    (void)state;
    assert_status(
        run("mkdir cases; cp \"$PLATFORMS/fat-tree.xml\" \"$SOURCE\"/scenarios/how-often*.xml cases"), 0);
    write_file("cases/halo.xml",
               "<scenario><job program='unbuilt' n='4' args='20 1024' platform='fat-tree.xml'/>"
               "<expect output-contains='68d9e3ee8f008604'/></scenario>");
    write_file("CMakeLists.txt",
               "cmake_minimum_required(VERSION 3.20)\nproject(user NONE)\nenable_testing()\n"
               "include($ENV{BUILD}/lib/cmake/Doppel/DoppelTest.cmake)\nadd_executable(app IMPORTED)\n"
               "set_target_properties(app PROPERTIES IMPORTED_LOCATION $ENV{SHIPPED}/halo)\n"
               "doppel_add_test(NAME halo SCENARIO cases PROGRAM app)\n");
    const struct result result = run("cmake -S . -B b -G Ninja && ctest --test-dir b -V");
    assert_status(result, 0);
    assert_contains(result.out, "1 of 1 runs");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_IN_BOTH_REALMS(true_expectations_pass),
        TEST_IN_BOTH_REALMS(each_false_expectation_is_told_with_what_was_found),
        TEST_IN_BOTH_REALMS(a_run_must_complete_unless_told_otherwise),
        TEST_IN("simulated", SIMULATED, an_expectation_that_cannot_be_checked_is_refused),
        TEST_IN_BOTH_REALMS(the_shipped_tests_pass),
        TEST(a_users_project_adds_a_scenario_to_ctest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
