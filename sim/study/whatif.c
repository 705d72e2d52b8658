#include "study/whatif.h"

#include "base/files.h"
#include "base/system.h"
#include "runtime/launch.h"
#include "study/summary.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FAILED_RUNS_TOLD = 5, WARNINGS_TOLD = 5 };

struct study {
    const struct dp_whatif *whatif;
    const struct dp_scenario *scenario;
    struct dp_results results;
    uint64_t *seeds; /* by row */
    bool has_live_runs;
    size_t finished, failed;
    struct dp_words warnings; /* those already passed on */
    bool shows_progress;
};

static bool make_trial(void *context, size_t row, struct dp_heap *heap, struct dp_trial *trial,
                       struct dp_error *error)
{
    struct study *study = context;
    const size_t seeds = (size_t)study->scenario->seed_count;
    const struct dp_trial_key key = {row / seeds, (int)(row % seeds), study->whatif->is_live};
    if (!dp_trial_make(heap, study->scenario, key, trial, error))
        return false;
    study->seeds[row] = trial->jobs->facts.seed;
    return true;
}

/* So that a mistake in the last point shows before the first is run. */
static bool check_point(struct study *study, size_t point, struct dp_heap *heap, struct dp_error *error)
{
    struct dp_trial trial;
    if (!make_trial(study, point * (size_t)study->scenario->seed_count, heap, &trial, error))
        return false;
    for (size_t i = 0; i < trial.job_count; i++)
        if (!dp_launch_check(&trial.jobs[i], error))
            return dp_scenario_blame(study->scenario, study->scenario->jobs[i], error);
    study->has_live_runs |= !trial.jobs->platform;
    for (size_t i = 0; point == 0 && i < trial.left_out.count; i++)
        dp_say("live runs leave out the job's %s", trial.left_out.items[i]);
    return true;
}

static bool check_points(struct study *study, struct dp_error *error)
{
    struct dp_heap heap;
    dp_heap_init(&heap);
    bool are_sound = true;
    for (size_t point = 0; are_sound && point < study->scenario->point_count; point++) {
        are_sound = check_point(study, point, &heap, error);
        dp_heap_release(&heap);
    }
    return are_sound;
}

static void show_progress(const struct study *study, bool is_visible)
{
    if (!study->shows_progress)
        return;
    fputs("\r\033[K", stderr);
    if (is_visible)
        fprintf(stderr, "%zu of %zu runs", study->finished, study->results.row_count);
}

/* Passes on each distinct warning once, and returns the last other line that Doppel said. */
static const char *sift_errors(struct study *study, struct dp_heap *heap, const char *errors)
{
    static const char prefix[] = "doppel: ", warning[] = "warning: ";
    const char *last = "it said nothing";
    const struct dp_words lines = dp_split(heap, errors, "\n");
    for (size_t i = 0; i < lines.count; i++) {
        if (strncmp(lines.items[i], prefix, strlen(prefix)) != 0)
            continue;
        const char *line = lines.items[i] + strlen(prefix);
        if (strncmp(line, warning, strlen(warning)) != 0) {
            last = line;
        } else if (study->warnings.count < WARNINGS_TOLD && !dp_words_hold(study->warnings, line)) {
            dp_words_add(study->scenario->heap, &study->warnings, line, strlen(line));
            dp_say("%s", line);
        }
    }
    return last;
}

static bool finish_trial(void *context, size_t row, const struct dp_trial_end *end, struct dp_error *error)
{
    struct study *study = context;
    struct dp_heap heap;
    dp_heap_init(&heap);
    show_progress(study, false);
    const char *cause = sift_errors(study, &heap, end->errors);

    /* Input that only a run can find wrong, such as a malformed platform, would sink the others too. */
    const bool was_refused = !end->report && end->exit_status == DP_EXIT_USAGE;
    if (was_refused) {
        dp_error_set(error, "%s", cause);
    } else {
        dp_results_add(&study->results, row, study->seeds[row], end);
        if (!dp_results_completed(&study->results, row) && study->failed++ < FAILED_RUNS_TOLD)
            dp_say("%s, seed %" PRIu64 ", ended with status %d: %s",
                   dp_scenario_point_name(study->scenario, row / (size_t)study->scenario->seed_count),
                   study->seeds[row], end->exit_status, cause);
        show_progress(study, ++study->finished < study->results.row_count);
    }
    dp_heap_release(&heap);
    return !was_refused;
}

static bool run_trials(struct study *study, const char *csv, struct dp_error *error)
{
    study->seeds = DP_NEW_ARRAY(study->scenario->heap, uint64_t, study->results.row_count);
    if (!check_points(study, error) || !dp_make_directories(study->whatif->directory, error) ||
        !dp_check_writable(csv, error))
        return false;
    /* Live runs that shared the processors would time each other. */
    const int default_workers = study->has_live_runs ? 1 : dp_processor_count();
    const struct dp_batch batch = {.trial_count = study->results.row_count,
                                   .workers =
                                       study->whatif->workers ? study->whatif->workers : default_workers,
                                   .make = make_trial,
                                   .finish = finish_trial,
                                   .context = study};
    return dp_batch_run(&batch, error) && dp_results_write_csv(&study->results, csv, error);
}

int dp_whatif_run(const struct dp_whatif *whatif)
{
    struct study study = {
        .whatif = whatif, .scenario = whatif->scenario, .shows_progress = isatty(STDERR_FILENO)};
    const char *csv = dp_format(study.scenario->heap, "%s/results.csv", whatif->directory);
    struct dp_error error;
    int status = DP_EXIT_USAGE;
    if (dp_results_open(&study.results, study.scenario, &error) && run_trials(&study, csv, &error)) {
        status = dp_summary_print(&study.results) ? EXIT_SUCCESS : EXIT_FAILURE;
        printf("Every run is a row of %s\n", csv);
    } else {
        dp_say("%s", error.text);
    }
    dp_results_close(&study.results);
    return status;
}
