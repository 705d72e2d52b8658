/* What things take in simulated time, and that a run depends on nothing but its inputs. */
#include "support/platforms.h"

#define EXACT 2e-9 /* SimGrid's precision, either way */

static struct result play(const char *options, const char *name, long count)
{
    return run(ON_PLATFORM "%s \"$PROGRAMS/simulation\" %s %ld", options, name, count);
}

static void a_frame_takes_latency_plus_size_over_bandwidth(void **state)
{
    (void)state;
    write_zone(PAIR);
    for (long size = 1; size <= 100000; size *= 100)
        assert_near(figure(play("-n 2", "frame", size), "arrived"), LATENCY + (double)size / BANDWIDTH,
                    EXACT);
}

static void an_mpi_message_pays_only_for_headers_and_handshakes(void **state)
{
    (void)state;
    write_zone(PAIR);
    const int sizes[] = {0, 1000, 65536, 65537, 1000000, soak(20000000, 300000000)};
    for (size_t i = 0; i < sizeof sizes / sizeof sizes[0]; i++) {
        const int crossings = sizes[i] > 65536 ? 3 : 1;
        const double ideal = crossings * LATENCY + sizes[i] / BANDWIDTH;
        const struct result result = run(ON_PLATFORM "-n 2 \"$PROGRAMS/one_way\" %d", sizes[i]);
        assert_near(figure(result, "took"), 1.01 * ideal, 0.01 * ideal);
    }
}

static void ranks_on_one_host_talk_through_memory(void **state)
{
    (void)state;
    write_zone(PAIR);
    const char *options = "-n 2 --nodes 1 --param sim.memory_latency=1us --param sim.memory_bandwidth=1GBps";
    static const struct {
        const char *param;
        double time;
    } ways[] = {{"shm.max_inline=5000", 1e-6 + 2.5e-6},
                {"shm.eager_limit=5000", 1e-6 + 0.1e-6 + 2 * 5e-6},
                {"shm.eager_limit=4000", 1e-6 + 1e-6 + 5e-6},
                {"shm.eager_limit=4000 --param shm.single_copy=off", 1e-6 + 0.1e-6 + 2 * 5e-6}};
    for (size_t i = 0; i < sizeof ways / sizeof ways[0]; i++)
        assert_near(figure(play(text("%s --param %s", options, ways[i].param), "frame", 5000), "arrived"),
                    ways[i].time, EXACT);
}

static void frames_cost_as_they_are_weighed(void **state)
{
    (void)state;
    write_zone(PAIR);
    assert_near(figure(play("-n 2", "weighed", 1000), "arrived"), LATENCY + 1e6 / BANDWIDTH, EXACT);
    assert_near(figure(play("-n 2", "weighed", 0), "arrived"), 0, 0);
}

static void a_small_frame_overtakes_another_senders_large_one(void **state)
{
    (void)state;
    write_cluster(3, "");
    const struct result result = play("-n 3", "overtaking", 0);
    assert_near(figure(result, "first"), 1e-3 + LATENCY, 1e-7);
    assert_near(figure(result, "second"), LATENCY + 300 * 1024 / BANDWIDTH, 1e-7);
}

static void ranks_share_the_cores_of_their_host(void **state)
{
    (void)state;
    write_zone("<host id='a' speed='1Gf' core='2'/>");
    assert_near(figure(play("-n 2", "compute", 3000), "computed"), 3, EXACT);
    assert_near(figure(play("-n 4", "compute", 3000), "computed"), 6, EXACT);
}

static void polling_is_exact_and_long_polling_cheap(void **state)
{
    (void)state;
    write_zone(PAIR);
    const struct result result = play("-n 2 --param sim.poll_time=1 --param sim.poll_count=1", "poll", 7200);
    assert_near(figure(result, "arrived"), 7200 + LATENCY, 1e-7);
    assert_near(figure(result, "waited"), 7200 + LATENCY, 1e-6);
    assert_true(figure(result, "polls") < 100000);
    assert_near(figure(play("-n 1", "glance", 1000), "polled"), 1000 * 100e-9, EXACT);
}

static void waiting_or_polling_in_vain_is_a_deadlock(void **state)
{
    (void)state;
    write_zone(PAIR);
    assert_status(play("-n 2 --timeout 1d --mtbf 100y --report r.json", "wait", 0), 111);
    assert_near(json_number_at("r.json", "makespan"), 0, 0);
    assert_status(
        play("-n 2 --param sim.poll_time=10 --param sim.poll_count=1000 --report r.json", "poll", -1), 111);
    assert_near(json_number_at("r.json", "makespan"), 10, 0.01);
}

static void an_offload_runs_beside_its_rank_and_dies_with_it(void **state)
{
    (void)state;
    write_zone(PAIR);
    assert_near(figure(play("-n 1", "offload", 1), "joined"), 2, EXACT);
    const struct result whole = play("-n 1", "offload", 3);
    assert_near(figure(whole, "joined"), 3, EXACT);
    assert_contains(whole.out, "dozed");
    const struct result restarted = play("-n 1 --restarts 1 --fault 'kill rank=0 at=1'", "offload", 3);
    assert_near(figure(restarted, "joined"), 4, EXACT);
    assert_int_equal(count_of(restarted.out, "dozed"), 1);
}

static void restarts_run_in_flat_memory(void **state)
{
    (void)state;
    write_zone(PAIR);
    const int restarts = soak(500, 10000);
    const struct result result = run("ASAN_OPTIONS=\"$ASAN_OPTIONS:quarantine_size_mb=0\" " ON_PLATFORM
                                     "-n 2 --restarts %d \"$PROGRAMS/simulation\" churn %d",
                                     restarts, restarts);
    assert_lacks(result.out, "dozed");
    assert_near(figure(result, "late"), figure(result, "early"), 4096); /* KiB */
}

static const char *fingerprint(const char *options)
{
    const struct result result =
        run(ON_PLATFORM "-n 4 --mtbf 60 --restarts 100 --report r.json %s \"$SHIPPED/survivor\" c 40 5 1 64",
            options);
    assert_status(result, 0);
    assert_contains(result.out, "digest ba3675bd52a69cc8");
    assert_true(json_number_at("r.json", "restarts") > 0);
    return text("%s%s%s", result.out, result.err, read_file("r.json"));
}

static void one_seed_gives_one_run(void **state)
{
    (void)state;
    write_cluster(4, "");
    write_file("c", "scratch = scratch\npersistent = persistent\nmode = async\n");
    const char *first = fingerprint("--seed 1");
    const char *hash = json_text_at("r.json", "event_hash");
    assert_string_equal(fingerprint("--seed 1"), first);
    fingerprint("--seed 2");
    assert_string_not_equal(json_text_at("r.json", "event_hash"), hash);
}

static void the_hash_and_the_log_cover_each_delivery(void **state)
{
    (void)state;
    write_zone(PAIR);
    const struct result result = play("-n 2 --report r.json --param sim.log_events=on", "frame", 1000);
    assert_contains(result.err, " deliver from=0 to=1 bytes=1000\n");
    assert_near(atof(result.err + strlen("doppel: event ")), LATENCY + 1000 / BANDWIDTH, EXACT);
    const char *hash = json_text_at("r.json", "event_hash");
    assert_status(play("-n 2 --report r.json --cfg network/model:LV08", "frame", 1000), 0);
    assert_string_not_equal(json_text_at("r.json", "event_hash"), hash);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_frame_takes_latency_plus_size_over_bandwidth),
        TEST(an_mpi_message_pays_only_for_headers_and_handshakes),
        TEST(ranks_on_one_host_talk_through_memory),
        TEST(frames_cost_as_they_are_weighed),
        TEST(a_small_frame_overtakes_another_senders_large_one),
        TEST(ranks_share_the_cores_of_their_host),
        TEST(polling_is_exact_and_long_polling_cheap),
        TEST(waiting_or_polling_in_vain_is_a_deadlock),
        TEST(an_offload_runs_beside_its_rank_and_dies_with_it),
        TEST(restarts_run_in_flat_memory),
        TEST(one_seed_gives_one_run),
        TEST(the_hash_and_the_log_cover_each_delivery),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
