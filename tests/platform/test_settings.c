/* Each of SimGrid's settings takes effect or is refused, in a platform's <config> and in --cfg alike. */
#include "support/platforms.h"

#define IN_FILE "file"
#define IN_OPTION "option"
#define TEST_IN_BOTH_PLACES(function) \
    TEST_IN("<config>", IN_FILE, function), TEST_IN("--cfg", IN_OPTION, function)

#define FAR       \
    HOST_A HOST_B \
        "<link id='l' bandwidth='1GBps' latency='10ms'/><route src='a' dst='b'><link_ctn id='l'/></route>"

/* `settings` are KEY:VALUE, between blanks. */
static struct result run_with(void **state, const char *settings, const char *zone, const char *job)
{
    const char *props = "", *options = "";
    for (char *rest = (char *)(uintptr_t)text("%s", settings), *word; (word = strsep(&rest, " ")) && *word;) {
        if (strcmp(*state, IN_OPTION) == 0)
            options = text("%s --cfg '%s'", options, word);
        else
            props = text("%s<prop id='%.*s' value='%s'/>", props, (int)strcspn(word, ":"), word,
                         strchr(word, ':') + 1);
    }
    write_platform(text("<config>%s</config><zone id='z' routing='Floyd'>%s</zone>", props, zone));
    return run(ON_PLATFORM "%s %s", options, job);
}

static double arrival(void **state, const char *settings, const char *zone, int bytes)
{
    return figure(run_with(state, settings, zone, text("-n 2 \"$PROGRAMS/simulation\" frame %d", bytes)),
                  "arrived");
}

static struct result call_times(void **state, const char *settings, int bytes)
{
    return run_with(state, settings, PAIR, text("-n 2 \"$PROGRAMS/call_times\" %d", bytes));
}

static void a_window_and_cross_traffic_act_only_when_asked_for(void **state)
{
    assert_near(arrival(state, "", FAR, 100000), 0.01 + 1e-4, 1e-8);
    assert_near(arrival(state, "network/model:CM02 host/model:default", FAR, 100000), 0.01 + 1e-4, 1e-8);
    assert_near(arrival(state, "network/crosstraffic:yes", FAR, 100000), 0.01 + 1.05e-4, 1e-8);
    assert_near(arrival(state, "network/TCP-gamma:100000", FAR, 100000), 0.01 + 0.02, 1e-8);
    assert_near(arrival(state, "network/model:LV08", FAR, 100000), 0.1301 + 1e5 / (0.97 * 4194304 / 0.02),
                1e-8);
    assert_near(arrival(state, "network/model:SMPI", FAR, 100000),
                0.116436 + 1e5 / (0.940694 * 4194304 / 0.02), 1e-8);
}

#define SPUR(host, latency)                                                                          \
    "<host id='" host "' speed='1Gf'/><link id='" host "' bandwidth='1PBps' latency='" latency "'/>" \
    "<route src='" host "' dst='r'><link_ctn id='" host "'/></route>"

static void flows_share_by_latency_only_when_asked_to(void **state)
{
    static const char zone[] = SPUR("near", "1us") SPUR("far", "3us") HOST_A HOST_B
        "<router id='r'/><link id='l' bandwidth='1MBps' sharing_policy='SPLITDUPLEX'/>"
        "<route src='r' dst='a'><link_ctn id='l' direction='UP'/></route>"
        "<route src='r' dst='b'><link_ctn id='l' direction='UP'/></route>";
    static const char job[] = "-n 4 \"$PROGRAMS/transfers\" 0 1000000 0:2 1:3";
    assert_near(figure(run_with(state, "", zone, job), "0:2"), 2, 1e-3);
    /* The weights are 1 + 1 and 3 + 1 microseconds. */
    assert_near(figure(run_with(state, "network/weight-S:1", zone, job), "0:2"), 1.5, 1e-3);
}

static void factors_go_by_size_under_every_model(void **state)
{
    static const char factors[] = "smpi/bw-factor:1000:0.25;0:0.5 smpi/lat-factor:0:2;1000:3";
    static const char *const models[] = {"", " network/model:SMPI", " network/model:LV08"};
    for (size_t i = 0; i < sizeof models / sizeof *models; i++) {
        const char *settings = text("%s%s", factors, models[i]);
        assert_near(arrival(state, settings, PAIR, 1000), 2 * LATENCY + 2000 / BANDWIDTH, 1e-8);
        assert_near(arrival(state, settings, PAIR, 2000), 3 * LATENCY + 8000 / BANDWIDTH, 1e-8);
    }
    assert_near(arrival(state, "network/model:SMPI network/latency-factor:2 network/bandwidth-factor:0.5",
                        PAIR, 1000),
                2 * LATENCY + 2000 / BANDWIDTH, 1e-8);
    assert_near(arrival(state, "network/model:Constant network/latency-factor:2", HOST_A HOST_B, 1000), 2,
                1e-8);
}

static void overheads_are_paid_in_the_calls_that_smpi_charges(void **state)
{
    static const char overheads[] = "smpi/os:0:1ms:1e-6;500:2ms:1e-6 smpi/ois:0:4ms:0 smpi/or:0:8ms:0";
    const struct result small = call_times(state, overheads, 1000);
    assert_near(figure(small, "blocking"), 0.003, 1e-6);
    assert_near(figure(small, "immediate"), 0.004, 1e-6);
    assert_near(figure(small, "receive"), 0.008, 1e-6);
    const struct result large = call_times(state, overheads, 100000);
    assert_near(figure(large, "immediate"), 0.004, 1e-6);
    assert_near(figure(large, "receive"), 2 * LATENCY + 1e5 / BANDWIDTH, 1e-5);
    assert_near(figure(run_with(state, overheads, PAIR, "-n 2 \"$PROGRAMS/one_way\" 0"), "took"),
                0.009 + LATENCY, 1e-6);

    const struct result own =
        run_with(state, overheads,
                 HOST_A "<host id='b' speed='1Gf'><prop id='smpi/or' value='0:1:0'/></host>" LINK("") ROUTE,
                 "-n 2 \"$PROGRAMS/call_times\" 8");
    assert_near(figure(own, "receive"), 1, 1e-6);
}

static void other_calls_take_the_times_that_are_given(void **state)
{
    const struct result result = call_times(state, "smpi/init:1 smpi/test:0.01 smpi/iprobe:0.02", 8);
    assert_near(figure(result, "started"), 1, 1e-6);
    assert_near(figure(result, "test"), 0.01, 1e-6);
    assert_near(figure(result, "probe"), 0.02, 1e-6);
    assert_near(figure(call_times(state, "smpi/wtime:0.001", 8), "clock"), 0.001, 1e-6);
}

static void the_thresholds_are_the_eager_limit(void **state)
{
    assert_near(figure(call_times(state, "smpi/send-is-detached-thresh:1000", 999), "blocking"), 0, 1e-6);
    assert_near(figure(call_times(state, "smpi/send-is-detached-thresh:1000", 1000), "blocking"), 5, 1e-3);
    assert_near(figure(call_times(state, "smpi/async-small-thresh:200000", 100000), "receive"), 0, 1e-6);
    assert_near(figure(run_with(state, "smpi/send-is-detached-thresh:1000", PAIR,
                                "-n 2 --param net.eager_limit=2000 \"$PROGRAMS/call_times\" 1000"),
                       "blocking"),
                0, 1e-6);
}

static void computation_is_measured_as_the_settings_say(void **state)
{
    static const char job[] = "-n 2 --compute auto --report r.json \"$PROGRAMS/one_way\" 8";
    assert_status(run_with(state, "smpi/simulate-computation:no", PAIR, job), 0);
    assert_string_equal(json_text_at("r.json", "compute_mode"), "declared");

    static const char replay[] =
        "-n 2 --compute measured --compute-replay times --report r.json \"$PROGRAMS/one_way\" 8000000";
    assert_status(run_with(state, "", PAIR,
                           "-n 2 --compute measured --compute-record times \"$PROGRAMS/one_way\" 8000000"),
                  0);
    assert_status(run_with(state, "", PAIR, text("--param compute.reference_speed=1e15 %s", replay)), 0);
    const double expected = json_number_at("r.json", "makespan");
    assert_status(run_with(state, "smpi/host-speed:1Pf", PAIR, replay), 0);
    assert_near(json_number_at("r.json", "makespan"), expected, 0);
}

static void what_is_not_modelled_is_refused_by_name(void **state)
{
    static const char *const cases[][2] = {
        {"network/model:ns-3", "ns-3"},
        {"smpi/coll-selector:mpich", "--param coll."},
        {"smpi/reduce_scatter:ompi", "smpi/reduce-scatter"},
        {"smpi/cpu-threshold:1", "smpi/cpu-threshold"},
        {"smpi/comp-adjustment-file:f", "smpi/comp-adjustment-file"},
        {"smpi/bw-facter:0:1", "did you mean 'smpi/bw-factor'"},
        {"smpi/async-small-thresh:1000", "one eager limit"},
        {"smpi/IB-penalty-factors:1;1;1", "no effect under the model CM02"},
        {"host/model:ptask_L07 network/crosstraffic:1", "no effect under the model ptask_L07"},
        {"smpi/lat-factor:0:2 network/latency-factor:2", "keep one of them"},
        {"plugin:host_dvfs", "plugin"},
        {"cmonkey/time:1", "--fault"},
        {"smpi/bw-factor:0:0", "above 0"},
        {"smpi/os:0:1", "SIZE:SECONDS:SECONDS_PER_BYTE"},
        {"smpi/host-speed:fast", "smpi/host-speed"},
        {"surf/precision:0", "surf/precision"},
        {"precision/timing:0", "above 0"},
        {"network/weight-S:-1", "network/weight-S"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_refused(call_times(state, cases[i][0], 8), cases[i][1]);
}

static void what_bears_on_no_time_changes_nothing(void **state)
{
    assert_near(arrival(state,
                        "cpu/optim:TI network/optim:Full smpi/privatization:yes smpi/coll-selector:default "
                        "smpi/cpu-threshold:0.000001 plugin:host_energy network/model:raw "
                        "host/model:compound precision/work-amount:1e-5",
                        PAIR, 1000),
                LATENCY + 1000 / BANDWIDTH, 1e-8);
}

static void a_file_does_not_choose_how_the_simulator_runs(void **state)
{
    assert_near(arrival(state, "contexts/stack-size:16 contexts/nthreads:4 debug/breakpoint:0 tracing:yes",
                        PAIR, 1000),
                LATENCY + 1000 / BANDWIDTH, 1e-8);
    assert_refused(call_times(state, "smpi/init:1 smpi/init:2", 8), "has another value");
    assert_status(
        run_with(state, "network/model:ns-3", PAIR, "--cfg network/model:CM02 \"$PROGRAMS/one_way\" 8"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_IN_BOTH_PLACES(a_window_and_cross_traffic_act_only_when_asked_for),
        TEST_IN_BOTH_PLACES(flows_share_by_latency_only_when_asked_to),
        TEST_IN_BOTH_PLACES(factors_go_by_size_under_every_model),
        TEST_IN_BOTH_PLACES(overheads_are_paid_in_the_calls_that_smpi_charges),
        TEST_IN_BOTH_PLACES(other_calls_take_the_times_that_are_given),
        TEST_IN_BOTH_PLACES(the_thresholds_are_the_eager_limit),
        TEST_IN_BOTH_PLACES(computation_is_measured_as_the_settings_say),
        TEST_IN_BOTH_PLACES(what_is_not_modelled_is_refused_by_name),
        TEST_IN_BOTH_PLACES(what_bears_on_no_time_changes_nothing),
        TEST_IN("<config>", IN_FILE, a_file_does_not_choose_how_the_simulator_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
