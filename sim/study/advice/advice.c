#include "study/advice/advice.h"

#include "base/text/units.h"
#include "study/advice/costs.h"
#include "study/advice/intervals.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const double SHORTEST_INTERVAL = 1e-6; /* Daly's is 0 for a checkpoint that costs nothing */

static const char *plural(double count)
{
    return count == 1 ? "" : "s";
}

/* "1900 s (31.7 min), or 190 iterations" */
static void print_interval(const struct dp_advice *advice, double seconds)
{
    printf(seconds >= 100 ? "%.0f s" : "%.3g s", seconds);
    if (seconds >= 120) /* below that, the label is in seconds too */
        printf(" (%s)", dp_time_label(seconds).text);
    if (advice->step <= 0)
        return;
    const double steps = seconds / advice->step;
    printf(steps >= 100 ? ", or %.0f iteration%s" : ", or %.3g iteration%s", steps, plural(steps));
}

static void print_daly(const struct dp_advice *advice, const struct dp_intervals *intervals)
{
    printf("Daly's formula gives ");
    print_interval(advice, dp_daly_interval(intervals->job));
    puts(advice->step > 0 ? "." : ". For iterations, give --step.");
}

static void print_row(const struct dp_advice *advice, const struct dp_intervals *intervals,
                      const struct dp_interval *interval)
{
    const struct dp_estimate makespan = dp_estimate_mean(interval->makespans, DP_INTERVAL_SEEDS);
    printf(interval->seconds >= 100 ? "%12.0f" : "%12.3g", interval->seconds);
    if (advice->step > 0)
        printf("%12.0f", interval->seconds / advice->step);
    const char *verdict = interval == intervals->best                    ? "  best"
                          : dp_interval_beats(intervals->best, interval) ? ""
                                                                         : "  as good";
    const double overhead = 100 * (makespan.mean / advice->work - 1);
    const int decimals = makespan.mean >= 1e4 ? 0 : 3;
    printf("%14.*f +- %-9.*f%10.*f%%%14.*f%s\n", decimals, makespan.mean, decimals, makespan.margin,
           overhead < 1 ? 4 : 1, overhead, decimals,
           dp_daly_makespan(intervals->job, intervals->work, interval->seconds), verdict);
}

static void print_sweep(const struct dp_advice *advice, const struct dp_intervals *intervals)
{
    printf("Checkpoint every ");
    print_interval(advice, intervals->best->seconds);
    puts(".");
    print_daly(advice, intervals);
    printf("The job should then take %s.\n\n",
           dp_time_label(dp_estimate_mean(intervals->best->makespans, DP_INTERVAL_SEEDS).mean).text);
    printf("%12s%s%27s%11s%14s\n", "interval (s)", advice->step > 0 ? "  iterations" : "",
           "makespan (s) +- 95%      ", "overhead", "Daly's (s)");
    for (size_t i = 0; i < intervals->count; i++)
        print_row(advice, intervals, &intervals->items[i]);
}

static void print_figures(const struct dp_advice *advice, const struct dp_checkpoint_costs *costs,
                          const struct dp_intervals *intervals)
{
    const struct dp_daly job = intervals->job;
    const struct dp_options *options = advice->job;
    printf("\nThe job: %s of work, %d rank%s on %d node%s", dp_time_label(advice->work).text, costs->ranks,
           plural(costs->ranks), options->nodes, plural(options->nodes));
    if (options->facts.checkpoint_size >= 0)
        printf(", %s a rank", dp_scaled_label((double)options->facts.checkpoint_size, "B").text);
    if (advice->step > 0)
        printf(", %s an iteration", dp_time_label(advice->step).text);
    printf(".\n  A checkpoint blocks it for %.4g s.\n", costs->checkpoint);
    if (costs->flush > 0)
        printf("  The flush goes on for %.4g s more, so no shorter interval was tried.\n", costs->flush);
    if (intervals->work > advice->work)
        printf("  One in every %s (%s) blocks it for %.4g s more.\n",
               dp_time_label(costs->rare_interval).text, costs->rare_key,
               (intervals->work / advice->work - 1) * costs->rare_interval);
    if (costs->least_interval > 0)
        printf("  Only one in every %s outlives a host, so no shorter interval was tried.\n",
               dp_time_label(costs->least_interval).text);
    printf("  It loses a node every %s, is down for %s, and restarts from %s in %.4g s.\n",
           dp_time_label(job.mtbf).text, dp_time_label(job.downtime).text, costs->level, costs->restart);
}

static void print_omissions(const struct dp_advice *advice, const struct dp_checkpoint_costs *costs,
                            const struct dp_intervals *intervals)
{
    puts("\nLeft out:\n"
         "  The program's own messages and start-up, other users of the storage, and the room on it.\n"
         "  Failures that come in bursts, or take several nodes at once.\n"
         "  That the last interval needs no checkpoint.");
    if (advice->infers_step)
        puts("  Your own idea of an iteration (--step): here it is a rise of one in a checkpoint's version.");
    if (!advice->config)
        puts("  Your checkpoint settings (--config): these are sync, xor and a persistent directory.");
    if (costs->flush > 0 && strcmp(costs->level, "persistent") == 0)
        puts("  That a crash during a flush loses that checkpoint.");
    if (advice->job->downtime == 0)
        puts("  The wait for a new node (--downtime). It lengthens the job, but does not move the best "
             "interval.");
    if (intervals->best)
        puts("  The job's full size, in the sweep: one rank stood for all, with the costs above.");
    if (intervals->best && intervals->boost > 1)
        printf("  The true rate of failures, in the sweep: they came %.3g times as often, and were scaled "
               "back.\n",
               intervals->boost);
}

/* With no checkpoint, every failure starts the job afresh. */
static double unprotected_makespan(struct dp_daly job, double work)
{
    return dp_daly_makespan((struct dp_daly){.mtbf = job.mtbf, .downtime = job.downtime}, work, work);
}

static bool needs_checkpoints(const struct dp_intervals *intervals)
{
    const double guess = dp_intervals_first_guess(intervals), work = intervals->work;
    const double unprotected = unprotected_makespan(intervals->job, work);
    return guess < work &&
           (isinf(unprotected) || dp_daly_makespan(intervals->job, work, guess) < unprotected);
}

/* Prints the first lines. False if there is no answer. */
static bool conclude(const struct dp_advice *advice, const struct dp_intervals *intervals)
{
    enum { MOST_SLOWDOWN = 200 };
    if (intervals->best) {
        print_sweep(advice, intervals);
        return true;
    }
    const double unprotected = unprotected_makespan(intervals->job, advice->work);
    const bool has_hope = !needs_checkpoints(intervals) &&
                          unprotected < MOST_SLOWDOWN * fmax(advice->work, intervals->job.downtime);
    if (has_hope)
        printf("Take no checkpoint: by the closed form, the job is fastest without, at %s.\n",
               dp_time_label(unprotected).text);
    else
        puts("No interval helps: failures come too often for the job to get anywhere.\n"
             "It needs fewer nodes, cheaper checkpoints and restarts, or shorter iterations.");
    print_daly(advice, intervals);
    return has_hope;
}

static struct dp_intervals intervals_at(const struct dp_advice *advice,
                                        const struct dp_checkpoint_costs *costs)
{
    const struct dp_options *job = advice->job;
    return (struct dp_intervals){
        .job = {job->facts.mtbf / job->nodes, costs->checkpoint, costs->restart, job->downtime},
        .work = advice->work,
        .step = advice->step,
        .least = fmax(fmax(costs->flush, costs->least_interval), SHORTEST_INTERVAL),
        .seed = job->facts.seed,
        .workers = advice->workers,
    };
}

static double first_estimate(const struct dp_intervals *intervals)
{
    return dp_daly_makespan(intervals->job, intervals->work, dp_intervals_first_guess(intervals));
}

/* A level with a longer interval of its own costs the same however often the job checkpoints in between, so
 * its cost counts as work. The alternative is to checkpoint so seldom that every checkpoint goes there. */
static bool measure(const struct dp_advice *advice, struct dp_checkpoint_costs *costs,
                    struct dp_intervals *intervals, struct dp_error *error)
{
    if (!dp_checkpoint_costs_measure(advice->job, advice->config, NULL, costs, error))
        return false;
    *intervals = intervals_at(advice, costs);
    struct dp_checkpoint_costs light;
    if (!costs->rare_key)
        return true;
    if (!dp_checkpoint_costs_measure(advice->job, advice->config, costs->rare_key, &light, error))
        return false;
    struct dp_intervals often = intervals_at(advice, &light);
    often.work *= 1 + fmax(0, costs->checkpoint - light.checkpoint) / costs->rare_interval;
    if (dp_intervals_first_guess(&often) < costs->rare_interval &&
        (dp_intervals_first_guess(intervals) < costs->rare_interval ||
         first_estimate(&often) < first_estimate(intervals))) {
        *costs = light;
        *intervals = often;
    }
    return true;
}

int dp_advise(const struct dp_advice *advice)
{
    struct dp_checkpoint_costs costs;
    struct dp_intervals intervals;
    struct dp_error error;
    if (!measure(advice, &costs, &intervals, &error) ||
        (needs_checkpoints(&intervals) && !dp_intervals_sweep(&intervals, advice->job->heap, &error))) {
        dp_say("%s", error.text);
        return DP_EXIT_USAGE;
    }
    const bool has_answer = conclude(advice, &intervals);
    print_figures(advice, &costs, &intervals);
    print_omissions(advice, &costs, &intervals);
    return has_answer ? 0 : 1;
}
