/* Redundancy: groups, every pattern of loss, and the `corrupt` fault. */
#include "checkpoint/rig.h"

#include "base/random.h"
#include "checkpoint/erasure/code.h"

enum { MOST_RANKS = 200 };

static void check_groups(const struct dp_config *config, const int *nodes, int ranks)
{
    int unprotected = 0;
    struct dp_redundancy_set set = {0};
    for (int rank = 0; rank < ranks; rank++) {
        set = dp_find_redundancy_set(config, nodes, ranks, rank, NULL);
        assert_int_equal(set.ranks[set.index], rank);
        unprotected += set.code.members == 1;
        assert_true(set.code.members == 1 || dp_code_is_valid(set.code));
        for (int member = 0; member < set.code.members; member++)
            assert_true(member == set.index || nodes[set.ranks[member]] != nodes[rank]);
        const struct dp_redundancy_set first =
            dp_find_redundancy_set(config, nodes, ranks, set.ranks[0], NULL);
        assert_memory_equal(first.ranks, set.ranks, sizeof set.ranks);
    }
    assert_int_equal(unprotected, set.unprotected_ranks);
}

static void no_group_has_two_members_on_one_node(void **state)
{
    (void)state;
    struct dp_random random = dp_random_stream(1, "placements");
    for (int trial = 0; trial < 300; trial++) {
        struct dp_config config = {.redundancy = DP_REDUNDANCY_PARTNER + trial % 3,
                                   .group_size = 2 + (int)dp_random_below(&random, 9)};
        config.parity = 1 + (int)dp_random_below(&random, (uint64_t)config.group_size - 1);
        const int ranks = 1 + (int)dp_random_below(&random, 60),
                  spread = 1 + (int)dp_random_below(&random, 30);
        int nodes[MOST_RANKS];
        for (int rank = 0; rank < ranks; rank++)
            nodes[rank] = (int)dp_random_below(&random, (uint64_t)spread);
        check_groups(&config, nodes, ranks);
    }
}

static void even_placements_protect_every_rank(void **state)
{
    (void)state;
    const struct dp_config config = {.redundancy = DP_REDUNDANCY_XOR, .group_size = 4};
    for (int node_count = 2; node_count <= 20; node_count++) {
        int nodes[MOST_RANKS];
        for (int rank = 0; rank < 3 * node_count; rank++)
            nodes[rank] = rank / 3;
        const struct dp_redundancy_set set =
            dp_find_redundancy_set(&config, nodes, 3 * node_count, 3 * node_count - 1, NULL);
        assert_int_equal(set.unprotected_ranks, 0);
        assert_in_range(set.code.members, 2, 4);
    }
}

struct scheme {
    const char *name;
    int members, tolerance;
};

static bool tolerates(struct scheme scheme, unsigned lost)
{
    const unsigned partners = lost >> 1 | (lost & 1) << (scheme.members - 1);
    return strcmp(scheme.name, "partner") == 0 ? !(lost & partners)
                                               : __builtin_popcount(lost) <= scheme.tolerance;
}

/* Version 1 is persistent, and version 2 has only its redundancy. */
static void lose_every_pattern(void **state, struct scheme scheme)
{
    configure(SYNC PERSISTENT NO_REDUNDANCY);
    prepare(scheme.members, "save:1");
    configure(text(SYNC PERSISTENT "persistent_interval = 1h\nredundancy = %s\nparity = %d\n", scheme.name,
                   scheme.tolerance));
    prepare(scheme.members, "save:2");
    shell("mv scratch whole");
    for (unsigned lost = 1; lost < 1u << scheme.members; lost++) {
        const char *command = "rm -rf scratch; cp -r whole scratch";
        for (int node = 0; node < scheme.members; node++)
            if (lost & 1u << node)
                command = text("%s; rm -r scratch/node-%d", command, node);
        const int expected = tolerates(scheme, lost) ? 2 : 1;
        assert_contains(
            shell(text("%s; doppel checkpoints app.cfg", command)),
            text("would use version %d, from %s", expected, expected == 2 ? scheme.name : "persistent"));
        assert_contains(script(resuming(state), scheme.members, "load").out, text("loaded %d", expected));
        if (expected == 2 && !is_simulated(state))
            shell("for f in whole/*/app-?-2.dat whole/*/doppel-app-?-2-*; do cmp $f scratch/${f#whole/} || "
                  "exit; done");
    }
}

static void partner_survives_all_but_neighbours(void **state)
{
    lose_every_pattern(state, (struct scheme){"partner", soak(4, 5), 1});
}

static void xor_survives_one_loss(void **state)
{
    lose_every_pattern(state, (struct scheme){"xor", soak(3, 5), 1});
}

static void reed_solomon_survives_its_parity(void **state)
{
    lose_every_pattern(state, (struct scheme){"rs", soak(4, 6), soak(2, 3)});
}

static struct result suffer(void **state, int ranks, int nodes, const char *faults, const char *steps)
{
    return script(text("%s --nodes %d --restarts 9 --report report.json %s", resuming(state), nodes, faults),
                  ranks, steps);
}

static void large_parts_on_shared_nodes_are_rebuilt(void **state)
{
    configure(SYNC "redundancy = rs\n");
    const struct result result = suffer(
        state, 8, 4, "--fault 'crash host=node-1,node-2 during=checkpoint version=2'", "size:2200000 loop:2");
    assert_contains(result.out, "loaded 1");
    assert_string_equal(json_text_at("report.json", "restores.0.level"), "rs");
}

static void a_restart_renews_the_redundancy(void **state)
{
    configure(SYNC);
    const struct result result = suffer(state, 3, 3,
                                        "--spares 2 --fault 'crash host=node-0 during=checkpoint version=2' "
                                        "--fault 'crash host=node-1 during=restart progress=1'",
                                        "loop:2");
    assert_contains(result.err, "restart 2 of");
    assert_int_equal(count_of(result.out, "nothing"), 1);
}

static void persistent_copies_bring_a_group_within_tolerance(void **state)
{
    configure(SYNC PERSISTENT);
    prepare(3, "save:1");
    shell("rm scratch/node-0/app-0-1.dat scratch/node-1/app-1-1.dat persistent/app-1-1.dat");
    assert_contains(shell("doppel checkpoints app.cfg"), "would use version 1");
    assert_contains(script(resuming(state), 3, "load").err, "from scratch and xor and persistent");
}

static void redundancy_that_was_asked_for_is_given_or_the_job_stops(void **state)
{
    static const struct {
        const char *settings, *nodes, *shortfall;
    } cases[] = {{"redundancy = xor\n", "--nodes 1", "needs ranks that checkpoint together on two nodes"},
                 {"redundancy = partner\n", "--nodes 2", "leaves out 1 of 3 ranks"},
                 {"redundancy = rs\nparity = 3\n", "--nodes 3", "survives the loss of only 2"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *options = text("%s %s", realm(state), cases[i].nodes);
        configure(text(SYNC PERSISTENT "persistent_interval = 1h\n%s", cases[i].settings));
        assert_stopped(try_script(options, 3, ""), cases[i].shortfall);
        configure(text(SYNC PERSISTENT "%s", cases[i].settings));
        assert_contains(script(options, 3, "").err, cases[i].shortfall);
    }
    configure(SYNC);
    assert_contains(suffer(state, 3, 2, "", "save:1 load").err, "redundancy leaves out 1 of 3 ranks");
}

static void scratch_follows_its_ranks_to_other_nodes(void **state)
{
    static const char *const placements[] = {"--nodes 2", "--nodes 4", "--nodes 2 --map-by node",
                                             "--nodes 1"};
    configure(SYNC NO_REDUNDANCY "scratch_versions = 1\n");
    shell("doppel run -n 4 " SCRIPT " save:1");
    int version = 1;
    for (size_t i = 0; i < sizeof placements / sizeof *placements; i++, version++) {
        assert_contains(script(text("%s %s", resuming(state), placements[i]), 4, "load").out,
                        text("loaded %d", version));
        script(placements[i], 4, text("save:%d", version + 1));
    }
    assert_contains(shell("doppel run -n 4 " SCRIPT " load"), "loaded 5");
    assert_string_equal(shell("find scratch -name '*.dat' | sort | xargs"),
                        "scratch/app-0-5.dat scratch/app-1-5.dat scratch/app-2-5.dat scratch/app-3-5.dat\n");
}

static void parity_of_another_placement_rebuilds(void **state)
{
    configure(SYNC);
    script("--nodes 2", 4, "save:1");
    shell("rm -r scratch/node-1");
    configure(SYNC "redundancy = partner\n");
    assert_contains(script(resuming(state), 4, "load").err,
                    "version 1 of 'app' from scratch and xor (rank 2 and 1 more: no scratch copy)");
}

static void corruption_is_outlived(void **state)
{
    static const struct {
        const char *levels, *level;
        int version;
    } cases[] = {
        {"scratch", "xor", 2}, {"scratch xor", "persistent", 2}, {"scratch xor persistent", "scratch", 1}};
    configure(SYNC PERSISTENT);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *faults = "--fault 'kill rank=0 during=checkpoint version=3 progress=0.5'";
        for (const char *level = cases[i].levels; *level;
             level += strcspn(level, " "), level += *level == ' ')
            faults = text("%s --fault 'corrupt rank=%d version=2 level=%.*s'", faults, *level != 'x',
                          (int)strcspn(level, " "), level);
        shell("rm -rf scratch persistent");
        assert_lacks(suffer(state, 2, 2, faults, "loop:3").err, "never");
        assert_int_equal(json_number_at("report.json", "restores.0.version"), cases[i].version);
        assert_string_equal(json_text_at("report.json", "restores.0.level"), cases[i].level);
    }
}

static void corruption_can_strike_a_restart(void **state)
{
    configure(ASYNC);
    const struct result result =
        suffer(state, 2, 2, "--fault 'corrupt rank=1 level=scratch during=restart'", "save:1 load load");
    assert_int_equal(count_of(result.out, "loaded 1"), 2);
    assert_int_equal(count_of(result.err, "checksum is wrong"), 1);
}

static void corruption_can_wait_for_a_time(void **state)
{
    configure(SYNC NO_REDUNDANCY);
    const struct result result =
        suffer(state, 2, 2,
               "--fault 'corrupt rank=1 version=3 at=0' --fault 'corrupt rank=0 version=2 at=0.2' "
               "--fault 'corrupt rank=0 version=1 at=1h'",
               "save:1 save:2 save:3 sleep:200 load");
    assert_contains(result.out, "loaded 1");
    assert_int_equal(count_of(result.err, "checksum is wrong"), 2);
    assert_contains(result.err, "at=1h' never fired");
}

/* Each job moves the files to its own nodes, and one hands the program their paths. */
static void faults_leave_an_earlier_jobs_files_alone(void **state)
{
    static const char *const faults[] = {
        "--fault 'crash host=node-1 during=checkpoint version=2'",
        "--fault 'corrupt rank=1 at=0' --fault 'corrupt rank=0 level=persistent at=0'",
        "--fault 'corrupt rank=1 during=restart'"};
    configure(SYNC NO_REDUNDANCY PERSISTENT);
    shell("doppel run -n 2 " SCRIPT " files save:1");
    const char *list = "find scratch persistent -name '*app-?-1[.-]*' -type f -exec cksum {} + | sed 's/ [^ "
                       "]*\\// /' | sort";
    const char *before = shell(list);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        suffer(state, 2, 2, faults[i], i == 0 ? "files load save:2" : "files load:1");
        assert_string_equal(shell(list), before);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(no_group_has_two_members_on_one_node),
        TEST(even_placements_protect_every_rank),
        TEST_IN_BOTH_REALMS(partner_survives_all_but_neighbours),
        TEST_IN_BOTH_REALMS(xor_survives_one_loss),
        TEST_IN_BOTH_REALMS(reed_solomon_survives_its_parity),
        TEST_IN_BOTH_REALMS(large_parts_on_shared_nodes_are_rebuilt),
        TEST_IN_BOTH_REALMS(a_restart_renews_the_redundancy),
        TEST_IN_BOTH_REALMS(persistent_copies_bring_a_group_within_tolerance),
        TEST_IN_BOTH_REALMS(redundancy_that_was_asked_for_is_given_or_the_job_stops),
        TEST_IN_BOTH_REALMS(scratch_follows_its_ranks_to_other_nodes),
        TEST_IN_BOTH_REALMS(parity_of_another_placement_rebuilds),
        TEST_IN_BOTH_REALMS(corruption_is_outlived),
        TEST_IN_BOTH_REALMS(corruption_can_strike_a_restart),
        TEST_IN_BOTH_REALMS(corruption_can_wait_for_a_time),
        TEST_IN_BOTH_REALMS(faults_leave_an_earlier_jobs_files_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
