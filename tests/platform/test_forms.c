/* Platform files as people save them, `doppel platform`, and changes to a platform's figures. */
#include "base/random.h"
#include "support/platforms.h"

#define FRAME "\"$PROGRAMS/simulation\" frame 100000"

/* Of 100 kB from the first host to the second. */
static double arrival(const char *options)
{
    return figure(run(ON_PLATFORM "-n 2 %s " FRAME, options), "arrived");
}

static void saved_forms_give_the_same_answer(void **state)
{
    (void)state;
    write_zone(PAIR);
    const double expected = arrival("");
    assert_near(expected, LATENCY + 1e5 / BANDWIDTH, 1e-6);
    assert_status(run("cp p.xml clean.xml"), 0);
    static const char *const savings[] = {
        "(printf '\\357\\273\\277'; cat)",
        "iconv -t UTF-16",
        "(printf '\\376\\377'; iconv -t UTF-16BE)",
        "(echo; echo; cat)",
        "sed 's/$/\\r/'",
        "grep -v DOCTYPE",
        "sed 's|SYSTEM.*|SYSTEM \"simgrid.dtd\">|'",
        "sed 's|SYSTEM.*|[<!ENTITY r \"100\\&u;\"><!ENTITY u \"MBps\">]>|; s/100MBps/\\&r;/'",
        "sed \"s|SYSTEM.*|[<!ENTITY a \\\"" HOST_A "\\\">]>|; 3s|" HOST_A "|\\&a;|\"",
        "sed 's|<zone|<!-- caf\351 -- b ---><zone xmlns=\"urn:x\"|'",
        "sed \"s/'a'/'n\303\251'/g\"",
        "sed \"s/'a'/'n\303\251'/g; 1s/?>/ encoding='ISO-8859-1'&/\" | iconv -f UTF-8 -t LATIN1",
        "sed \"s|" HOST_B "||; s|</zone>|" HOST_B "&|\"",
        "sed \"s/id='z'/id='a'/; s/speed=/core='1.0' &/\"",
        "sed 's/100MBps/0.1 GB\\/s/; s/100us/100\302\265s/; s/1Gf/1 GFLOPS/g; s/Full/full/'",
        "sed \"s/4\\.1/3/; s/zone/AS/g; s/speed='1Gf'/power='1e9' state='ON'/g; s/SPLIT/FULL/\"",
        "sed 's/4\\.1/3/; s/100MBps/1E8/; s/100us/0.0001/'",
    };
    for (size_t i = 0; i < sizeof savings / sizeof *savings; i++) {
        assert_status(run("cat clean.xml | %s >p.xml && ! cmp -s clean.xml p.xml", savings[i]), 0);
        assert_near(arrival(""), expected, 1e-12);
    }
}

static void version_3_states_count(void **state)
{
    (void)state;
    write_zone("<host id='a' power='1e9' availability='0.50' state='on'/>\n<host id='b' power='1e9' "
               "state='OFF'/>" LINK("state='ON'") ROUTE);
    assert_near(figure(run(ON_PLATFORM "-n 1 \"$PROGRAMS/simulation\" compute 1000"), "computed"), 2, 1e-6);
    assert_refused(run(ON_PLATFORM "-n 2 " FRAME), "p.xml:4: host 'b' has state=\"OFF\"");
    write_cluster(2, "");
    assert_status(run("sed -i \"s/speed=/availability_file='' state_file='' power=/\" p.xml"), 0);
    assert_true(arrival("") > 0);
    assert_status(run("sed -i \"s/state_file='/&s.txt/\" p.xml"), 0);
    assert_refused(run(ON_PLATFORM "-n 2 " FRAME), "the profile 's.txt' is missing");
    write_zone("<host id='a' power='1' speed='2'/>");
    assert_refused(run("doppel platform p.xml"), "'power' is the old name of 'speed'");
}

static void old_settings_are_understood(void **state)
{
    (void)state;
    write_platform("<config><prop id='network/latency_factor' value='3'/><prop id='TCP_gamma' value='0'/>"
                   "<prop id='workstation/model' value='compound'/>\n<prop id='smpi/keep_temps' value='yes'/>"
                   "</config><zone id='z' routing='Full'>" PAIR "</zone>");
    assert_near(arrival(""), 3 * LATENCY + 1e5 / BANDWIDTH, 1e-6);
    assert_contains(run("doppel platform p.xml").err, "p.xml:4: the setting 'smpi/keep-temps' has no effect");
    assert_refused(run(ON_PLATFORM "--cfg network/modle:CM02 " FRAME), "did you mean 'network/model'");
    assert_status(run("sed -i s,smpi/keep_temps,network/modle, p.xml"), 0);
    assert_refused(run("doppel platform p.xml"),
                   "p.xml:4: SimGrid has no setting 'network/modle' (did you mean 'network/model'?)");
}

static void a_misspelt_property_is_refused(void **state)
{
    (void)state;
    write_cluster(
        2, "<prop id='doppel.cost.copy' value='1us'/><prop id='doppel.storage.local_read' value='1GBps'/>"
           "<prop id='wattage_off' value='1'/><prop id='other.cost' value='1'/>");
    assert_string_equal(run("doppel platform p.xml").err, "");
    static const char *const cases[][2] = {{"doppel.cost.cpoy", "doppel.cost.copy"},
                                           {"dopel.cost.start", "doppel.cost.start"},
                                           {"doppel.storage.local-write", "doppel.storage.local_write"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        write_cluster(2, text("<prop id='%s' value='1'/>", cases[i][0]));
        assert_refused(
            run(ON_PLATFORM "-n 2 " FRAME),
            text("p.xml:3: the property '%s' is unknown (did you mean '%s'?)", cases[i][0], cases[i][1]));
    }
}

static void an_accented_name_is_kept(void **state)
{
    (void)state;
    write_zone("<host id='n&#233;' speed='1Gf'/>");
    assert_contains(run(ON_PLATFORM "--host n\303\251 \"$PROGRAMS/simulation\" host").out,
                    "0 on n\303\251\n");
}

static void a_profile_may_be_absolute_and_shared(void **state)
{
    (void)state;
    write_file("half.txt", "\357\273\2770\t0.5\r\n");
    const char *host = text("speed='1Gf' speed_file='%s/half.txt'", run("printf %%s \"$PWD\"").out);
    write_zone(text("<host id='a' %s/><host id='b' %s/>", host, host));
    assert_near(figure(run(ON_PLATFORM "-n 1 \"$PROGRAMS/simulation\" compute 1000"), "computed"), 2, 1e-6);
}

static void a_doubt_is_a_warning_until_the_job_needs_the_element(void **state)
{
    (void)state;
    write_zone(PAIR "\n<host id='c' speed='0'/>\n<link id='m' bandwidth='0'/>");
    const char *const commands[] = {ON_PLATFORM "-n 2 " FRAME, "doppel platform p.xml"};
    for (size_t i = 0; i < 2; i++) {
        const struct result result = run("%s", commands[i]);
        assert_status(result, 0);
        assert_contains(result.err, "warning: p.xml:4: host 'c' has no speed; give it one");
        assert_contains(result.err, "warning: p.xml:5: link 'm' has no bandwidth");
    }
    assert_contains(run("doppel platform p.xml").err, "warning: p.xml: no route from host 'a' to host 'c'");
    assert_refused(run(ON_PLATFORM "-n 3 " FRAME), "p.xml:4: host 'c' has no speed");
}

static void no_other_file_is_read(void **state)
{
    (void)state;
    write_file("hosts.txt", PAIR);
    write_file("outside.dtd", "<!ENTITY hosts SYSTEM 'hosts.txt'>");
    static const char *const types[] = {"[<!ENTITY hosts SYSTEM 'hosts.txt'>]", "SYSTEM 'outside.dtd'",
                                        "[<!ENTITY % more SYSTEM 'outside.dtd'> %more;]"};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        write_file("p.xml", text("<!DOCTYPE platform %s><platform version='4.1'>"
                                 "<zone id='z' routing='Full'>&hosts;</zone></platform>",
                                 types[i]));
        assert_refused(run("doppel platform p.xml"), "hosts");
    }
}

static struct result check_under_a_cap(void)
{
    return run("%s doppel platform p.xml", IS_SANITIZED ? "" : "ulimit -v 600000;");
}

static void limits_are_named(void **state)
{
    (void)state;
    assert_status(run("truncate -s 2G p.xml"), 0);
    assert_refused(check_under_a_cap(), "limit of 256 MiB");
    write_cluster(2000000000, "");
    assert_refused(check_under_a_cap(), "limit of 1000000");
    assert_status(run("(echo '<platform>'; yes '<zone>' | head -n 100000) >p.xml"), 0);
    assert_refused(check_under_a_cap(), "deeper than the limit of 200");

    const char *entities = "<!ENTITY e0 'ha'>";
    for (int i = 1; i < 40; i++)
        entities = text("%s<!ENTITY e%d '&e%d;&e%d;'>", entities, i, i - 1, i - 1);
    write_file("p.xml", text("<!DOCTYPE platform [%s]><platform version='&e39;'/>", entities));
    assert_refused(check_under_a_cap(), "entities expand past the limit");
    assert_status(run("(printf '<!DOCTYPE platform [<!ENTITY e \"%%0500000d\">]><platform>' 0;"
                      "yes '&e;' | head -n 50000; echo '</platform>') >p.xml"),
                  0);
    assert_refused(check_under_a_cap(), "entities expand past the limit");
    if (IS_SANITIZED)
        return;
    write_cluster(300000, "");
    assert_refused(check_under_a_cap(), "ulimit -v");
    assert_refused(run("ulimit -v 200000; " ON_PLATFORM "--host 'n[0-99999][0-99999]' " FRAME),
                   "more than 4194304 names");
    assert_contains(run("ulimit -v 100000; " ON_PLATFORM "--host 'n[0-3999999]' " FRAME).err, "ulimit -v");
}

static void the_summary_and_a_route(void **state)
{
    (void)state;
    const struct result summary = run("doppel platform \"$PLATFORMS/fat-tree.xml\"");
    assert_status(summary, 0);
    assert_string_equal(summary.err, "");
    assert_contains(summary.out, "64 hosts\n  names       node-[0-63]\n");
    assert_contains(summary.out, "192 links\n  bandwidth   12.5 GB/s\n");

    const struct result route = run("doppel platform \"$PLATFORMS/fat-tree.xml\" --route node-0 node-63");
    assert_int_equal(count_of(route.out, "12.5 GB/s       1 us\n"), 4);
    assert_contains(route.out, "4 us\n");
    const struct result cut =
        run("doppel run -n 64 " SIMULATED " --fault 'cut link=%.*s at=0' \"$SHIPPED/halo\" 1 8",
            (int)strcspn(route.out, " "), route.out);
    assert_contains(cut.err, "was down");
    assert_refused(run("doppel platform \"$PLATFORMS/fat-tree.xml\" --route node-0 nod-1"),
                   "did you mean 'node-1'");
    assert_refused(run("doppel run -n 2 " SIMULATED " --fault 'cut link=%.*sx at=0' \"$SHIPPED/halo\" 1 8",
                       (int)strcspn(route.out, " "), route.out),
                   "did you mean");
    assert_refused(run("doppel platform"), "no platform");
    assert_refused(run("doppel platform --rout a b"), "did you mean 'route'");
    assert_refused(run("doppel explore --sav a b"), "did you mean 'save'");
    assert_refused(run("doppel rnu"), "did you mean 'run'");
}

static void figures_change_without_editing_the_file(void **state)
{
    (void)state;
    write_zone(PAIR);
    assert_near(arrival("--link-bandwidth 1GBps --link-latency l=3x"), 3 * LATENCY + 1e-4, 1e-6);
    assert_near(arrival("--link-bandwidth 1GBps --link-bandwidth '?=0.5x'"), LATENCY + 2e-4, 1e-6);
    assert_near(
        figure(run(ON_PLATFORM "-n 1 --host-speed a=4Gf \"$PROGRAMS/simulation\" compute 1000"), "computed"),
        0.25, 1e-6);
    assert_contains(run("doppel platform p.xml --disk-bandwidth local=0.5x").out,
                    "local       read 1.5 GB/s, write 1 GB/s");
    write_zone("<host id='a' speed='1Gf'><disk id='d' read_bw='1GBps' write_bw='2GBps'/></host>");
    assert_contains(run("doppel platform p.xml --disk-bandwidth 3x").out,
                    "local       read 3 GB/s, write 6 GB/s");
    assert_refused(run("doppel platform p.xml --host-speed b=2x"), "an id like 'b'");
    assert_refused(run("doppel platform p.xml --link-bandwidth 0"), "above 0");
}

static void whatever_simgrid_ships_loads(void **state)
{
    (void)state;
    if (!getenv("DOPPEL_SIMGRID_PLATFORMS"))
        skip_because("DOPPEL_SIMGRID_PLATFORMS is not set");
    assert_status(
        run("for file in \"$DOPPEL_SIMGRID_PLATFORMS\"/*.xml; do doppel platform \"$file\" || exit; done"),
        0);
}

/* Whatever a few edits make of a platform, it loads or is refused in one line. */
static void a_damaged_platform_never_crashes(void **state)
{
    (void)state;
    write_platform(
        "<zone id='z' routing='Floyd'><cluster id='c' prefix='n' radical='0-3' speed='1Gf' bw='1GBps' "
        "lat='1us' topology='FAT_TREE' topo_parameters='2;2,2;1,2;1,1'/><zone id='y' routing='Full'>" PAIR
        "</zone><link id='k' bandwidth='9Bps'/></zone>");
    assert_status(run("doppel platform p.xml"), 0);
    const char *clean = read_file("p.xml");
    struct dp_random random = dp_random_stream(1, "platform");
    for (int round = 0; round < soak(60, 5000); round++) {
        char *damaged = strdup(clean);
        for (int edits = 0; edits < 2;) { /* within values, since the rest is libxml2's to refuse */
            char *letter = damaged + dp_random_below(&random, strlen(clean));
            if (!strchr("'<>= ", *letter) && letter[strcspn(letter, "'=")] == '\'' && ++edits)
                *letter = "0129-,;.abnz "[dp_random_below(&random, 13)];
        }
        write_file("p.xml", damaged);
        free(damaged);
        const struct result result = run("doppel platform p.xml");
        if (result.status != 0)
            assert_refused(result, "p.xml");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(saved_forms_give_the_same_answer),
        TEST(version_3_states_count),
        TEST(old_settings_are_understood),
        TEST(a_misspelt_property_is_refused),
        TEST(an_accented_name_is_kept),
        TEST(a_profile_may_be_absolute_and_shared),
        TEST(a_doubt_is_a_warning_until_the_job_needs_the_element),
        TEST(no_other_file_is_read),
        TEST(limits_are_named),
        TEST(the_summary_and_a_route),
        TEST(figures_change_without_editing_the_file),
        TEST(whatever_simgrid_ships_loads),
        TEST(a_damaged_platform_never_crashes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
