#include "study/summary.h"

#include "base/units.h"
#include "study/statistics.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Shown beside the minimised column, unless they are zero throughout. */
static const char *const side_columns[] = {"failures", "checkpoints", "time.communication", "time.checkpoint",
                                           "time.rework"};

struct point {
    double *samples; /* of the minimised column, from the runs that completed and have it */
    size_t count;
    struct dp_estimate estimate;
};

struct summary {
    const struct dp_results *results;
    const struct dp_scenario *scenario;
    struct dp_heap *heap;
    size_t seeds;
    struct point *points;
    struct dp_words *table; /* by column, each with its heading first */
    size_t column_count;
};

static struct point sample(const struct summary *summary, size_t point, const char *column)
{
    struct point sampled = {.samples = DP_NEW_ARRAY(summary->heap, double, summary->seeds)};
    for (size_t row = point * summary->seeds; row < (point + 1) * summary->seeds; row++) {
        const double value = dp_results_number(summary->results, row, column);
        if (dp_results_completed(summary->results, row) && !isnan(value))
            sampled.samples[sampled.count++] = value;
    }
    if (sampled.count > 0)
        sampled.estimate = dp_estimate_mean(sampled.samples, sampled.count);
    return sampled;
}

static const char *label(const struct summary *summary, const char *column, double value)
{
    if (strcmp(column, "makespan") == 0 || strncmp(column, "time.", strlen("time.")) == 0)
        return dp_copy_text(summary->heap, dp_time_label(value).text);
    return dp_format(summary->heap, "%.*g", fabs(value) < 1e4 ? 4 : 9, value);
}

static void add_cell(struct summary *summary, const char *text)
{
    dp_words_add(summary->heap, &summary->table[summary->column_count - 1], text, strlen(text));
}

static void start_column(struct summary *summary, const char *heading)
{
    DP_APPEND(summary->heap, summary->table, summary->column_count, (struct dp_words){0});
    add_cell(summary, heading);
}

static void add_means(struct summary *summary, const char *column, bool even_if_zero)
{
    bool is_zero = true;
    start_column(summary, column);
    for (size_t i = 0; i < summary->scenario->point_count; i++) {
        const struct point point = sample(summary, i, column);
        add_cell(summary, point.count ? label(summary, column, point.estimate.mean) : "-");
        is_zero = is_zero && point.estimate.mean == 0;
    }
    summary->column_count -= is_zero && !even_if_zero;
}

static void build_table(struct summary *summary)
{
    const struct dp_scenario *scenario = summary->scenario;
    for (size_t sweep = 0; sweep < scenario->sweep_count; sweep++) {
        start_column(summary, scenario->sweeps[sweep].name);
        for (size_t i = 0; i < scenario->point_count; i++)
            add_cell(summary, dp_scenario_value(scenario, i, sweep));
    }
    start_column(summary, "completed");
    for (size_t i = 0; i < scenario->point_count; i++)
        add_cell(summary,
                 dp_format(summary->heap, "%zu/%zu", sample(summary, i, "seed").count, summary->seeds));

    add_means(summary, scenario->minimized, true);
    if (summary->seeds > 1) {
        start_column(summary, "+/- 95%");
        for (const struct point *point = summary->points; point < summary->points + scenario->point_count;
             point++)
            add_cell(summary,
                     point->count > 1 ? label(summary, scenario->minimized, point->estimate.margin) : "-");
    }
    for (size_t i = 0; i < summary->results->metric_count; i++)
        if (strcmp(summary->results->metrics[i].name, scenario->minimized) != 0)
            add_means(summary, summary->results->metrics[i].name, true);
    for (size_t i = 0; i < DP_COUNT_OF(side_columns); i++)
        if (strcmp(side_columns[i], scenario->minimized) != 0)
            add_means(summary, side_columns[i], false);
}

static void print_table(const struct summary *summary)
{
    const size_t line_count = summary->scenario->point_count + 1;
    int *widths = DP_NEW_ARRAY(summary->heap, int, summary->column_count);
    for (size_t column = 0; column < summary->column_count; column++)
        for (size_t line = 0; line < line_count; line++)
            widths[column] = (int)fmax(widths[column], (double)strlen(summary->table[column].items[line]));
    for (size_t line = 0; line < line_count; line++) {
        for (size_t column = 0; column < summary->column_count; column++)
            printf("  %*s", widths[column], summary->table[column].items[line]);
        putchar('\n');
    }
}

static const struct point *find_best(const struct summary *summary)
{
    const struct point *best = NULL;
    for (const struct point *point = summary->points;
         point < summary->points + summary->scenario->point_count; point++)
        if (point->count == summary->seeds && (!best || point->estimate.mean < best->estimate.mean))
            best = point;
    return best;
}

static void print_rivals(const struct summary *summary, const struct point *best)
{
    struct dp_text rivals = {.heap = summary->heap};
    for (size_t i = 0; i < summary->scenario->point_count; i++) {
        const struct point *point = &summary->points[i];
        if (point == best || point->count < summary->seeds)
            continue;
        const struct dp_estimate lead = dp_estimate_difference(point->samples, best->samples, summary->seeds);
        if (lead.mean <= (summary->seeds > 1 ? lead.margin : 0))
            dp_text_print(&rivals, "%s%s", rivals.length ? ", " : "",
                          dp_scenario_point_name(summary->scenario, i));
    }
    if (rivals.length)
        printf("These seeds cannot tell it apart from %s.\n", rivals.bytes);
    else if (summary->seeds > 1)
        printf("On paired seeds it beats each other point that completed, with 95%% confidence.\n");
}

int dp_summary_conclude(const struct dp_results *results, const char *directory)
{
    const struct dp_scenario *scenario = results->scenario;
    struct summary summary = {.results = results,
                              .scenario = scenario,
                              .heap = scenario->heap,
                              .seeds = (size_t)scenario->seed_count,
                              .points = DP_NEW_ARRAY(scenario->heap, struct point, scenario->point_count)};
    for (size_t i = 0; i < scenario->point_count; i++)
        summary.points[i] = sample(&summary, i, scenario->minimized);
    build_table(&summary);
    printf("%s: means over %zu seed%s\n\n", scenario->name, summary.seeds, summary.seeds == 1 ? "" : "s");
    print_table(&summary);

    const struct point *best = find_best(&summary);
    if (!best) {
        printf("\nNo point completed all its runs with a value for %s.\n", scenario->minimized);
    } else if (scenario->point_count > 1) {
        printf("\nThe best is %s, with %s %s.\n",
               dp_scenario_point_name(scenario, (size_t)(best - summary.points)), scenario->minimized,
               label(&summary, scenario->minimized, best->estimate.mean));
        print_rivals(&summary, best);
    }
    printf("Every run is a row of %s/results.csv\n", directory);
    return best ? EXIT_SUCCESS : EXIT_FAILURE;
}
