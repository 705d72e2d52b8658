#include "study/whatif.h"

#include "base/files.h"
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
    size_t finished, failed;
    struct dp_words warnings; /* those already passed on */
    bool shows_progress;
};

static void show_progress(const struct study *study, bool is_visible)
{
    if (!study->shows_progress)
        return;
    fputs("\r\033[K", stderr);
    if (is_visible)
        fprintf(stderr, "%zu of %zu runs", study->finished, study->results.row_count);
}

/* Each distinct one once. */
static void pass_on_warnings(struct study *study, struct dp_heap *heap, const char *errors)
{
    const struct dp_words lines = dp_split(heap, errors, "\n");
    for (size_t i = 0; i < lines.count && study->warnings.count < WARNINGS_TOLD; i++) {
        const char *line = lines.items[i];
        if (dp_line_says(line, "warning: ") && !dp_words_hold(study->warnings, line)) {
            dp_words_add(study->scenario->heap, &study->warnings, line, strlen(line));
            dp_say("%s", line + strlen(DP_SAY_PREFIX));
        }
    }
}

static bool finish_trial(void *context, size_t row, const struct dp_trial_end *end, struct dp_error *error)
{
    (void)error;
    struct study *study = context;
    const struct dp_options *job = end->trial->jobs;
    show_progress(study, false);
    pass_on_warnings(study, job->heap, end->errors);
    dp_results_add(&study->results, row, end);
    if (!dp_results_completed(&study->results, row) && study->failed++ < FAILED_RUNS_TOLD)
        dp_say("%s, seed %" PRIu64 ", ended with status %d: %s",
               dp_scenario_point_name(study->scenario, row / (size_t)study->scenario->seed_count),
               job->facts.seed, end->exit_status, dp_last_word(job->heap, end->errors));
    show_progress(study, ++study->finished < study->results.row_count);
    return true;
}

static bool run_trials(struct study *study, const char *csv, struct dp_error *error)
{
    struct dp_batch batch = {.scenario = study->scenario,
                             .is_live = study->whatif->is_live,
                             .workers = study->whatif->workers,
                             .finish = finish_trial,
                             .context = study};
    return dp_batch_check(&batch, error) && dp_make_directories(study->whatif->directory, error) &&
           dp_check_writable(csv, error) && dp_batch_run(&batch, error) &&
           dp_results_write_csv(&study->results, csv, error);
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
