/* What channels promise on top of any transport. Their counts start 100 frames short of wrapping around, so
 * each of these jobs also crosses that point. */
#include "support/harness.h"

#define ORDERED "\"$PROGRAMS/mpi_ordered\" "

/* The program sends 240, 8192 and 8200 bytes, among others. */
static void messages_either_side_of_each_limit_keep_their_order(void **state)
{
    static const int limits[] = {239, 240, 8192, 8199};
    for (size_t i = 0; i < sizeof limits / sizeof limits[0]; i++) {
        const struct result result =
            run("doppel run -n 2 %s --param shm.max_inline=%d --param shm.eager_limit=%d "
                "--param net.eager_limit=%d " ORDERED "16",
                realm(state), limits[i], limits[i], limits[i]);
        assert_status(result, 0);
        assert_int_equal(count_of(result.out, "in order\n"), 2);
    }
}

/* Each rank connects before it hears from the other, and only one has the memory to share. */
static void the_two_directions_may_take_different_paths(void **state)
{
    (void)state;
    const struct result result =
        run("doppel run -n 2 --timeout 20s --report r.json \"$PROGRAMS/mpi_lopsided\"");
    assert_status(result, 0);
    assert_true(json_number_at("r.json", "paths.shm") == 1 && json_number_at("r.json", "paths.tcp") == 1);
}

/* A death must be taken neither for a broken path nor for the survivor's own fault. */
static void a_peer_may_be_killed_at_any_point(void **state)
{
    const int step = is_simulated(state) ? 7 : 3100;
    for (int i = 0; i < soak(4, 200); i++) {
        const struct result result =
            run("doppel run -n 2 %s --fault 'kill rank=%d at=%dus' --report r.json " ORDERED "1000000",
                realm(state), i % 2, i * step % 40000);
        assert_status(result, 112);
        assert_contains(result.err, "was killed");
        assert_true(json_number_at("r.json", "failovers") == 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_ON_EVERY_TRANSPORT(messages_either_side_of_each_limit_keep_their_order),
        TEST(the_two_directions_may_take_different_paths),
        TEST_ON_EVERY_TRANSPORT(a_peer_may_be_killed_at_any_point),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
