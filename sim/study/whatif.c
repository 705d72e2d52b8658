#include "study/whatif.h"

#include "base/hash.h"
#include "base/units.h"
#include "study/archive.h"
#include "study/fingerprint.h"
#include "study/journal.h"
#include "study/summary.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { FAILED_RUNS_TOLD = 5, WARNINGS_TOLD = 5 };

struct study {
    const struct dp_whatif *whatif;
    const struct dp_scenario *scenario;
    struct dp_results results;
    struct dp_journal journal;
    struct dp_map known_files;
    uint64_t *fingerprints; /* by point */
    size_t fingerprint_count;
    size_t wanted, stored, finished, failed; /* of this shard's runs */
    struct dp_words warnings;                /* those already passed on */
    bool shows_progress;
    time_t started_at;
};

static bool can_redraw_a_line(void)
{
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0;
}

static void show_progress(const struct study *study, bool is_visible)
{
    static const char bar[] = "##############################";
    if (!study->shows_progress)
        return;
    fputs("\r\033[K", stderr);
    const size_t done = study->stored + study->finished, width = sizeof bar - 1;
    if (!is_visible || done == study->wanted)
        return;
    fprintf(stderr, "[%-*.*s] %zu of %zu runs", (int)width, (int)(width * done / study->wanted), bar, done,
            study->wanted);
    if (study->finished > 0) {
        const double each = difftime(time(NULL), study->started_at) / (double)study->finished;
        fprintf(stderr, ", about %s left",
                dp_time_label(floor(each * (double)(study->wanted - done)) + 1).text);
    }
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

static bool fingerprint_point(void *context, const struct dp_trial *trial, struct dp_error *error)
{
    (void)error;
    struct study *study = context;
    const struct dp_scenario *scenario = study->scenario;
    uint64_t hash = dp_hash_add_text(dp_trial_fingerprint(trial, &study->known_files),
                                     dp_scenario_point_name(scenario, study->fingerprint_count));
    for (size_t i = 0; i < scenario->root.child_count; i++) {
        const struct dp_element *element = &scenario->root.children[i];
        if (strcmp(element->name, "metric") == 0)
            hash = dp_hash_add_text(dp_hash_add_text(hash, dp_attribute_of(element, "name")),
                                    dp_attribute_of(element, "pattern"));
    }
    DP_APPEND(scenario->heap, study->fingerprints, study->fingerprint_count, hash);
    return true;
}

static uint64_t key_of(const struct study *study, size_t row)
{
    const size_t seeds = (size_t)study->scenario->seed_count;
    return dp_hash_add(study->fingerprints[row / seeds], row % seeds);
}

static const char *fingerprint_study(const struct study *study)
{
    uint64_t hash = 0;
    for (size_t row = 0; row < study->results.row_count; row++)
        hash = dp_hash_add(hash, key_of(study, row));
    return dp_format(study->scenario->heap, "%016" PRIx64, hash);
}

static bool skips(void *context, size_t row)
{
    const struct study *study = context;
    const struct dp_shard shard = study->whatif->shard;
    return study->results.rows[row] || (shard.count && row % (size_t)shard.count != (size_t)shard.index);
}

static void take_stored(struct study *study)
{
    for (size_t row = 0; row < study->results.row_count; row++) {
        if (skips(study, row))
            continue;
        study->results.rows[row] = json_incref(dp_journal_find(&study->journal, key_of(study, row)));
        study->stored += study->results.rows[row] != NULL;
        study->wanted++;
    }
    if (study->stored > 0)
        dp_say("%zu of %zu runs are already in %s", study->stored, study->wanted, study->journal.path);
}

static bool finish_trial(void *context, size_t row, const struct dp_trial_end *end, struct dp_error *error)
{
    struct study *study = context;
    const struct dp_options *job = end->trial->jobs;
    show_progress(study, false);
    pass_on_warnings(study, job->heap, end->errors);
    dp_results_add(&study->results, row, end);
    if (!dp_results_completed(&study->results, row) && study->failed++ < FAILED_RUNS_TOLD)
        dp_say("%s, seed %" PRIu64 ", ended with status %d: %s",
               dp_scenario_point_name(study->scenario, row / (size_t)study->scenario->seed_count),
               job->facts.seed, end->exit_status, dp_last_word(job->heap, end->errors));
    study->finished++;
    show_progress(study, true);

    /* A signal may have come from a user or a batch system, and then says nothing of the run. */
    const bool would_recur = end->report && end->exit_status < DP_EXIT_SIGNAL_BASE;
    return !would_recur ||
           dp_journal_add(&study->journal, key_of(study, row), study->results.rows[row], error);
}

static bool run_trials(struct study *study, struct dp_error *error)
{
    const char *directory = study->whatif->directory;
    struct dp_batch batch = {.scenario = study->scenario,
                             .is_live = study->whatif->is_live,
                             .may_measure = true,
                             .workers = study->whatif->workers,
                             .traces = directory,
                             .skips = skips,
                             .check = fingerprint_point,
                             .finish = finish_trial,
                             .context = study};
    if (!dp_batch_check(&batch, error) || !dp_archive_check(study->scenario, directory, error) ||
        !dp_journal_open(&study->journal, study->scenario->heap, directory, error))
        return false;
    batch.scratch = study->journal.scratch;
    take_stored(study);
    study->started_at = time(NULL);
    show_progress(study, true);
    const bool ran_all = dp_batch_run(&batch, error);
    show_progress(study, false);
    const struct dp_recipe recipe =
        dp_recipe_of(study->scenario, study->whatif->overrides, study->whatif->is_live);
    return ran_all && dp_archive_write(&study->results, fingerprint_study(study), recipe, directory, error);
}

static int conclude(const struct study *study)
{
    const struct dp_whatif *whatif = study->whatif;
    if (whatif->shard.count <= 1)
        return dp_summary_conclude(&study->results, whatif->directory);
    printf("Shard %d/%d has its %zu of the %zu runs in %s. `doppel merge` joins the shards.\n",
           whatif->shard.index + 1, whatif->shard.count, study->wanted, study->results.row_count,
           whatif->directory);
    return EXIT_SUCCESS;
}

int dp_whatif_run(const struct dp_whatif *whatif)
{
    struct study study = {.whatif = whatif,
                          .scenario = whatif->scenario,
                          .journal.file = -1,
                          .known_files.heap = whatif->scenario->heap,
                          .shows_progress = can_redraw_a_line()};
    struct dp_error error;
    int status = DP_EXIT_USAGE;
    if (dp_results_open(&study.results, study.scenario, &error) && run_trials(&study, &error))
        status = conclude(&study);
    else
        dp_say("%s", error.text);
    dp_journal_close(&study.journal);
    dp_results_close(&study.results);
    return status;
}
