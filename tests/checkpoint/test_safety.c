/* Good checkpoints outlast a store in trouble, a second job and a flush that is cut short. */
#include "checkpoint/rig.h"

/* What to put before a command, so that `call` fails on `paths`. */
static const char *failing(const char *call, const char *paths)
{
    return text(
        "ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 LD_PRELOAD=$BUILD/tests/libfailing_calls.so "
        "FAILING_CALL=%s FAILING_PATHS='%s'",
        call, paths);
}

static void what_cannot_be_looked_at_stops_the_job(void **state)
{
    static const struct {
        const char *call, *paths, *lost;
    } cases[] = {
        {"readdir", "*/persistent", "scratch"},
        {"readdir", "*/scratch/node-1", "persistent/*"},
        {"stat", "*/app-1-2.dat", ""},
        {"read", "*/app-1-2.dat", ""},
        {"read", "*/doppel-app-0-2-*.seal", "scratch"},
        {"read", "*/app-0-2.dat", "scratch persistent/doppel-*"},
        {"read", "*-2-2-*.parity", "persistent/* scratch/node-1"},
    };
    configure(SYNC PERSISTENT);
    prepare(2, "save:1 save:2");
    shell("mkdir whole && mv scratch persistent whole");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        shell(text("rm -rf scratch persistent; cp -r whole/* .; rm -rf %s",
                   *cases[i].lost ? cases[i].lost : "scratch/*/*.parity"));
        const char *before = shell("find persistent -type f -exec cksum {} + | sort");
        const char *trouble = failing(cases[i].call, cases[i].paths);
        assert_stopped(run("%s doppel run %s -n 2 --nodes 2 " SCRIPT " loop:3", trouble, resuming(state)),
                       "Input/output error");
        assert_string_equal(shell("find persistent -type f -exec cksum {} + | sort"), before);
        assert_status(run("%s doppel checkpoints app.cfg", trouble), 2);
        assert_contains(script(resuming(state), 2, "load").out, "loaded 2");
    }
}

static void another_level_stands_in_for_an_unreadable_copy(void **state)
{
    configure(SYNC PERSISTENT NO_REDUNDANCY);
    prepare(2, "save:1");
    const struct result result = run("%s doppel run %s -n 2 --nodes 2 " SCRIPT " load",
                                     failing("stat", "*/scratch/*/doppel-app-1-*.seal"), realm(state));
    assert_status(result, 0);
    assert_contains(result.err, "version 1 of 'app' from scratch and persistent");
}

static void a_link_that_leads_nowhere_stops_the_job(void **state)
{
    configure(SYNC PERSISTENT);
    prepare(2, "save:1");
    shell("rm -r scratch; mkdir unmounted; mv persistent/app-1-1.dat unmounted; "
          "ln -s ../mount/app-1-1.dat persistent");
    assert_stopped(try_script(resuming(state), 2, "loop:2"), "Link has been severed");
    shell("mv unmounted mount");
    assert_contains(script(resuming(state), 2, "load").out, "loaded 1");
}

/* The copy drops the CRCs in the files' attributes, so only the attempt's name vouches for the data. */
static void one_seal_vouches_for_all_ranks(void **state)
{
    configure(SYNC PERSISTENT);
    prepare(3, "save:1 save:2");
    shell("mv persistent old; cp -r old persistent; rm -r scratch persistent/doppel-app-[02]-2-*");
    assert_contains(run("doppel checkpoints app.cfg").out, "would use version 2");
    const struct result result = script(resuming(state), 3, "load");
    assert_contains(result.out, "loaded 2");
    assert_lacks(result.err, "unverified");
    shell("rm -rf scratch");
    damage("persistent/app-2-2.dat");
    assert_contains(script(resuming(state), 3, "load").out, "loaded 1");
}

static void a_mode_in_another_section_is_named(void **state)
{
    configure("[options]\n" SYNC);
    assert_stopped(try_script(realm(state), 1, "load"), "app.cfg:3: 'mode' is under [options]");
}

static void a_new_persistent_directory_is_durable(void **state)
{
    (void)state;
    configure(SYNC "persistent = project/new\n");
    shell(text("mkdir project; SYNC_LOG=$PWD/synced %s doppel run -n 2 " SCRIPT, failing("none", "")));
    assert_contains(read_file("synced"), "/project\n");
}

static struct result run_on_full(void **state, const char *tier, const char *steps)
{
    if (is_simulated(state))
        return try_script(text(SIMULATED " --resume --param storage.%s_capacity=10B", tier), 2, steps);
    return run("%s doppel run -n 2 " SCRIPT " %s",
               failing("write", strcmp(tier, "local") == 0 ? "*/scratch/*" : "*/persistent/*"), steps);
}

static void a_job_that_ends_unprotected_fails(void **state)
{
    static const char *const cases[][2] = {{ASYNC, "shared"}, {SYNC, "shared"}, {SYNC, "local"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        shell("rm -rf scratch persistent");
        configure(text("%s" PERSISTENT, cases[i][0]));
        const struct result result = run_on_full(state, cases[i][1], "save:1");
        assert_status(result, 1);
        assert_contains(result.out, "ok\n");
        assert_contains(result.err, "No space left on device");
        assert_contains(result.err, "its last checkpoint is not stored as the config asks");
    }
}

static void a_restored_version_does_not_excuse_refused_checkpoints(void **state)
{
    configure(SYNC PERSISTENT NO_REDUNDANCY);
    prepare(2, "save:1");
    shell("rm -r scratch");
    assert_status(run_on_full(state, "local", "load"), 0);
    const struct result result = run_on_full(state, "local", "load save:2");
    assert_status(result, 1);
    assert_contains(result.out, "loaded 1");
    assert_contains(result.err, "its last checkpoint is not stored as the config asks");
}

static void a_bare_program_that_ends_unprotected_fails(void **state)
{
    (void)state;
    configure(ASYNC PERSISTENT);
    assert_status(run("%s " SCRIPT " save:1", failing("write", "*/persistent/*")), 1);
}

static void a_restart_finishes_the_flush(void **state)
{
    static const struct {
        const char *settings, *fault, *steps;
    } cases[] = {
        {ASYNC CHECKSUMS, "kill rank=1 during=flush version=2 progress=0.5", "loop:2"},
        {SYNC "max_versions = 1\n", "kill rank=1 during=flush version=2", "files loop:2"},
        {SYNC "persistent_interval = 1ns\n", "crash host=node-0 during=flush version=2", "loop:2"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        shell("rm -rf scratch persistent meta state.?");
        configure(text(PERSISTENT "%s", cases[i].settings));
        const struct result result =
            script(text("%s --restarts 1 --fault '%s'", realm(state), cases[i].fault), 2,
                   text("%s wait barrier cleanup barrier load", cases[i].steps));
        assert_contains(result.err, "version 2 of 'app' from scratch");
        assert_contains(result.err, "version 2 of 'app' from persistent");
        if (i == 1 && !is_simulated(state)) {
            assert_string_equal(versions_in("persistent"), "2 ");
            shell("cmp state.1 persistent/app-1-2.dat");
        }
    }
}

static void a_restart_flushes_nothing_that_was_not_due(void **state)
{
    configure(SYNC PERSISTENT "persistent_interval = 1h\n");
    assert_contains(script(realm(state), 2, "save:1 load barrier cleanup barrier load").out,
                    "loaded 1 mark 1\nnothing");
}

/* A step that runs another job, and keeps what that prints and its status in `file`. */
static const char *second_job(const char *options, const char *steps, const char *file)
{
    return text("'0@shell:env -i \"$BUILD/bin/doppel\" run %s " SCRIPT
                " %s >%s 2>&1; echo status $? >>%s' barrier",
                options, steps, file, file);
}

static void a_second_job_is_kept_from_a_name_in_use(void **state)
{
    (void)state;
    configure(SYNC PERSISTENT);
    const struct result result = script(
        LIVE_SHM, 2,
        text("save:1:111 %s %s %s load", second_job("-n 2", "save:1:222", "writer"),
             second_job("-n 1", "cleanup", "cleaner"), second_job("-n 3", "name:other save:1", "neighbour")));
    assert_contains(result.out, "loaded 1 mark 111");
    assert_contains(read_file("writer"), "are in use by another job");
    assert_contains(read_file("writer"), "status 2");
    assert_contains(read_file("cleaner"), "status 2");
    assert_contains(read_file("neighbour"), "status 0");
    assert_string_equal(shell("find . -name '*.lock'"), "");
}

/* Its second start has used no checkpoint yet when the other job comes. */
static void a_job_keeps_its_name_over_a_restart(void **state)
{
    (void)state;
    configure(SYNC);
    script("--restarts 1 --fault 'kill rank=1 during=checkpoint version=2'", 2,
           text("%s loop:2", second_job("-n 2 --nodes 2", "load", "second")));
    assert_contains(read_file("second"), "are in use by another job");
}

static void jobs_of_one_vm_keep_each_other_out(void **state)
{
    (void)state;
    configure(SYNC);
    const struct result result =
        run("doppel vm start --nodes 2 --report-uri uri & vm=$!; trap 'kill -9 $vm 2>/dev/null' EXIT; "
            "until [ -s uri ]; do sleep 0.01; done; "
            "doppel run --vm uri -n 1 " SCRIPT " save:1 %s; doppel run --vm uri -n 1 " SCRIPT
            " load; doppel vm stop uri",
            second_job("--vm uri -n 1", "save:1:222", "second"));
    assert_contains(read_file("second"), "are in use by another job");
    assert_contains(result.out, "loaded 1 mark 1\n");
}

/* The two jobs name one config file, in place of those that the scenario would give them. */
static void simulated_jobs_share_a_name_only_in_turn(void **state)
{
    (void)state;
    configure(SYNC PERSISTENT);
    for (int arrival = 1; arrival <= 3; arrival += 2) {
        write_file("two.xml",
                   text("<scenario version='1'>"
                        "<job name='a' program='%s' args='%s' n='1' platform='%s/platforms/fat-tree.xml'/>"
                        "<job name='b' program='%s' args='%s' n='1' arrival='%ds'/>"
                        "<expect outcome='completed' output-contains='loaded 1'/></scenario>",
                        BUILD_DIR "/tests/programs/checkpoint_script",
                        text("%s save:1 sleep:2000", shell("printf $PWD/app.cfg")), SOURCE_DIR,
                        BUILD_DIR "/tests/programs/checkpoint_script",
                        text("%s load", shell("printf $PWD/app.cfg")), arrival));
        const struct result result = run("doppel test two.xml 2>&1");
        assert_status(result, arrival == 1);
        assert_int_equal(strstr(result.out, "are in use by another job") != NULL, arrival == 1);
    }
}

static void restarts_do_not_put_off_a_level_for_ever(void **state)
{
    (void)state;
    configure(SYNC PERSISTENT NO_REDUNDANCY "persistent_interval = 10s\n");
    const struct result result =
        script(SIMULATED " --checkpoint-time 1 --restarts 3 --fault 'kill rank=0 at=7.5' "
                         "--fault 'crash host=node-0 at=15'",
               1, "loop:20");
    assert_contains(result.err, "from persistent");
}

static void a_killed_job_leaves_no_lock(void **state)
{
    (void)state;
    configure(SYNC PERSISTENT);
    assert_status(run("exec " SCRIPT " save:1 'shell:kill -KILL $PPID'"), 128 + 9);
    assert_contains(shell("doppel run -n 1 " SCRIPT " load"), "loaded 1");
}

static void a_file_system_without_locks_will_do(void **state)
{
    (void)state;
    configure(SYNC PERSISTENT);
    const struct result result =
        run("%s doppel run -n 2 " SCRIPT " save:1 load", failing("lock", "*/persistent/*"));
    assert_status(result, 0);
    assert_int_equal(count_of(result.err, "No locks available"), 1);
}

static void two_processes_of_one_id_stop_the_job(void **state)
{
    configure(SYNC PERSISTENT);
    assert_stopped(run("doppel run %s -n 2 $PROGRAMS/veloc_calls app.cfg one_id", realm(state)),
                   "also checkpoints 'a'");
}

static void a_simulation_starts_from_nothing_unless_it_resumes(void **state)
{
    (void)state;
    configure(SYNC PERSISTENT "max_versions = 1\n");
    prepare(2, "save:1");
    const char *before = stored_files();
    assert_contains(script(SIMULATED, 2, "loop:2").out, "nothing");
    assert_contains(script(SIMULATED " --resume", 2, "loop:2").out, "loaded 1");
    assert_string_equal(stored_files(), before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_IN_BOTH_REALMS(what_cannot_be_looked_at_stops_the_job),
        TEST_IN("live", LIVE_SHM, another_level_stands_in_for_an_unreadable_copy),
        TEST_IN_BOTH_REALMS(a_link_that_leads_nowhere_stops_the_job),
        TEST_IN_BOTH_REALMS(one_seal_vouches_for_all_ranks),
        TEST_IN_BOTH_REALMS(a_mode_in_another_section_is_named),
        TEST(a_new_persistent_directory_is_durable),
        TEST_IN_BOTH_REALMS(a_job_that_ends_unprotected_fails),
        TEST_IN_BOTH_REALMS(a_restored_version_does_not_excuse_refused_checkpoints),
        TEST(a_bare_program_that_ends_unprotected_fails),
        TEST_IN_BOTH_REALMS(a_restart_finishes_the_flush),
        TEST_IN_BOTH_REALMS(a_restart_flushes_nothing_that_was_not_due),
        TEST(a_second_job_is_kept_from_a_name_in_use),
        TEST(a_job_keeps_its_name_over_a_restart),
        TEST(jobs_of_one_vm_keep_each_other_out),
        TEST(simulated_jobs_share_a_name_only_in_turn),
        TEST(restarts_do_not_put_off_a_level_for_ever),
        TEST(a_killed_job_leaves_no_lock),
        TEST(a_file_system_without_locks_will_do),
        TEST_IN_BOTH_REALMS(two_processes_of_one_id_stop_the_job),
        TEST(a_simulation_starts_from_nothing_unless_it_resumes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
