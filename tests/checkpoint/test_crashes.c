/* Failures at every moment. The script checks each byte that it restores and that all ranks hold one attempt;
 * these tests also check that no restart goes back further than it must. */
#include "checkpoint/rig.h"

#include "base/random.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RANKS = 3, MOST_EVENTS = 4000 };

#define PRUNED "scratch_versions = 1\nmax_versions = 1\n"

struct setup {
    const char *name, *settings, *steps;
    bool survives_crashes; /* otherwise a rank is killed and its host stays up */
    bool needs_flush;      /* to survive a crash */
    const char *options;   /* of doppel run */
};

static const struct setup SETUPS[] = {
    {"scratch", NO_REDUNDANCY, "loop:2", false, false, ""},
    {"partner", "redundancy = partner\n", "loop:2", true, false, ""},
    {"xor", "redundancy = xor\n", "loop:2", true, false, ""},
    {"rs", "redundancy = rs\n", "loop:2", true, false, ""},
    {"persistent", NO_REDUNDANCY PERSISTENT CHECKSUMS, "loop:3", true, true, ""},
    {"all levels, routed files", PERSISTENT, "files loop:2", true, false, ""},
    {"one version rewritten in scratch", "redundancy = xor\n", "loop:2:1", true, false, ""},
    {"one version rewritten in persistent", NO_REDUNDANCY PERSISTENT, "loop:3:1", true, true, ""},
};

/* Fails unless each restart resumed at most `lag` steps before the last that was saved. */
static void check_history(struct result result, int lag)
{
    assert_status(result, 0);
    long safe = 0;
    for (const char *line = result.out; *line; line = strchr(line, '\n') + 1) {
        const bool is_restart = strncmp(line, "loaded", 6) == 0 || strncmp(line, "nothing", 7) == 0;
        const long mark = line[0] == 's' || line[0] == 'l' ? strtol(strstr(line, "mark ") + 5, NULL, 10) : 0;
        if (line[0] == 'f' || (is_restart && mark < safe))
            fail_msg("work was lost: %s\n%s%s", result.command, result.out, result.err);
        if (line[0] == 's' && mark - lag > safe)
            safe = mark - lag;
    }
    assert_contains(result.out, "ok\n");
}

struct event {
    double time;
    int rank;
};

static struct result simulate(const struct setup *setup, const char *options)
{
    return run("doppel run " SIMULATED " -n %d --nodes %d --restarts 2 %s %s " SCRIPT " %s", RANKS, RANKS,
               setup->options, options, setup->steps);
}

/* The storage operations and deliveries of a run, from its restart if it has one. */
static int list_events(const struct setup *setup, const char *faults, struct event *events)
{
    static const char prefix[] = "doppel: event ";
    const struct result result = simulate(setup, text("--param sim.log_events=on %s", faults));
    assert_status(result, 0);
    const char *line = *faults ? strstr(result.err, "restart 1 of") : result.err;
    assert_non_null(line);
    int count = 0;
    for (char *rest; (line = strstr(line, prefix)); line = rest) {
        assert_true(count < MOST_EVENTS);
        events[count].time = strtod(line + strlen(prefix), &rest);
        events[count++].rank = (int)strtol(strchr(rest, '=') + 1, NULL, 10);
    }
    assert_true(count > 30);
    return count;
}

static const char *fault_on(const struct setup *setup, int rank, const char *moment)
{
    return text("--fault '%s%d %s'", setup->survives_crashes ? "crash host=node-" : "kill rank=", rank,
                moment);
}

/* Strikes the rank of each event just before it: between every two events of each rank, and at each message
 * while it is in flight. After `earlier` the same host fails again, which every level must survive. */
static int strike_everywhere(const struct setup *setup, bool is_async, const char *earlier,
                             struct dp_random *random)
{
    static struct event events[MOST_EVENTS];
    const int count = list_events(setup, earlier, events), stride = soak(count / 3, 1);
    int strikes = 0;
    for (int i = (int)dp_random_below(random, (uint64_t)stride); i < count; i += stride, strikes++) {
        const int victim = *earlier && !setup->needs_flush && setup->survives_crashes ? 1 : events[i].rank;
        const char *fault = fault_on(setup, victim, text("at=%.12f", events[i].time - 1e-10));
        const struct result result = simulate(setup, text("%s %s", earlier, fault));
        check_history(result, is_async && setup->needs_flush);
        assert_contains(result.err, *earlier ? "restart 2 of" : "restart 1 of");
    }
    return strikes;
}

static void crash_everywhere(bool is_async)
{
    struct dp_random random = dp_random_stream(1, "crashes");
    for (const struct setup *setup = SETUPS; setup < SETUPS + sizeof SETUPS / sizeof *SETUPS; setup++) {
        configure(text("%s" PRUNED "%s", is_async ? ASYNC : SYNC, setup->settings));
        const int first = strike_everywhere(setup, is_async, "", &random);
        const char *earlier = fault_on(setup, 1, "during=checkpoint progress=1");
        if (is_async && setup->needs_flush)
            earlier = fault_on(setup, 1, "during=flush progress=1");
        const int second = strike_everywhere(setup, is_async, earlier, &random);
        if (soak(false, true))
            print_message("%s: %d failures in a first run, %d in a restarted one\n", setup->name, first,
                          second);
    }
}

static void sync_checkpoints_survive_a_crash_at_every_event(void **state)
{
    (void)state;
    crash_everywhere(false);
}

static void async_checkpoints_survive_a_crash_at_every_event(void **state)
{
    (void)state;
    crash_everywhere(true);
}

/* Unlike a crash of one host, this leaves only what every rank had made durable. The disk is so slow that a
 * rank with less data ends its flush well before the others. */
static void persistent_copies_survive_power_loss(void **state)
{
    (void)state;
    static struct event events[MOST_EVENTS];
    const struct setup setup = {.steps = "loop:2:1", .options = "--param storage.shared_write=10kBps"};
    configure(SYNC PRUNED NO_REDUNDANCY PERSISTENT);
    const int count = list_events(&setup, "", events);
    for (int i = count - 1; i >= 0; i -= soak(count / 8, 1)) {
        const char *fault =
            text("--fault 'crash host=node-0,node-1,node-2 at=%.12f'", events[i].time - 1e-10);
        check_history(simulate(&setup, fault), 0);
    }
}

static void faults_find_their_phase(void **state)
{
    static const struct {
        const char *fault;
        int resumed;
    } cases[] = {{"checkpoint version=2 progress=0", 1},
                 {"checkpoint version=2 progress=0.99", 1},
                 {"checkpoint version=2 progress=1", 2},
                 {"flush version=2 progress=0.5", 2}};
    configure(SYNC PERSISTENT);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        shell("rm -rf scratch persistent");
        const struct result result = script(text("%s --restarts 2 --fault 'kill rank=1 during=%s' "
                                                 "--fault 'kill rank=0 during=restart progress=0.5'",
                                                 realm(state), cases[i].fault),
                                            2, "loop:3");
        assert_contains(result.out, text("loaded %d", cases[i].resumed));
        assert_contains(result.err, "restart 2 of");
    }
}

static void half_way_leaves_half_of_the_data(void **state)
{
    (void)state;
    configure(SYNC PERSISTENT);
    assert_status(
        run("doppel run -n 1 --fault 'kill rank=0 during=checkpoint progress=0.5' " SCRIPT " save:1:1:944"),
        112);
    assert_status(
        run("mv scratch first; doppel run -n 1 --fault 'kill rank=0 during=flush progress=0.25' " SCRIPT
            " save:1:1:944"),
        112);
    assert_string_equal(
        shell("cat first/* | wc -c; cat persistent/* | wc -c; find first persistent -name '*.dat'"),
        "500\n250\n");
}

/* Starts a job that would never end, with its output going to `history`. */
static pid_t start_endless_job(const char *steps)
{
    const char *command = text("exec " BUILD_DIR "/bin/doppel run -n %d --nodes %d " BUILD_DIR
                               "/tests/programs/checkpoint_script app.cfg size:60000 %s >>history 2>>errors",
                               RANKS, RANKS, steps);
    const pid_t launcher = fork();
    assert_true(launcher >= 0);
    if (launcher == 0) {
        execl("/bin/sh", "sh", "-c", command, (char *)NULL);
        _exit(127);
    }
    return launcher;
}

/* The launcher's `index`th child, or 0 while it has too few. */
static pid_t child_of(pid_t launcher, int index)
{
    char children[256] = "", *next = children;
    FILE *file = fopen(text("/proc/%d/task/%d/children", launcher, launcher), "r");
    assert_non_null(file);
    children[fread(children, 1, sizeof children - 1, file)] = '\0';
    fclose(file);
    long child = 0;
    while (index-- >= 0)
        child = strtol(next, &next, 10);
    return (pid_t)child;
}

static void kill_a_rank(const char *steps, struct dp_random *random)
{
    const size_t known = strlen(read_file("history"));
    const pid_t launcher = start_endless_job(steps);
    int status;
    pid_t victim;
    const int index = (int)dp_random_below(random, RANKS);
    /* One kill in four may strike the start and the restore. */
    const bool waits_for_restore = dp_random_below(random, 4) > 0;
    while (!(victim = child_of(launcher, index)) ||
           (waits_for_restore && strlen(read_file("history")) == known)) {
        if (waitpid(launcher, &status, WNOHANG) != 0)
            fail_msg("the job ended by itself:\n%s", read_file("errors"));
        usleep(2000);
    }
    usleep((useconds_t)dp_random_below(random, 30000));
    kill(victim, SIGKILL);
    assert_int_equal(waitpid(launcher, &status, 0), launcher);
    if (!WIFEXITED(status) || (WEXITSTATUS(status) != 128 + SIGKILL && WEXITSTATUS(status) != 112))
        fail_msg("the job ended with status %#x:\n%s", status, read_file("errors"));
}

static void live_jobs_survive_sigkill_at_random_moments(void **state)
{
    (void)state;
    struct dp_random random = dp_random_stream(1, "kills");
    for (int variant = 0; variant < 4; variant++) {
        shell("rm -rf scratch persistent meta; : >history");
        configure(text("%s" PRUNED PERSISTENT CHECKSUMS, variant % 2 ? ASYNC : SYNC));
        for (int i = 0; i < soak(3, 50); i++)
            kill_a_rank(variant < 2 ? "loop:1000000" : "loop:1000000:1", &random);
        check_history(run("cat history; doppel run -n %d --nodes %d " SCRIPT " load", RANKS, RANKS), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(sync_checkpoints_survive_a_crash_at_every_event),
        TEST(async_checkpoints_survive_a_crash_at_every_event),
        TEST(persistent_copies_survive_power_loss),
        TEST_IN_BOTH_REALMS(faults_find_their_phase),
        TEST(half_way_leaves_half_of_the_data),
        TEST(live_jobs_survive_sigkill_at_random_moments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
