#include "checkpoint/rig.h"

#include "checkpoint/config.h"

#include <unistd.h>

static struct dp_heap heap;
static struct dp_config config;

/* The error, or "" if there is none. */
static const char *read_config(const char *contents)
{
    struct dp_error error;
    write_file("app.cfg", contents);
    return dp_config_read(&config, "app.cfg", &heap, &error) ? "" : text("%s", error.text);
}

static void defaults_are_velocs(void **state)
{
    (void)state;
    assert_string_equal(read_config("mode = sync\nscratch = a/b/"), "");
    char here[1024];
    assert_string_equal(config.scratch, text("%s/a/b", getcwd(here, sizeof here)));
    assert_true(!config.persistent && !config.chksum && config.max_versions == 0);
    assert_true(config.redundancy == DP_REDUNDANCY_XOR && config.group_size == 8 && config.parity == 2);
    assert_int_equal(config.notices.count, 0);
}

static void files_are_read_as_people_mean_them(void **state)
{
    (void)state;
    static const char *const spellings[] = {
        "mode=async\nscratch=/s p#1\nmeta=/m\nchksum=true\nmax_versions=3\npersistent_interval=90\n",
        "\ufeffmode = async\r\nscratch = /s p#1\r\nmeta = /m\r\nchksum = 1\r\nmax_versions = 3\r\n"
        "persistent_interval = 1.5min",
        "[veloc] ; all\r  MODE: Async\r\tscratch: '/s p#1'\r meta:/m/ # sums\r chksum: \"On\" ; yes\r"
        " Max_Versions : 3#three\r persistent_interval: 90s\r",
        "; a\n# b\n\nmode\u00a0=\u00a0async;\nscratch = \u00a0/s p#1\nmeta = /m\nchksum = YES;x\n"
        "max_versions = 3\npersistent_interval = 90\npersistent =\n",
    };
    for (size_t i = 0; i < DP_COUNT_OF(spellings); i++) {
        assert_string_equal(read_config(spellings[i]), "");
        assert_string_equal(config.scratch, "/s p#1");
        assert_string_equal(config.meta, "/m");
        assert_true(config.mode == DP_MODE_ASYNC && config.chksum && !config.persistent);
        assert_true(config.max_versions == 3 && config.persistent_interval == 90);
    }
}

static void a_path_keeps_its_bytes(void **state)
{
    (void)state;
    static const char *const paths[] = {"/last year\u2019s \u201cruns\u201d", "/a\u00a0b\u22121", "/caf\351"};
    for (size_t i = 0; i < DP_COUNT_OF(paths); i++) {
        assert_string_equal(read_config(text(SYNC "scratch = %s\n", paths[i])), "");
        assert_string_equal(config.scratch, paths[i]);
    }
}

static void mistakes_are_named_with_their_line(void **state)
{
    (void)state;
    static const char *const mistakes[][2] = {
        {"persistant = p", "app.cfg:3: unknown key 'persistant' (did you mean 'persistent'?)"},
        {"max-versions = 2", "(did you mean 'max_versions'?)"},
        {"chksum = maybe", "app.cfg:3: chksum: 'maybe' is neither true nor false"},
        {"max_versions = two", "app.cfg:3: max_versions: "},
        {"scratch_versions = -1", "app.cfg:3: scratch_versions: "},
        {"ec_interval = soon", "app.cfg:3: ec_interval: "},
        {"redundancy = raid", "app.cfg:3: redundancy: "},
        {"group_size = 1", "app.cfg:3: group_size: "},
        {"redundancy = rs\nparity = 8", "app.cfg:4: parity (8) must be less than group_size (8)"},
        {"persistent p", "app.cfg:3: 'persistent p' is not of the form KEY = VALUE"},
        {"persistent = \"p", "app.cfg:3: persistent: \"p lacks its closing quote"},
        {"persistent = \u201cp\u201d",
         "app.cfg:3: persistent: \u201cp\u201d starts with a typographic quote"},
        {"persistent = s/", "app.cfg:3: 'persistent' and 'scratch' must be different"},
        {"redundency = rs", "(did you mean 'redundancy'?)"},
        {"[storage]\npersistent = p", "app.cfg:4: 'persistent' is under [storage]"},
        {"daos_pool = p\ndaos_cont = c", "app.cfg:3: Doppel does not store to DAOS"},
        {"persistent = ./s", "app.cfg:3: 'persistent' and 'scratch' must be different"},
        {"persistent = /tmp for now", "app.cfg:3: persistent: VeloC reads this as /tmp, which exists"},
        {"chksum = true", "app.cfg:3: chksum needs 'meta'"},
    };
    for (size_t i = 0; i < DP_COUNT_OF(mistakes); i++)
        assert_contains(read_config(text(SYNC "scratch = s\n%s\n", mistakes[i][0])), mistakes[i][1]);
    assert_contains(read_config(SYNC), "does not set 'scratch'");
    assert_contains(read_config("scratch = s"), "does not set 'mode'");
    assert_contains(read_config(text(SYNC "scratch = %0900d", 1)), "longer than");
    assert_refused(run("printf 'mo\\0de' >binary.cfg; doppel checkpoints binary.cfg"), "not a text file");
    assert_refused(run("doppel checkpoints absent.cfg"), "absent.cfg");
}

static void a_programs_own_settings_are_left_to_it(void **state)
{
    (void)state;
    static const char *const own[] = {
        "beta = 0.25\nnodes = 16\nmodel = ising\nthreads = 4\n",
        "max_iterations = 1\ngrid_size = 4\nio_interval = 10\npersistence = 0.5\n",
        "[plots]\nmax_versions = 1\nmode = fast\nscratch = /elsewhere\n[cache]\npersistent = true\n"};
    for (size_t i = 0; i < DP_COUNT_OF(own); i++) {
        assert_string_equal(read_config(text(SYNC "scratch = /s\n%s", own[i])), "");
        assert_string_equal(config.scratch, "/s");
        assert_true(config.max_versions == 0 && config.group_size == 8 && !config.persistent && !config.meta);
    }
    assert_string_equal(read_config("[plots]\nmax_versions = 1\n[veloc]\n" SYNC "scratch = s\n"), "");
    assert_int_equal(config.max_versions, 0);
}

static void chksum_needs_meta_only_where_it_does_in_veloc(void **state)
{
    (void)state;
    assert_string_equal(read_config(SYNC "scratch = s\nchksum = yes"), "");
    assert_false(config.chksum);
    assert_string_equal(read_config(SYNC "scratch = s\nmeta = m\nchksum = 1"), "");
    assert_true(config.chksum && !config.is_chksum_velocs);
    assert_string_equal(read_config(SYNC "scratch = s\nmeta = m\nchksum = TRUE # sums"), "");
    assert_true(config.chksum && config.is_chksum_velocs);
}

static void minus_one_turns_a_level_off(void **state)
{
    (void)state;
    assert_string_equal(
        read_config(SYNC PERSISTENT "scratch = s\npersistent_interval = -1\nec_interval = -1"), "");
    assert_true(!config.persistent && config.redundancy == DP_REDUNDANCY_NONE);
}

static void keys_without_effect_are_told_once(void **state)
{
    configure(SYNC "axl_type = native\nmode = async\nmy_own_setting = 1\nredundancy = rs\n" PERSISTENT);
    const struct result result = script(
        text("%s --nodes 1 --restarts 1 --fault 'kill rank=1 during=checkpoint'", realm(state)), 2, "save:1");
    assert_int_equal(count_of(result.err, "app.cfg:3: 'axl_type' has no effect here"), 1);
    assert_int_equal(count_of(result.err, "app.cfg:4: 'mode' is ignored: app.cfg:2 has set it"), 1);
    assert_int_equal(count_of(result.err, "app.cfg:5: the unknown key 'my_own_setting' is ignored"), 1);
    assert_int_equal(count_of(result.err, "'redundancy' has no effect here"), 1);
}

static void a_bad_config_ends_the_job_with_one_message(void **state)
{
    configure("mode = fast\n");
    struct result result = try_script(realm(state), 3, "");
    assert_stopped(result, "app.cfg:2: mode: ");
    assert_int_equal(count_of(result.err, "mode: "), 1);
    assert_stopped(run("doppel run %s -n 2 $PROGRAMS/checkpoint_native app.cfg 1 0", realm(state)),
                   "app.cfg:2: mode: ");
    assert_stopped(run("doppel run %s -n 2 $PROGRAMS/checkpoint_script", realm(state)), "null pointer");

    configure(SYNC "persistent = app.cfg/below\n");
    assert_stopped(try_script(resuming(state), 3, ""), "app.cfg/below: Not a directory");
}

static void only_the_last_directory_of_a_path_is_created(void **state)
{
    static const char *const settings[] = {"scratch = mnt/a", "scratch = s\npersistent = mnt/a",
                                           "scratch = s\nchksum = true\nmeta = mnt/a"};
    for (size_t i = 0; i < DP_COUNT_OF(settings); i++) {
        write_file("app.cfg", text(SYNC "%s\n", settings[i]));
        assert_stopped(try_script(resuming(state), 2, "save:1"), "mnt/a: its parent does not exist");
        assert_int_not_equal(access("mnt", F_OK), 0);
        if (is_simulated(state)) /* a machine of its own, whose paths need not be here */
            script(SIMULATED, 2, "save:1");
        else if (i < 2)
            assert_refused(run("doppel checkpoints app.cfg"), "mnt/a: its parent does not exist");
    }
}

static void the_environment_overrides_the_file(void **state)
{
    configure("mode = nonsense\n");
    struct result result =
        run("VELOC_MODE=sync VELOC_BIN=/nowhere VELOC_PERSISTENT=elsewhere doppel run %s -n 2 " SCRIPT
            " save:1 cleanup barrier load",
            realm(state));
    assert_contains(result.out, "loaded 1");
    assert_lacks(result.err, "VELOC_BIN");
    result =
        run("VELOC_MODE=async VELOC_SCRATCH=s doppel run %s -n 2 $PROGRAMS/checkpoint_script '' save:2 load",
            realm(state));
    assert_contains(result.out, "loaded 2");
    assert_refused(run("VELOC_MODE=sync VELOC_MAX_VERSIONS=x doppel checkpoints app.cfg"),
                   "VELOC_MAX_VERSIONS");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(defaults_are_velocs),
        TEST(files_are_read_as_people_mean_them),
        TEST(a_path_keeps_its_bytes),
        TEST(mistakes_are_named_with_their_line),
        TEST(minus_one_turns_a_level_off),
        TEST_IN_BOTH_REALMS(keys_without_effect_are_told_once),
        TEST(a_programs_own_settings_are_left_to_it),
        TEST(chksum_needs_meta_only_where_it_does_in_veloc),
        TEST_IN_BOTH_REALMS(a_bad_config_ends_the_job_with_one_message),
        TEST_IN_BOTH_REALMS(only_the_last_directory_of_a_path_is_created),
        TEST_IN_BOTH_REALMS(the_environment_overrides_the_file),
    };
    dp_heap_init(&heap);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    dp_heap_release(&heap);
    return failures;
}
