/* The store, mostly the simulated one. programs/store_script.c explains the scripts. */
#include "support/platforms.h"

#define NO_LATENCY " --param storage.local_latency=0 --param storage.shared_latency=0"
#define CLOSE 1e-6

/* Steps are set apart by commas. */
static struct result play(const char *options, const char *script)
{
    const struct result result =
        run("set -f; mkdir -p tmp; script='%s'; IFS=,; TMPDIR=\"$PWD/tmp\" " ON_PLATFORM
            "%s \"$PROGRAMS/store_script\" $script",
            script, options);
    assert_status(result, 0);
    assert_string_equal(run("ls -A tmp").out, "");
    return result;
}

static void files_hold_what_was_written_in_memory_or_spilled(void **state)
{
    (void)state;
    write_zone(PAIR);
    static const char *const limits[] = {"1GiB", "150kB", "0"};
    for (size_t i = 0; i < sizeof limits / sizeof limits[0]; i++)
        assert_string_equal(
            play(text("-n 1 --param sim.store_memory=%s", limits[i]), "0.0 scribble f 200").out,
            "scribbled\n");
}

static void names_are_kept_in_order(void **state)
{
    (void)state;
    write_zone(PAIR);
    assert_string_equal(play("-n 1", "0.0 weight 0,0.0 shuffle d").out, "shuffled\n");
    assert_string_equal(play("-n 1", "0.0 mkdir d/sub,0.0 put d//b 2,0.0 put ./d/sub/../a 1,0.0 list d/,"
                                     "0.0 rename d/a d/b,0.0 show d/b,0.0 show d/a,0.0 remove d/a,"
                                     "0.0 put d/sub 3,0.0 mkdir d/b/c,0.0 list none")
                            .out,
                        "d/: a b sub\nd/b=[1]\ncannot read d/a: No such file or directory\n"
                        "cannot remove d/a: No such file or directory\n"
                        "cannot write d/sub: Is a directory\ncannot create d/b/c: Not a directory\nnone:\n");
}

static void a_local_file_is_seen_on_its_host_only(void **state)
{
    (void)state;
    write_zone(PAIR);
    assert_string_equal(play("-n 2",
                             "0.0 put d/s 1,0.0 local d,0.0 put d/l 2,0.1 sleep 1,0.1 list d,0.1 local d,"
                             "0.1 list d,0.0 sleep 2,0.0 list d")
                            .out,
                        "d: s\nd:\nd: l\n");
}

static void the_deepest_mount_holds_a_path(void **state)
{
    (void)state;
    write_zone(PAIR);
    assert_string_equal(play("-n 2",
                             "0.* shared d/in,0.* local d,0.0 put d/l 1,0.0 put d/in/s 2,0.0 put dx/s 3,"
                             "0.1 sleep 1,0.1 list d,0.1 list d/in,0.1 list dx")
                            .out,
                        "d:\nd/in: s\ndx: s\n");
}

static void both_realms_give_short_counts_and_error_codes(void **state)
{
    const struct result result =
        run("mkdir d l; doppel run -n 1 %s \"$PROGRAMS/store_script\" '0.0 local l' '0.0 put d/f abc' "
            "'0.0 show d/f 1' '0.0 show d/f 9' '0.0 remove d/g' '0.0 code' '0.0 rename d/f l/f' '0.0 code' "
            "'0.0 mkdir d/f' '0.0 code' | grep -v ^cannot",
            realm(state));
    assert_string_equal(result.out, "d/f=[bc]\nd/f=[]\nENOENT\nEXDEV\nENOTDIR\n");
}

static void a_crash_loses_what_was_not_durable_and_a_kill_nothing(void **state)
{
    (void)state;
    write_zone(PAIR);
    const char *script =
        "0.0 put d/kept old,0.0 sync d/kept,0.0 put d/moved m,0.0 sync d/moved,0.0 put d/gone g,"
        "0.0 put d/hollow h,0.0 syncdir d,0.0 put d/kept new,0.0 rename d/moved d/renamed,0.0 remove d/gone,"
        "0.0 put d/unnamed u,0.0 sync d/unnamed,0.1 sleep 1,0.1 put d/other o,0.0 local l,0.0 put l/mine 1,"
        "0.0 sync l/mine,0.0 syncdir l,0.* sleep 10,"
        "1.0 list d,1.0 show d/kept,1.0 show d/hollow,1.0 show d/other,1.0 local l,1.0 list l";
    assert_string_equal(play("-n 2 --restarts 1 --fault 'crash host=a at=5'", script).out,
                        "d: gone hollow kept moved other\nd/kept=[old]\nd/hollow=[]\nd/other=[o]\nl:\n");
    assert_string_equal(
        play("-n 2 --restarts 1 --fault 'kill rank=0 at=5'", script).out,
        "d: hollow kept other renamed unnamed\nd/kept=[new]\nd/hollow=[h]\nd/other=[o]\nl: mine\n");
}

static void real_files_show_through_and_stay_untouched(void **state)
{
    (void)state;
    write_zone(PAIR);
    const char *survey = "find d s -type f | sort | xargs grep -H .; find d s | sort";
    run("mkdir -p d s/node-1; printf real >d/a; printf b >d/b; printf all >s/all; printf own >s/node-1/own");
    const char *before = run("%s", survey).out;
    assert_string_equal(
        play("-n 2 --resume --restarts 1 --fault 'crash host=b at=5'",
             "0.0 show d/a,0.0 put d/a S,0.0 remove d/b,0.0 mkdir d/new,0.0 list d,0.0 show d/a,"
             "0.1 sleep 1,0.1 local s,0.1 show s/all,0.1 show s/node-1/own,0.1 sleep 10,"
             "1.1 local s,1.1 list s/node-1")
            .out,
        "d/a=[real]\nd: a new\nd/a=[Seal]\ns/all=[all]\ns/node-1/own=[own]\ns/node-1:\n");
    assert_string_equal(run("%s", survey).out, before);
}

static void a_full_disk_fails_the_write_until_there_is_room(void **state)
{
    (void)state;
    write_zone(PAIR);
    assert_string_equal(play("-n 1 --param storage.shared_capacity=1kB",
                             "0.0 fill a 999,0.0 put b xy,0.0 put b x,0.0 remove a,0.0 put b xyz,0.0 show b")
                            .out,
                        "cannot write b: No space left on device\nb=[xyz]\n");
}

static void a_lent_file_comes_back_even_from_a_killed_rank(void **state)
{
    (void)state;
    write_zone(PAIR);
    assert_string_equal(play("-n 1 --restarts 1 --fault 'kill rank=0 at=5'",
                             "0.0 put f 1,0.0 lend f 2,0.0 lend f 3,0.0 reclaim f,0.0 show f,0.0 lend g 4,"
                             "0.0 sleep 10,1.0 show g")
                            .out,
                        "f=[123]\ng=[4]\n");
}

/* Writes 100 MB. */
static double local_time(const char *options)
{
    return figure(
        play(text("-n 1 %s" NO_LATENCY, options), "0.0 local f,0.0 weight 1e5,0.0 fill f 1000,0.0 time"),
        "time0");
}

static void options_win_over_properties_over_disks_over_defaults(void **state)
{
    (void)state;
    const char *disk = "<disk id='d' read_bw='1GBps' write_bw='50MBps'/>";
    write_zone(HOST_A);
    assert_near(local_time(""), 0.05, CLOSE);
    write_zone(text("<host id='a' speed='1Gf'>%s</host>", disk));
    assert_near(local_time(""), 2, CLOSE);
    write_zone(text(
        "<host id='a' speed='1Gf'><prop id='doppel.storage.local_write' value='25MBps'/>%s</host>", disk));
    assert_near(local_time(""), 4, CLOSE);
    assert_near(local_time("--param storage.local_write=100MBps"), 1, CLOSE);
    assert_near(local_time("--param storage.local_write=100MBps --disk-bandwidth d=200MBps"), 0.5, CLOSE);

    write_cluster(2, "<prop id='doppel.storage.local_write' value='fast'/>");
    assert_refused(run(ON_PLATFORM "-n 1 \"$PROGRAMS/store_script\""),
                   "doppel.storage.local_write of host 'n0'");
}

static void every_operation_takes_time_unless_it_weighs_nothing(void **state)
{
    (void)state;
    write_zone(PAIR);
    const char *steps =
        "0.0 mkdir d,0.0 list d,0.0 sync d/f,0.0 rename d/f d/g,0.0 remove d/g,0.0 syncdir d,0.0 time";
    const struct result result =
        play("-n 1 --param storage.shared_latency=1 --param sim.log_events=on", steps);
    assert_near(figure(result, "time0"), 7, CLOSE);
    assert_int_equal(count_of(result.err, "doppel: event "), 7);
    assert_contains(result.err, "doppel: event 5 rename rank=0 tier=shared bytes=0 path=d/f\n");
    assert_near(figure(play("-n 1", text("0.0 weight 0,0.0 fill f 1000000,%s", steps)), "time0"), 0, 0);
}

static void shared_storage_contends_with_writers_and_messages(void **state)
{
    (void)state;
    write_cluster(4, "");
    const char *all_write = "0.* weight 1e5,0.* fill f 1000,0.* time";
    const double link_latency = LATENCY / 2;
    assert_near(figure(play("-n 4" NO_LATENCY, all_write), "time3"), 1 + link_latency, CLOSE);
    assert_near(figure(play("-n 1" NO_LATENCY, all_write), "time0"), 1 + link_latency, CLOSE);
    assert_near(figure(play("-n 4 --param storage.shared_write=200MBps" NO_LATENCY, all_write), "time3"), 2,
                CLOSE);
    assert_near(figure(play("-n 2" NO_LATENCY, text("0.0 send 1e6,%s,0.* sleep 20", all_write)), "time0"), 2,
                1e-3);
}

static void a_platform_may_place_the_shared_disk(void **state)
{
    (void)state;
    write_zone(HOST_A "<host id='b' speed='1Gf'><disk id='d' read_bw='1GBps' write_bw='1GBps'>"
                      "<prop id='doppel.role' value='shared'/></disk></host>" FAILING_LINK);
    const char *script = "0.0 weight 1e5,0.0 fill f 1000,0.0 time";
    write_file("l.txt", "100 0\n");
    assert_near(figure(play("-n 1" NO_LATENCY, script), "time0"), 1 + LATENCY, CLOSE);
    write_file("l.txt", "0.5 0\n");
    const struct result cut = play("-n 1", script);
    assert_contains(cut.out, "cannot write f: Network is unreachable");
    assert_near(figure(cut, "time0"), 10.5, CLOSE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(files_hold_what_was_written_in_memory_or_spilled),
        TEST(names_are_kept_in_order),
        TEST(a_local_file_is_seen_on_its_host_only),
        TEST(the_deepest_mount_holds_a_path),
        TEST_IN_BOTH_REALMS(both_realms_give_short_counts_and_error_codes),
        TEST(a_crash_loses_what_was_not_durable_and_a_kill_nothing),
        TEST(real_files_show_through_and_stay_untouched),
        TEST(a_full_disk_fails_the_write_until_there_is_room),
        TEST(a_lent_file_comes_back_even_from_a_killed_rank),
        TEST(options_win_over_properties_over_disks_over_defaults),
        TEST(every_operation_takes_time_unless_it_weighs_nothing),
        TEST(shared_storage_contends_with_writers_and_messages),
        TEST(a_platform_may_place_the_shared_disk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
