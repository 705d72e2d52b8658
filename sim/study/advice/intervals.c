#include "study/advice/intervals.h"

#include "base/os/files.h"
#include "base/os/system.h"
#include "study/advice/synthetic_job.h"

#include <inttypes.h>
#include <math.h>

enum {
    FAILURES_PER_RUN = 100,
    FEWEST_CHECKPOINTS = 4,   /* in a run */
    MOST_TRIES = 200,         /* that one interval may be expected to need, if it is to be run at all */
    LONGEST_QUIET_SPELL = 32, /* intervals between failures, above which those are boosted */
    SIMULATED_GUESS = 1000,   /* seconds: all times are scaled so, to stay within the clock's precision */
};

static const double FACTORS[DP_MOST_INTERVALS] = {0.25, 0.5, M_SQRT1_2, 1, M_SQRT2, 2, 4};

/* Whole steps, or else two digits. */
static double make_practical(const struct dp_intervals *intervals, double seconds)
{
    seconds = fmax(seconds, intervals->least);
    const double grain = intervals->step > 0 ? intervals->step : pow(10, floor(log10(seconds)) - 1);
    const double fewest = fmax(1, ceil(intervals->least / grain));
    return fmax(fewest, round(seconds / grain)) * grain;
}

double dp_intervals_first_guess(const struct dp_intervals *intervals)
{
    return make_practical(intervals, dp_daly_interval(intervals->job));
}

/* When failures are rare, a run would take too many checkpoints before it met any. Making them k times as
 * common and checkpoints k times as dear keeps the best interval, and multiplies by k the time that
 * checkpoints and rework take. Restarts and downtime shrink to keep their share. */
static struct dp_daly boosted_job(const struct dp_intervals *intervals)
{
    const struct dp_daly job = intervals->job;
    const double boost = intervals->boost;
    return (struct dp_daly){.mtbf = job.mtbf / boost,
                            .checkpoint = job.checkpoint * boost,
                            .restart = job.restart / boost,
                            .downtime = job.downtime / boost};
}

static double failures_in(struct dp_daly job, double interval)
{
    return dp_daly_makespan(job, interval, interval) / (job.mtbf + job.downtime);
}

static void choose_candidates(struct dp_intervals *intervals, double guess)
{
    for (size_t i = 0; i < DP_MOST_INTERVALS; i++) {
        const double seconds = FACTORS[i] == 1 ? guess : make_practical(intervals, guess * FACTORS[i]);
        const bool is_new = intervals->count == 0 || seconds > intervals->items[intervals->count - 1].seconds;
        if (is_new && seconds <= intervals->work &&
            failures_in(boosted_job(intervals), seconds) <= MOST_TRIES)
            intervals->items[intervals->count++].seconds = seconds;
    }
}

static double time_scale(const struct dp_intervals *intervals)
{
    return SIMULATED_GUESS / dp_intervals_first_guess(intervals);
}

/* In scaled time. Every run lasts about as long, so that those of one seed meet the same failures. */
static double work_in_run(const struct dp_intervals *intervals, double interval)
{
    const double checkpoints = round(FAILURES_PER_RUN / failures_in(boosted_job(intervals), interval));
    return fmax(FEWEST_CHECKPOINTS, checkpoints) * interval * time_scale(intervals);
}

static bool set_up(void *context, size_t row, struct dp_trial *trial, struct dp_error *error)
{
    const struct dp_intervals *intervals = context;
    struct dp_heap *heap = trial->jobs->heap;
    const struct dp_daly job = boosted_job(intervals);
    const double interval = intervals->items[row / DP_INTERVAL_SEEDS].seconds, scale = time_scale(intervals);
    dp_synthetic_job_add_argument(trial, dp_format(heap, "%.17g", work_in_run(intervals, interval)));
    dp_synthetic_job_add_argument(trial, dp_format(heap, "%.17g", interval * scale));
    return dp_synthetic_job_set(trial, "mtbf", dp_format(heap, "%.17g", job.mtbf * scale), error) &&
           dp_synthetic_job_set(trial, "checkpoint-time", dp_format(heap, "%.17g", job.checkpoint * scale),
                                error) &&
           dp_synthetic_job_set(trial, "restart-time", dp_format(heap, "%.17g", job.restart * scale),
                                error) &&
           dp_synthetic_job_set(trial, "downtime", dp_format(heap, "%.17g", job.downtime * scale), error);
}

static bool note_makespan(void *context, size_t row, const struct dp_trial_end *end, struct dp_error *error)
{
    struct dp_intervals *intervals = context;
    struct dp_interval *interval = &intervals->items[row / DP_INTERVAL_SEEDS];
    double makespan, restart, downtime;
    if (!dp_synthetic_job_completed(end, error))
        return false;
    if (json_unpack(end->report, "{sF s{sF sF}}", "makespan", &makespan, "time", "restart", &restart,
                    "downtime", &downtime) != 0)
        return DP_FAIL(error, "the stand-in's report lacks its times");
    const double work = work_in_run(intervals, interval->seconds);
    const double running = makespan - restart - downtime;
    const double unboosted = work + (running - work) / intervals->boost;
    interval->makespans[row % DP_INTERVAL_SEEDS] =
        intervals->work * (unboosted / work) * (makespan / running);
    return true;
}

bool dp_interval_beats(const struct dp_interval *one, const struct dp_interval *other)
{
    const struct dp_estimate gain =
        dp_estimate_difference(other->makespans, one->makespans, DP_INTERVAL_SEEDS);
    return gain.mean > gain.margin;
}

static double mean_makespan(const struct dp_interval *interval)
{
    return dp_estimate_mean(interval->makespans, DP_INTERVAL_SEEDS).mean;
}

static const struct dp_interval *choose_best(const struct dp_intervals *intervals, double guess)
{
    const struct dp_interval *end = intervals->items + intervals->count, *guessed = intervals->items;
    while (guessed + 1 < end && guessed->seconds < guess)
        guessed++;
    const struct dp_interval *best = guessed;
    for (const struct dp_interval *rival = intervals->items; rival < end; rival++)
        if (dp_interval_beats(rival, guessed) && mean_makespan(rival) < mean_makespan(best))
            best = rival;
    return best;
}

static struct dp_scenario make_scenario(const struct dp_intervals *intervals, struct dp_heap *heap)
{
    struct dp_scenario scenario = dp_synthetic_job_scenario(heap);
    struct dp_element *job = dp_scenario_find(&scenario, "job");
    struct dp_element *settings = dp_scenario_find(&scenario, "checkpoint");
    /* With one rank and fixed costs, any platform will do. */
    dp_attribute_set(heap, job, "platform", dp_library_path(heap, "../share/doppel/platforms/fat-tree.xml"));
    dp_attribute_set(heap, job, "n", "1");
    dp_attribute_set(heap, job, "restarts", "1000000");
    dp_attribute_set(heap, job, "seed", dp_format(heap, "%" PRIu64, intervals->seed));
    dp_attribute_set(heap, settings, "scratch_versions", "1");
    dp_attribute_set(heap, settings, "max_versions", "1");
    scenario.point_count = intervals->count;
    scenario.seed_count = DP_INTERVAL_SEEDS;
    return scenario;
}

bool dp_intervals_sweep(struct dp_intervals *intervals, struct dp_heap *heap, struct dp_error *error)
{
    const double guess = dp_intervals_first_guess(intervals);
    intervals->boost = fmax(1, intervals->job.mtbf / (LONGEST_QUIET_SPELL * guess));
    if (!(failures_in(boosted_job(intervals), guess) <= MOST_TRIES))
        return true;
    choose_candidates(intervals, guess);
    const struct dp_scenario scenario = make_scenario(intervals, heap);
    const struct dp_batch batch = {.scenario = &scenario,
                                   .workers = intervals->workers ? intervals->workers : dp_processor_count(),
                                   .adjust = set_up,
                                   .finish = note_makespan,
                                   .context = intervals};
    if (!dp_batch_run(&batch, error))
        return false;
    intervals->best = choose_best(intervals, guess);
    return true;
}
