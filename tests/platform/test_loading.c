/* Loading platforms: good ones, bad ones, and those whose hosts and links come and go. */
#include "support/platforms.h"

#define SIMULATION "\"$PROGRAMS/simulation\" "

static struct result try_platform(const char *options)
{
    return run(ON_PLATFORM "-n 2 %s " SIMULATION "frame 1", options);
}

static void hosts_go_in_file_order(void **state)
{
    (void)state;
    write_cluster(11, "");
    const struct result result = run(ON_PLATFORM "-n 11 " SIMULATION "host");
    assert_contains(result.out, "2 on n2\n");
    assert_contains(result.out, "10 on n10\n");
    assert_int_equal(count_of(result.err, "\n"), 1);
    assert_contains(result.err, "doppel: completed");
}

static void a_file_that_is_no_platform_is_refused(void **state)
{
    (void)state;
    assert_refused(try_platform(""), "p.xml");
    write_file("p.xml", "");
    assert_refused(try_platform(""), "p.xml");
    write_file("p.xml", "\x7f not XML <<");
    assert_refused(try_platform(""), "p.xml");
    write_platform("<zone id='z' routing='Full'>");
    assert_refused(try_platform(""), "p.xml");
    write_zone("");
    assert_refused(try_platform(""), "no host");
    assert_refused(run("doppel run --platform . " SIMULATION), "directory");
}

static void what_would_abort_simgrid_is_refused(void **state)
{
    (void)state;
    write_file("unsorted.txt", "# down, then up\n2 0\n1 1\n");
    static const char *const cases[][2] = {
        {HOST_A "\n" HOST_A, "p.xml:4: the name 'a' is a duplicate of the <host> on line 3"},
        {HOST_A HOST_B LINK("") "\n" LINK("") ROUTE, "p.xml:4: the name 'l' is a duplicate"},
        {PAIR "\n\n" ROUTE, "p.xml:5: the route from 'a' to 'b' is a duplicate of that on line 3"},
        {PAIR "<route src='b' dst='a'><link_ctn id='l' direction='UP'/></route>", "symmetrical"},
        {"<host id='a' speed='1GHz'/>", "p.xml:3: speed of host 'a': '1GHz' is not a speed"},
        {"<host id='a' speed='1,5Gf'/>" HOST_B, "write a decimal point"},
        {"<host id='a' sped='1Gf'/>", "did you mean 'speed'"},
        {"<hots id='a' speed='1Gf'/>", "did you mean 'host'"},
        {"<host id='a' speed='1Gf' core='0'/>", "p.xml:3: core"},
        {"<host id='a' speed='1Gf' state_file='absent.txt'/>",
         "p.xml:3: the profile 'absent.txt' is missing"},
        {"<host id='a' speed='1Gf' state_file='unsorted.txt'/>", "unsorted.txt:3: the time 1 comes after 2"},
        {"<host id='a' speed='0f'/>" HOST_B LINK("") ROUTE, "p.xml:3: host 'a' has no speed"},
        {HOST_A HOST_B "\n<link id='l' bandwidth='0Bps' latency='1us'/>"
                       "<route src='a' dst='b'><link_ctn id='l'/></route>",
         "p.xml:4: link 'l' has no bandwidth"},
        {HOST_A "<link id='l' bandwidth='100mbps'/>", "'100mbps' is ambiguous"},
        {HOST_A HOST_B LINK("") "<route src='a' dst='b'><link_ctn id='l'/></route>", "give its direction"},
        {HOST_A HOST_B "<route src='a' dst='b'>\n<link_ctn id='x'/></route>",
         "p.xml:4: no link is called 'x'"},
        {"<cluster id='c' radical='0-3' speed='1Gf' bw='-1Bps' lat='0'/>",
         "cluster 'c' has a negative bandwidth"},
        {"<cluster id='c' radical='0-3,2' speed='1Gf' bw='1Bps' lat='0'/>", "mend the radical"},
        {"<cluster id='c' radical='0-3' speed='1Gf' bw='1Bps' lat='0' topology='TORUS' "
         "topo_parameters='2,3'/>",
         "make 6 hosts, but the radical has 4"},
        {"<cluster id='c' radical='0-3' speed='1Gf' bw='1Bps' lat='0'/>\n\n"
         "<zoneRoute src='c' dst='d' gw_src='e' gw_dst='f'/>",
         "p.xml:5: "},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        write_zone(cases[i][0]);
        assert_refused(try_platform(""), cases[i][1]);
    }
    write_platform("<zone id='z' routing='Magic'>" HOST_A "</zone>");
    assert_refused(try_platform(""), "p.xml");
}

#define CLUSTER(more) "<cluster id='c' prefix='n' radical='0-3' speed='1Gf' bw='1GBps' lat='1us' " more "/>"
#define OTHER_CLUSTER "<cluster id='d' prefix='m' radical='0-3' speed='1Gf' bw='1GBps' lat='1us'/>"
#define JOINED(gateway, link)                                                                            \
    CLUSTER("")                                                                                          \
    OTHER_CLUSTER                                                                                        \
    "<link id='wan' bandwidth='1GBps'/>\n<zoneRoute src='c' dst='d' gw_dst='md_router' gw_src='" gateway \
    "'><link_ctn id='" link "'/></zoneRoute>"
#define BYPASS "<bypassRoute src='a' dst='b'><link_ctn id='l' direction='UP'/></bypassRoute>"

static void what_does_not_suit_its_zone_is_refused(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"Full", HOST_A "\n" CLUSTER(""), "p.xml:4: <cluster> cannot share a zone with the <host> on line 3"},
        {"Full", CLUSTER("") OTHER_CLUSTER "<route src='c' dst='d'/>", "clusters with <zoneRoute>"},
        {"Full", JOINED("nc_routr", "wan"),
         "p.xml:4: no host, router or zone is called 'nc_routr' (did you mean 'nc_router'?)"},
        {"Full", JOINED("nc_router", "wna"), "p.xml:4: no link is called 'wna' (did you mean 'wan'?)"},
        {"Full", "<cabinet id='k' radical='0-1' speed='1Gf' bw='1GBps' lat='0'/>",
         "p.xml:3: <cabinet> cannot"},
        {"Full", "<peer id='p' speed='1Gf' bw_in='1' bw_out='1'/>", "choose one of: Vivaldi"},
        {"Full", HOST_A HOST_B "<route src='a' dst='b'/>", "p.xml:3: the route is empty"},
        {"Full", PAIR BYPASS "\n" BYPASS, "p.xml:4: the route from 'a' to 'b' is a duplicate"},
        {"Full", CLUSTER("bb_lat='1us'"), "p.xml:3: cluster 'c' has a bb_lat"},
        {"Full", CLUSTER("router_id='n0'"), "p.xml:3: the name 'n0' is a duplicate"},
        {"Full", CLUSTER("sharing_policy='WIFI'"), "p.xml:3: "},
        {"Full", "<host id='a' speed='1Gf' pstate='1'/>", "p.xml:3: pstate"},
        {"Full", "<host id='a' speed='1Gf' coordinates='1 2'/>", "needs three numbers"},
        {"Full",
         "<host id='a' speed='1Gf'><disk id='d' read_bw='0' write_bw='1'/></host>" HOST_B LINK("") ROUTE,
         "give it a read_bw and a write_bw in p.xml"},
        {"None", PAIR, "p.xml:3: <route> cannot stand in a zone with routing=\"None\""},
        {"Cluster", PAIR, "makes its own routes"},
        {"Cluster", HOST_A "<host_link id='a' up='x' down='x'/>", "p.xml:3: no link is called 'x'"},
        {"Vivaldi", HOST_A HOST_B, "p.xml:3: host 'a' is in a Vivaldi zone"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        write_platform(text("<zone id='z' routing='%s'>%s</zone>", cases[i][0], cases[i][1]));
        assert_refused(try_platform(""), cases[i][2]);
    }
    write_platform(CLUSTER("") "\n" OTHER_CLUSTER);
    assert_refused(try_platform(""), "p.xml:4: a platform has one outermost zone");
    write_zone(JOINED("nc_router", "wan"));
    assert_status(try_platform("--host n0,m0"), 0);
}

static void a_profile_that_cannot_loop_is_refused(void **state)
{
    (void)state;
    write_zone("<host id='a' speed='1Gf' speed_file='a.txt'/>" HOST_B LINK("") ROUTE);
    static const char *const cases[][2] = {
        {"PERIODICITY 0\n0 1\n", "a.txt: it repeats in no time"},
        {"0 1\nLOOPAFTER 0\n", "a.txt: it repeats in no time"},
        {"PERIODICITY 1.0\n0 1\n11 0.5\n", "write LOOPAFTER"},
        {"PERIODICITY x\n0 1\n", "a.txt:1: PERIODICITY needs a number"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        write_file("a.txt", cases[i][0]);
        assert_refused(try_platform(""), cases[i][1]);
    }
    write_file("a.txt", "DET 1 DET 1\n");
    assert_status(try_platform(""), 0);
    write_file("a.txt", "");
    assert_contains(try_platform("").err, "warning: p.xml:3: the profile 'a.txt' is empty");
}

static void hosts_without_a_route_are_refused(void **state)
{
    (void)state;
    static const char *const routings[] = {"Full", "Floyd", "Dijkstra", "None"};
    for (size_t i = 0; i < sizeof routings / sizeof routings[0]; i++) {
        write_platform(text("<zone id='z' routing='%s'>" HOST_A HOST_B "</zone>", routings[i]));
        assert_refused(try_platform(""), "no route from host 'a' to host 'b'");
    }
    write_zone("<host id='hub' speed='1Gf'/>" HOST_A HOST_B LINK(
        "") "<route src='hub' dst='a'><link_ctn id='l' direction='UP'/></route>"
            "<route src='hub' dst='b'><link_ctn id='l' direction='UP'/></route>");
    assert_refused(run(ON_PLATFORM "-n 3 " SIMULATION "churn 20"), "no route from host 'a' to host 'b'");
}

#define JOIN(from, to) "<route src='" from "' dst='" to "'><link_ctn id='l'/></route>"
#define ONE_LINK "<link id='l' bandwidth='1GBps' latency='1us'/>"
#define JOIN_ZONES(from, to, out, in) \
    "<zoneRoute src='" from "' dst='" to "' gw_src='" out "' gw_dst='" in "'><link_ctn id='l'/></zoneRoute>"

static void write_star(const char *routing, int hosts, int routes)
{
    assert_status(run("{ echo \"<platform><zone id='z' routing='%s'>" ONE_LINK
                      "\"; seq -f \"<host id='h%%g' speed='1Gf'/>\" %d;"
                      "seq -f \"" JOIN("h1", "h%%g") "\" 2 %d; echo \"" JOIN(
                          "h%d", "h%d") "</zone></platform>\"; } >p.xml",
                      routing, hosts, routes, hosts - 1, hosts),
                  0);
}

static void shortest_routes_are_found_in_any_zone(void **state)
{
    (void)state;
    write_star("Dijkstra", 4, 2);
    assert_refused(try_platform("--host h1,h3"), "no route from host 'h1' to host 'h3'");
    assert_near(figure(try_platform("--host h3,h4"), "arrived"), 1e-6, 1e-8);
    write_star("Floyd", 6000, 5999);
    assert_near(figure(try_platform("--host h2,h6000"), "arrived"), 3e-6, 1e-8);
    write_star("Floyd", 6000, 2);
    assert_refused(try_platform(""), "the limit is 5000");
    write_platform("<zone id='z' routing='Dijkstra'>" CLUSTER("") OTHER_CLUSTER
                   "<zone id='y' routing='Full'>" HOST_A "</zone>" ONE_LINK JOIN_ZONES("y", "c", "a", "n0")
                       JOIN_ZONES("c", "d", "n1", "md_router") "</zone>");
    assert_near(figure(try_platform("--host a,m0"), "arrived"), 5e-6, 1e-8);
}

static void a_bad_setting_is_refused(void **state)
{
    (void)state;
    write_zone(PAIR);
    static const char *const settings[] = {
        "no/such:1",           "network/model:Magic", "network/model:help", "network/TCP-gamma:x",
        "contexts/nthreads:2", "plugin:help",         "contexts/factory:x", "contexts/stack-size:0",
        "network/model:ns-3",  "tracing:yes"};
    for (size_t i = 0; i < sizeof settings / sizeof settings[0]; i++)
        assert_refused(try_platform(text("--cfg %s", settings[i])), settings[i]);
}

static void the_platform_and_then_the_user_choose_the_model(void **state)
{
    (void)state;
    write_platform("<config><prop id='network/model' value='LV08'/><prop id='tracing' value='yes'/></config>"
                   "<zone id='z' routing='Full'>" PAIR "</zone>");
    assert_near(figure(try_platform(""), "arrived"), 13.01 * LATENCY, 1e-7);
    assert_near(figure(try_platform("--cfg network/model:CM02"), "arrived"), LATENCY, 1e-7);
}

static void a_host_goes_off_and_on_with_its_profile(void **state)
{
    (void)state;
    write_zone(HOST_A "<host id='b' speed='1Gf' state_file='b.txt'/>" LINK("") ROUTE);
    write_file("b.txt", "3 0\n5 1\n");
    const struct result lost = run(ON_PLATFORM "-n 2 " SIMULATION "linger 100");
    assert_status(lost, 112);
    assert_contains(lost.err, "b crashed at 3 s");
    assert_int_equal(count_of(lost.err, "\n"), 1);

    const struct result mended =
        run(ON_PLATFORM "-n 2 --restarts 1 --downtime 4 " SIMULATION "compute 10000");
    assert_near(figure(mended, "computed"), 3 + 4 + 10, 1e-6);

    write_file("b.txt", "0 0\n5 1\n");
    assert_near(
        figure(run(ON_PLATFORM "-n 2 --restarts 1 --downtime 6 " SIMULATION "compute 1000"), "computed"),
        6 + 1, 1e-6);
}

static void a_link_that_is_down_is_waited_out(void **state)
{
    (void)state;
    write_zone(HOST_A HOST_B FAILING_LINK);
    static const char *const profiles[] = {"0 0\n8 1\n", "0.001 0\n8 1\n",
                                           "0.001 0\n0.0015 1\n0.003 0\n8 1\n"};
    for (size_t i = 0; i < sizeof profiles / sizeof profiles[0]; i++) {
        write_file("l.txt", profiles[i]);
        assert_near(figure(run(ON_PLATFORM "-n 2 " SIMULATION "frame 300000"), "arrived"), 8.5, 0.51);
    }
    const struct result lost = run(ON_PLATFORM "-n 2 --param failover.timeout=5s " SIMULATION "frame 300000");
    assert_near(figure(lost, "missed"), 500, 1e-6);
    assert_contains(lost.out, "the route to host 'b' was down for 5 s");

    const struct result job = run(ON_PLATFORM "-n 2 --param failover.timeout=5s \"$SHIPPED/halo\" 100 1024");
    assert_int_not_equal(job.status, 0);
    assert_contains(job.err, "was down for 5 s");
}

static void speed_and_latency_follow_their_profiles(void **state)
{
    (void)state;
    write_zone("<host id='a' speed='1Gf' speed_file='a.txt'/>" HOST_B LINK("latency_file='l.txt'") ROUTE);
    write_file("a.txt", "1 0.5\n");
    write_file("l.txt", "0.00005 0.0002\n");
    assert_near(figure(run(ON_PLATFORM "-n 1 " SIMULATION "compute 2000"), "computed"), 3, 1e-6);
    assert_near(figure(try_platform(""), "arrived"), LATENCY, 1e-7);
    assert_near(figure(run(ON_PLATFORM "-n 2 \"$PROGRAMS/one_way\" 0"), "took"), 2 * LATENCY, 1e-6);
}

static void digests_hold_on_simgrids_own_platforms(void **state)
{
    (void)state;
    if (!getenv("DOPPEL_SIMGRID_PLATFORMS"))
        skip_because("DOPPEL_SIMGRID_PLATFORMS is not set");
    static const char *const platforms[] = {"g5k", "cluster_fat_tree", "small_platform"};
    static const char *const cases[][3] = {
        {"-n 4", "halo 20 1024", "68d9e3ee8f008604"},
        {"-n 6", "halo 20 1024", "9a2bec62686f7c06"},
        {"-n 4", "halo 10 1048576", "83b2069bb482b304"},
        {"-n 4", "survivor veloc.cfg 40 5 1 64", "ba3675bd52a69cc8"},
        {"-n 8 --restarts 1 --fault 'kill rank=1 at=22'", "survivor veloc.cfg 40 5 1 64", "9c5747007c401b42"},
    };
    write_file("veloc.cfg", "scratch = scratch\npersistent = persistent\nmode = async\n");
    for (size_t p = 0; p < sizeof platforms / sizeof platforms[0]; p++) {
        for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
            const struct result result =
                run("doppel run --platform \"$DOPPEL_SIMGRID_PLATFORMS/%s.xml\" %s \"$SHIPPED\"/%s",
                    platforms[p], cases[i][0], cases[i][1]);
            assert_status(result, 0);
            assert_contains(result.out, text("digest %s\n", cases[i][2]));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(hosts_go_in_file_order),
        TEST(a_file_that_is_no_platform_is_refused),
        TEST(what_would_abort_simgrid_is_refused),
        TEST(what_does_not_suit_its_zone_is_refused),
        TEST(a_profile_that_cannot_loop_is_refused),
        TEST(hosts_without_a_route_are_refused),
        TEST(shortest_routes_are_found_in_any_zone),
        TEST(a_bad_setting_is_refused),
        TEST(the_platform_and_then_the_user_choose_the_model),
        TEST(a_host_goes_off_and_on_with_its_profile),
        TEST(a_link_that_is_down_is_waited_out),
        TEST(speed_and_latency_follow_their_profiles),
        TEST(digests_hold_on_simgrids_own_platforms),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
