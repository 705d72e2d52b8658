/* Placement among other jobs, on three hosts of four cores. */
#include "runtime/placement/placement.h"
#include "support/harness.h"

#include <string.h>

static const struct dp_host hosts[] = {
    {.name = "a", .cores = 4}, {.name = "b", .cores = 4}, {.name = "c", .cores = 4}};
static const struct dp_machine simulated = {.hosts = hosts, .host_count = 3};
static const struct dp_machine live = {
    .hosts = hosts, .host_count = 3, .can.host_locally = true, .shared_cores = 12};

static struct dp_heap heap;
static struct dp_placement placement;

/* `settings` are NAME=VALUE between blanks. */
static enum dp_fit place(const struct dp_machine *machine, const char *settings, const int *busy_slots)
{
    struct dp_options options = dp_options_default(&heap);
    options.shares_machine = true;
    struct dp_error error;
    const struct dp_words words = dp_split(&heap, settings, " ");
    for (size_t i = 0; i < words.count; i++) {
        char *value = words.items[i];
        const struct dp_option *option = dp_option_find(strsep(&value, "="), &error);
        assert_true(option && dp_options_set(&options, option, value, &error));
    }
    return dp_place_ranks(&placement, machine, &options, busy_slots, &error);
}

static void a_job_takes_the_slots_and_cores_that_are_free(void **state)
{
    (void)state;
    int busy[] = {4, 3, 0};
    assert_int_equal(place(&simulated, "n=2", busy), DP_FIT_NOW);
    assert_string_equal(placement.node_names[0], "b");
    assert_int_equal(placement.rank_placements[0].local_rank, 0);
    assert_int_equal(placement.rank_placements[0].node_rank, 3);
    assert_int_equal(placement.rank_placements[0].first_pu, 3);
    dp_placement_book(&placement, busy, 1);
    assert_memory_equal(busy, ((int[]){4, 4, 1}), sizeof busy);
}

static void a_wide_rank_books_one_slot(void **state)
{
    (void)state;
    int busy[3] = {0};
    assert_int_equal(place(&simulated, "n=2 map-by=slot:PE=2", busy), DP_FIT_NOW);
    dp_placement_book(&placement, busy, 1);
    assert_int_equal(busy[0], 2);
}

static void a_job_waits_only_for_firm_slots(void **state)
{
    (void)state;
    const int busy[] = {4, 4, 3};
    assert_int_equal(place(&simulated, "n=2", busy), DP_FIT_LATER);
    assert_int_equal(place(&simulated, "n=20", busy), DP_FIT_LATER);
    assert_int_equal(place(&simulated, "n=2 oversubscribe=true", busy), DP_FIT_NOW);
    assert_int_equal(place(&live, "n=2", busy), DP_FIT_NOW);
    assert_int_equal(place(&live, "n=2 slots=4", busy), DP_FIT_LATER);
    assert_int_equal(place(&live, "n=13 slots=4", busy), DP_FIT_NEVER);
}

static void named_hosts_keep_the_slots_of_their_nodes(void **state)
{
    (void)state;
    assert_int_equal(place(&live, "slots=1,2,3 host=c", NULL), DP_FIT_NOW);
    assert_int_equal(placement.rank_count, 3);
}

static void spares_follow_the_hosts_in_use(void **state)
{
    (void)state;
    assert_int_equal(place(&simulated, "host=b spares=1", NULL), DP_FIT_NOW);
    assert_true(dp_placement_use_spare(&placement, &simulated, 0));
    assert_string_equal(placement.node_names[0], "c");
    assert_false(dp_placement_use_spare(&placement, &simulated, 0));
    assert_int_equal(place(&simulated, "host=c spares=1", NULL), DP_FIT_NEVER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_job_takes_the_slots_and_cores_that_are_free),
        TEST(a_wide_rank_books_one_slot),
        TEST(a_job_waits_only_for_firm_slots),
        TEST(named_hosts_keep_the_slots_of_their_nodes),
        TEST(spares_follow_the_hosts_in_use),
    };
    dp_heap_init(&heap);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    dp_heap_release(&heap);
    return failures;
}
