#include "base/os/files.h"
#include "base/os/system.h"
#include "base/text/units.h"
#include "calibration/fit.h"
#include "cli/commands.h"

#include <stdio.h>
#include <string.h>

enum { MOST_NODES = 256 };

enum option { OUTPUT, NODES, SCRATCH, PERSISTENT, RUNS, OPTION_COUNT };

static void help(void)
{
    puts("Usage: doppel calibrate -o FILE [OPTIONS]\n\n"
         "Measures this machine's shared memory, TCP, storage and processor, writes a platform that stands "
         "for\n"
         "it, and prints the error left. It takes under a minute, and the machine must be idle.\n\n"
         "  -o FILE           The platform to write\n"
         "  --nodes K         Make it stand for live jobs with --nodes K. Default: 1\n"
         "  --scratch DIR     Where to measure scratch checkpoints. Default: $TMPDIR\n"
         "  --persistent DIR  Likewise for persistent ones\n"
         "  --runs N          How many measurements to average. Default: 5\n\n"
         "Example:\n"
         "  doppel calibrate -o here.xml --scratch /dev/shm");
}

static bool parse(struct dp_arguments *arguments, const char *values[OPTION_COUNT], struct dp_model *model,
                  int64_t *runs, struct dp_error *error)
{
    for (const char *name; (name = dp_take_option(arguments));) {
        int option;
        if (!dp_parse_choice(name, "o|nodes|scratch|persistent|runs", &option, error))
            return DP_FAIL_WITHIN(error, "unknown option");
        if (!(values[option] = dp_take_value(arguments, name, error)))
            return false;
    }
    if (arguments->count > 0 || !values[OUTPUT])
        return DP_FAIL(error, "calibrate takes -o FILE, and only options beside it");
    int64_t nodes;
    if (!dp_parse_integer(values[NODES], 1, MOST_NODES, &nodes, error))
        return DP_FAIL_WITHIN(error, "--nodes");
    if (!dp_parse_integer(values[RUNS], 1, DP_MOST_LIVE_RUNS, runs, error))
        return DP_FAIL_WITHIN(error, "--runs");
    model->nodes = (int)nodes;
    model->cores = dp_processor_count() > nodes ? dp_processor_count() / model->nodes : 1;
    return dp_check_writable(values[OUTPUT], error);
}

/* A null `parent` is $TMPDIR. */
static bool make_room_in(const char *parent, const struct dp_probe *probe, const char **made)
{
    const char *path = parent
                           ? dp_absolute_path(probe->heap, parent, basename(dp_temporary_path(probe->heap)))
                           : dp_temporary_path(probe->heap);
    *made = dp_make_private_directory(path, probe->error) ? path : NULL;
    return *made != NULL;
}

static volatile sig_atomic_t stop_signal;

static void note_stop(int number)
{
    stop_signal = number;
}

/* So that the directories are removed first. The probe that is running ends by itself, or on the
 * same Ctrl-C. */
static void put_off_stops(void)
{
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
    for (size_t i = 0; i < DP_COUNT_OF(stops); i++) {
        struct sigaction action;
        if (sigaction(stops[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaction(stops[i], &(struct sigaction){.sa_handler = note_stop, .sa_flags = SA_RESTART}, NULL);
    }
}

static int run(int argc, char **argv)
{
    struct dp_heap heap;
    dp_heap_init(&heap);
    struct dp_error error;
    struct dp_probe probe = {.heap = &heap, .stop = &stop_signal, .error = &error};
    struct dp_model model = {0};
    const char *values[OPTION_COUNT] = {[NODES] = "1", [RUNS] = "5"};
    int64_t runs;
    put_off_stops();
    const bool is_written =
        parse(&(struct dp_arguments){.count = argc, .next = argv}, values, &model, &runs, &error) &&
        make_room_in(NULL, &probe, &probe.directory) &&
        make_room_in(values[SCRATCH], &probe, &probe.scratch) &&
        make_room_in(values[PERSISTENT], &probe, &probe.persistent) && dp_fit(&model, &probe, (int)runs) &&
        dp_model_write(&model, values[OUTPUT], &error);
    const char *const made[] = {probe.directory, probe.scratch, probe.persistent};
    for (size_t i = 0; i < DP_COUNT_OF(made) && made[i]; i++)
        dp_remove_tree(made[i]);
    dp_heap_release(&heap);
    if (stop_signal) {
        signal(stop_signal, SIG_DFL);
        raise(stop_signal);
    }
    return is_written ? 0 : dp_refuse(&error);
}

const struct dp_command dp_calibrate_command = {"calibrate", "Write a platform that stands for this machine",
                                                help, run};
