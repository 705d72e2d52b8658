/* What socket.h promises, on every transport. The cases themselves are in programs/sockets.c and, for those
 * that need real processes, programs/live_sockets.c. */
#include "support/harness.h"

#include <stdlib.h>
#include <string.h>

#define SMALL_RINGS LIVE_SHM " --param shm.ring_size=4KiB"
#define TWO_NODES LIVE_SHM " --nodes 2"
#define ON_LIVE_TRANSPORTS(function) TEST_IN("shm", LIVE_SHM, function), TEST_IN("tcp", LIVE_TCP, function)

static struct result play(const char *options, int ranks, const char *program, const char *name, int count)
{
    const struct result result =
        run("doppel run -n %d %s \"$PROGRAMS/%s\" %s %d", ranks, options, program, name, count);
    assert_status(result, 0);
    return result;
}

/* Returns what the ranks printed. */
static const char *pass(const char *options, int ranks, const char *name, int count)
{
    const char *out = play(options, ranks, "sockets", name, count).out;
    assert_int_equal(count_of(out, "passed\n"), ranks);
    return out;
}

static const char *pass_live(const char *options, const char *name, int count)
{
    const char *out = play(options, 2, "live_sockets", name, count).out;
    assert_contains(out, "passed\n");
    return out;
}

/* Sender and receiver have each printed a count. */
static void assert_none_lost(const char *out)
{
    const char *line = strstr(out, "frames ");
    assert_non_null(line);
    const long frames = atol(line + strlen("frames "));
    assert_true(frames > 0);
    assert_int_equal(count_of(out, text("frames %ld\n", frames)), 2);
}

static void a_port_is_taken_on_its_own_node_only(void **state)
{
    assert_contains(pass(text("%s --nodes 1", realm(state)), 2, "ports", 0), "taken\n");
    assert_contains(pass(text("%s --nodes 2", realm(state)), 2, "ports", 0), "free\n");
}

static void a_frame_comes_with_a_socket_to_its_sender(void **state)
{
    pass(realm(state), 2, "replies", 100);
}

static void a_process_reaches_its_own_ports(void **state)
{
    pass(realm(state), 1, "own_port", 1000);
}

static void every_size_arrives_whole_and_in_order(void **state)
{
    assert_none_lost(pass(realm(state), 2, "sizes", 0));
}

static void both_ends_send_at_once(void **state)
{
    pass(realm(state), 2, "both_ways", soak(2000, 200000));
}

static void frames_may_be_built_in_place(void **state)
{
    const bool is_shm = strstr(realm(state), LIVE_SHM) != NULL;
    assert_contains(pass(realm(state), 2, "in_place", 2000), is_shm ? "built in place" : "only sent");
}

static void many_ranks_send_to_each_other(void **state)
{
    pass(realm(state), soak(8, is_simulated(state) ? 12 : 48), "all_pairs", 40);
}

static void a_quiet_socket_is_heard_again(void **state)
{
    pass(realm(state), 2, "quiet_sockets", 70);
}

static void a_stalled_receiver_stops_a_flood(void **state)
{
    assert_none_lost(pass(realm(state), 2, "flood", 32 << 20));
}

static void frames_outlive_their_socket(void **state)
{
    pass(realm(state), 2, "closed_early", 20);
}

static void a_reply_to_a_closed_socket_loses_no_frame(void **state)
{
    assert_none_lost(pass(realm(state), 2, "closed_under_fire", 30000));
}

static void handlers_may_close_sockets(void **state)
{
    pass(realm(state), 2, "closed_by_handlers", 10);
}

static void a_closed_port_frees_its_senders(void **state)
{
    pass(realm(state), 2, "port_closed", 0);
}

static void an_exit_breaks_the_socket(void **state)
{
    pass(realm(state), 2, "peer_exits", 20);
}

static void a_wait_ends_at_its_deadline(void **state)
{
    pass(realm(state), 1, "deadline", 0);
}

static void the_best_transport_that_reaches_is_chosen(void **state)
{
    (void)state;
    assert_contains(pass(LIVE_SHM, 2, "replies", 1), "path shm\n");
    assert_contains(pass(TWO_NODES, 2, "replies", 1), "path tcp\n");
    assert_contains(pass("--transport tcp,shm", 2, "replies", 1), "path tcp\n");
}

static void a_peer_may_vanish_at_any_moment(void **state)
{
    for (int i = 0; i < soak(8, 500); i++)
        pass_live(realm(state), "peer_vanishes", 1 + i * 397 % 3000);
}

static void a_rank_that_is_never_idle_takes_connections(void **state)
{
    pass_live(realm(state), "never_idle", 0);
}

static void a_long_wait_uses_no_processor(void **state)
{
    pass_live(realm(state), "long_wait", 0);
}

static void ranks_wake_each_other_where_membarrier_is_denied(void **state)
{
    (void)state;
    pass_live(LIVE_SHM, "fence_denied", false);
    pass_live(LIVE_SHM, "fence_denied", true);
}

static void a_socket_closed_behind_a_stream_tells_its_peer(void **state)
{
    (void)state;
    pass_live(LIVE_SHM " --timeout 20s", "closed_behind_a_stream", 10);
}

static void a_frame_in_shared_memory_costs_no_system_call(void **state)
{
    (void)state;
    play(LIVE_SHM, 1, "live_sockets", "no_system_calls", 100000);
}

static void single_copy_works_until_it_is_denied(void **state)
{
    (void)state;
    assert_int_equal(count_of(pass_live(LIVE_SHM, "copies", 0), "copied 0\n"), 2);
    assert_int_equal(count_of(pass_live(LIVE_SHM " --param shm.single_copy=off", "copies", 4), "copied 0\n"),
                     2);
    assert_int_equal(count_of(pass_live(LIVE_SHM, "copies", 4), "copied 4\n"), 2);
    assert_int_equal(count_of(pass_live(LIVE_SHM, "copies", 2), "copied 2\n"), 2);
    if (soak(false, true))
        pass_live(LIVE_SHM, "huge_copy", 0);
}

static void too_little_shared_memory_is_an_error(void **state)
{
    (void)state;
    assert_contains(pass_live("--transport shm", "short_of_memory", 65536),
                    "cannot reserve 516 KiB of shared memory");
    assert_contains(pass_live(LIVE_SHM, "short_of_memory", 65536), "path tcp\n");
}

static void strangers_and_garbage_are_dropped(void **state)
{
    (void)state;
    pass_live(LIVE_TCP, "strangers", 100);
}

static void valgrind_finds_nothing_in_a_job_over_tcp(void **state)
{
    (void)state;
    require_command("valgrind");
    if (IS_SANITIZED)
        skip_because("under ASan, valgrind cannot run");
    const struct result result =
        run("doppel run -n 2 --nodes 2 valgrind -q --read-inline-info=no \"$SHIPPED/halo\" 3 64");
    assert_status(result, 0);
    assert_lacks(result.err, "==");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_ON_EVERY_TRANSPORT(a_port_is_taken_on_its_own_node_only),
        TEST_ON_EVERY_TRANSPORT(a_frame_comes_with_a_socket_to_its_sender),
        TEST_ON_EVERY_TRANSPORT(a_process_reaches_its_own_ports),
        TEST_ON_EVERY_TRANSPORT(every_size_arrives_whole_and_in_order),
        TEST_IN("small rings", SMALL_RINGS, every_size_arrives_whole_and_in_order),
        TEST_ON_EVERY_TRANSPORT(both_ends_send_at_once),
        TEST_IN("small rings", SMALL_RINGS, both_ends_send_at_once),
        TEST_ON_EVERY_TRANSPORT(frames_may_be_built_in_place),
        TEST_IN("small rings", SMALL_RINGS, frames_may_be_built_in_place),
        TEST_ON_EVERY_TRANSPORT(many_ranks_send_to_each_other),
        TEST_IN("two nodes", TWO_NODES, many_ranks_send_to_each_other),
        TEST_ON_EVERY_TRANSPORT(a_quiet_socket_is_heard_again),
        TEST_ON_EVERY_TRANSPORT(a_stalled_receiver_stops_a_flood),
        TEST_ON_EVERY_TRANSPORT(frames_outlive_their_socket),
        TEST_ON_EVERY_TRANSPORT(a_reply_to_a_closed_socket_loses_no_frame),
        TEST_ON_EVERY_TRANSPORT(handlers_may_close_sockets),
        TEST_ON_EVERY_TRANSPORT(a_closed_port_frees_its_senders),
        TEST_ON_EVERY_TRANSPORT(an_exit_breaks_the_socket),
        TEST_ON_EVERY_TRANSPORT(a_wait_ends_at_its_deadline),
        TEST(the_best_transport_that_reaches_is_chosen),
        ON_LIVE_TRANSPORTS(a_peer_may_vanish_at_any_moment),
        TEST_IN("shm", LIVE_SHM, a_rank_that_is_never_idle_takes_connections),
        TEST_IN("two nodes", TWO_NODES, a_rank_that_is_never_idle_takes_connections),
        ON_LIVE_TRANSPORTS(a_long_wait_uses_no_processor),
        TEST(ranks_wake_each_other_where_membarrier_is_denied),
        TEST(valgrind_finds_nothing_in_a_job_over_tcp),
        TEST(a_socket_closed_behind_a_stream_tells_its_peer),
        TEST(a_frame_in_shared_memory_costs_no_system_call),
        TEST(single_copy_works_until_it_is_denied),
        TEST(too_little_shared_memory_is_an_error),
        TEST(strangers_and_garbage_are_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
