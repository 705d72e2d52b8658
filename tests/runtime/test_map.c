/* `doppel map`, which starts no job. The fixture was recorded from Open MPI 4.1.4's mpirun. */
#include "support/harness.h"

#include <jansson.h>
#include <string.h>

#define TWO_SOCKETS "--topology 'package:2 numa:1 core:2 pu:1'"

/* Each cause in the fixture, and the words in which Doppel gives it. */
static const char *refusal_for(const char *cause)
{
    static const char *const refusals[][2] = {
        {"free slots", "not enough slots"},
        {"no object", "has no l3cache"},
        {"the binding would", "would overload"},
        {"PE is larger", "is larger than"},
        {"malformed", " policy '"},
        {"runs out", "runs out of cpus"},
        {"PE conflicts", "conflicts with"},
        {"several apps", "each needs its own -n"},
        {"ppr pattern", "ppr pattern provides"},
    };
    for (size_t i = 0; i < sizeof refusals / sizeof *refusals; i++)
        if (strstr(cause, refusals[i][0]))
            return refusals[i][1];
    return cause;
}

static const char *joined(const json_t *array, const char *separator)
{
    const char *all = "";
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *item = json_array_get(array, i);
        all = text("%s%s%s", all, i ? separator : "",
                   json_is_string(item) ? json_string_value(item) : text("%lld", json_integer_value(item)));
    }
    return all;
}

static void check_case(const json_t *recorded)
{
    const struct result result =
        run("exec doppel map --json --nodes %lld --topology '%s' --slots %s %s",
            json_integer_value(json_object_get(recorded, "nodes")),
            json_string_value(json_object_get(recorded, "topology")),
            joined(json_object_get(recorded, "slots"), ","), joined(json_object_get(recorded, "args"), " "));
    const char *cause = json_string_value(json_object_get(recorded, "error"));
    if (cause) {
        assert_refused(result, refusal_for(cause));
        return;
    }
    assert_status(result, 0);
    json_t *map = json_loads(result.out, 0, NULL);
    if (!json_equal(json_object_get(map, "ranks"), json_object_get(recorded, "ranks")))
        fail_msg("%s: %s gave\n%s", json_string_value(json_object_get(recorded, "id")), result.command,
                 result.out);
    json_decref(map);
}

static void every_recorded_case_matches(void **state)
{
    (void)state;
    int count = 0;
    for (const char *line = read_file(SOURCE_DIR "/tests/fixtures/placement.jsonl"); *line; count++) {
        const size_t length = strcspn(line, "\n") + 1;
        json_t *recorded = json_loadb(line, length, 0, NULL);
        check_case(recorded);
        json_decref(recorded);
        line += length;
    }
    assert_int_equal(count, 100);
}

/* "HOST:PUS" for each rank. */
static const char *rank_placements(const char *options)
{
    const struct result result =
        run("doppel map %s >table && awk 'NR > 3 { printf \"%%s:%%s \", $2, $5 }' table", options);
    assert_status(result, 0);
    return result.out;
}

static void the_table_is_for_people(void **state)
{
    (void)state;
    assert_string_equal(run("doppel map --nodes 2 " TWO_SOCKETS " --map-by socket -n 3 a : -n 1 b").out,
                        "4 ranks on node-[0-1]\n\n"
                        "   rank  host    local  socket  PUs        program\n"
                        "      0  node-0      0       0  0-1        a\n"
                        "      1  node-0      1       1  2-3        a\n"
                        "      2  node-1      0       0  0-1        a\n"
                        "      3  node-1      1       1  2-3        b\n");
}

static void hosts_come_from_lists_and_files(void **state)
{
    (void)state;
    assert_string_equal(rank_placements(TWO_SOCKETS " --bind-to core --map-by core --host b:2,a,b:1"),
                        "b:0 b:1 b:2 a:0 ");
    assert_string_equal(rank_placements(TWO_SOCKETS " --bind-to core --map-by core -n 4 --host n[8-9]"),
                        "n8:0 n8:1 n9:0 n9:1 ");
    write_file("hosts", "# a comment\nx slots=1 max_slots=2\n\ny  # all its cores\nz slots = 2\n");
    const char *filed = TWO_SOCKETS " --bind-to core --map-by core --hostfile hosts";
    assert_string_equal(rank_placements(filed), "x:0 y:0 y:1 y:2 y:3 z:0 z:1 ");
    assert_string_equal(rank_placements(text("%s --host z,x", filed)), "z:0 z:1 x:0 ");
    assert_string_equal(rank_placements(text("%s --host x,z -n 6 --oversubscribe", filed)),
                        "x:0 x:1 z:0 z:1 z:2 z:3 ");
    assert_refused(run("doppel map %s --host x -n 3 --oversubscribe", filed), "max_slots leaves room for 2");
    assert_refused(run("doppel map " TWO_SOCKETS " --host a:1,b:1 -n 3"), "not enough slots");
}

static void a_span_keeps_within_the_slots(void **state)
{
    (void)state;
    assert_string_equal(rank_placements(TWO_SOCKETS " --slots 1,4 -n 4 --map-by package:span --bind-to core"),
                        "node-0:0 node-1:0 node-1:2 node-1:1 ");
}

static void a_full_object_passes_a_rank_to_its_neighbour(void **state)
{
    (void)state;
    assert_string_equal(rank_placements(TWO_SOCKETS " --nodes 1 -n 3 --map-by ppr:2:core --bind-to core"),
                        "node-0:0 node-0:1 node-0:2 ");
}

/* As Open MPI 4.1.4 does on one host. */
static void default_binding_has_its_corners(void **state)
{
    (void)state;
    const char *roomy = TWO_SOCKETS " --host a:8 -n 5";
    assert_string_equal(rank_placements(roomy), "a:unbound a:unbound a:unbound a:unbound a:unbound ");
    assert_string_equal(rank_placements(text("%s --oversubscribe", roomy)), "a:0-1 a:2-3 a:0-1 a:2-3 a:0-1 ");
    assert_refused(run("doppel map %s --map-by l3cache", roomy), "has no l3cache");
    assert_refused(run("doppel map --topology 'core:2 pu:2' -n 2 --map-by ppr:2:hwthread --bind-to core"),
                   "overload");
}

static void topologies_come_from_platforms_and_files(void **state)
{
    (void)state;
    const char *platform = "--platform \"$PLATFORMS/two-socket.xml\" --map-by ppr:1:socket -n 3";
    assert_string_equal(rank_placements(platform), "node-0:0-7 node-0:8-15 node-1:0-7 ");
    assert_string_equal(rank_placements(text("%s --topology \"$FIXTURES/uneven-topology.xml\"", platform)),
                        "node-0:0-2 node-0:0-2 node-1:0-2 ");
    assert_string_equal(
        rank_placements(text("%s --topology \"$FIXTURES/uneven-topology.xml\" --bind-to socket", platform)),
        "node-0:0-1 node-0:2 node-1:0-1 ");
    assert_status(
        run("mkdir site && cp \"$FIXTURES/uneven-topology.xml\" site/node.xml && "
            "sed 's/value=\".*\"/value=\"node.xml\"/' \"$PLATFORMS/two-socket.xml\" >site/platform.xml"),
        0);
    assert_string_equal(rank_placements("--platform site/platform.xml -n 4 --map-by core"),
                        "node-0:0 node-0:1 node-0:2 node-1:0 ");
    assert_refused(run("rm site/node.xml && doppel map --platform site/platform.xml"),
                   "host node-0 of site/platform.xml");
}

static void bad_input_is_named(void **state)
{
    (void)state;
    write_file("hosts", "a\nb cores=2\n");
    write_file("broken.xml", "<topology");
    static const char *const cases[][2] = {
        {"--map-by socket:spam", "unknown modifier 'spam'"},
        {"--map-by slot:PE=0", "PE"},
        {"--rank-by core:span,fill", "span or fill"},
        {"--bind-to node", "unknown policy 'node'"},
        {"--topology banana", "'banana' is neither"},
        {"--topology 'package:9999 core:9999 pu:2'", "more than 8192"},
        {"--topology broken.xml", "not a topology"},
        {"--nodes 3 --slots 1,2", "2 counts for 3 nodes"},
        {"--slots 1,,2", "--slots"},
        {"--slots 0", "no slots"},
        {"--host 'a[1'", "rising ranges"},
        {"--host a:x", "'a:x'"},
        {"--hostfile hosts", "hosts:2: 'cores'"},
        {"--hostfile absent", "absent"},
        {SIMULATED " --host node-64", "no host 'node-64'"},
        {"-n 1 a :", "no program follows"},
        {"-n 1 a : --map-by node -n 1 b", "holds for the whole job"},
        {"a : -n 1 b", "each needs its own -n"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_refused(run("doppel map %s", cases[i][0]), cases[i][1]);
}

/* Anything quadratic in the ranks or the hosts would take the test past its time limit. */
static void a_hundred_thousand_ranks_are_placed(void **state)
{
    (void)state;
    const char *spread = "doppel map " TWO_SOCKETS " -n 100000 --rank-by core:span --oversubscribe";
    assert_contains(run("%s --host 'n[1-100000]' --map-by node | tail -1", spread).out, "99999  n100000");
    assert_contains(run("%s --nodes 1 --map-by socket --bind-to core | tail -1", spread).out,
                    "99999  node-0  99999");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_recorded_case_matches),
        TEST(the_table_is_for_people),
        TEST(hosts_come_from_lists_and_files),
        TEST(a_span_keeps_within_the_slots),
        TEST(a_full_object_passes_a_rank_to_its_neighbour),
        TEST(default_binding_has_its_corners),
        TEST(topologies_come_from_platforms_and_files),
        TEST(bad_input_is_named),
        TEST(a_hundred_thousand_ranks_are_placed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
