#include "study/results/summary.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Shown beside the minimised column, unless they are zero throughout. */
static const char *const side_columns[] = {"failures", "checkpoints", "time.communication", "time.checkpoint",
                                           "time.rework"};

static void add_cell(struct dp_table *table, const struct dp_verdict *verdict, const char *text)
{
    dp_words_add(verdict->heap, &table->columns[table->column_count - 1], text, strlen(text));
}

static void start_column(struct dp_table *table, const struct dp_verdict *verdict, const char *heading)
{
    DP_APPEND(verdict->heap, table->columns, table->column_count, (struct dp_words){0});
    add_cell(table, verdict, heading);
}

static void add_means(struct dp_table *table, const struct dp_verdict *verdict, const char *column,
                      bool even_if_zero)
{
    bool is_zero = true;
    start_column(table, verdict, column);
    for (size_t i = 0; i < verdict->scenario->point_count; i++) {
        const struct dp_sample sample = dp_verdict_sample(verdict, i, column);
        add_cell(table, verdict, sample.count ? dp_column_label(column, sample.estimate.mean).text : "-");
        is_zero = is_zero && sample.estimate.mean == 0;
    }
    table->column_count -= is_zero && !even_if_zero;
}

struct dp_table dp_summary_table(const struct dp_verdict *verdict)
{
    const struct dp_scenario *scenario = verdict->scenario;
    const struct dp_results *results = verdict->results;
    struct dp_table table = {0};
    for (size_t sweep = 0; sweep < scenario->sweep_count; sweep++) {
        start_column(&table, verdict, scenario->sweeps[sweep].name);
        for (size_t i = 0; i < scenario->point_count; i++)
            add_cell(&table, verdict, dp_scenario_value(scenario, i, sweep));
    }
    start_column(&table, verdict, "completed");
    for (size_t i = 0; i < scenario->point_count; i++)
        add_cell(
            &table, verdict,
            dp_format(verdict->heap, "%zu/%zu", dp_verdict_sample(verdict, i, "seed").count, verdict->seeds));

    add_means(&table, verdict, scenario->minimized, true);
    if (verdict->seeds > 1) {
        start_column(&table, verdict, "+/- 95%");
        for (const struct dp_sample *point = verdict->points; point < verdict->points + scenario->point_count;
             point++)
            add_cell(&table, verdict,
                     point->count > 1 ? dp_column_label(scenario->minimized, point->estimate.margin).text
                                      : "-");
    }
    for (size_t i = 0; i < results->metric_count; i++)
        if (strcmp(results->metrics[i].name, scenario->minimized) != 0)
            add_means(&table, verdict, results->metrics[i].name, true);
    for (size_t i = 0; i < DP_COUNT_OF(side_columns); i++)
        if (strcmp(side_columns[i], scenario->minimized) != 0)
            add_means(&table, verdict, side_columns[i], false);
    return table;
}

static void print_table(struct dp_table table, struct dp_heap *heap)
{
    const size_t line_count = table.columns[0].count;
    int *widths = DP_NEW_ARRAY(heap, int, table.column_count);
    for (size_t column = 0; column < table.column_count; column++)
        for (size_t line = 0; line < line_count; line++)
            widths[column] = (int)fmax(widths[column], (double)strlen(table.columns[column].items[line]));
    for (size_t line = 0; line < line_count; line++) {
        for (size_t column = 0; column < table.column_count; column++)
            printf("  %*s", widths[column], table.columns[column].items[line]);
        putchar('\n');
    }
}

int dp_summary_conclude(const struct dp_results *results, const char *directory)
{
    const struct dp_verdict verdict = dp_verdict_of(results);
    printf("%s: means over %zu seed%s%s%s\n\n", verdict.scenario->name, verdict.seeds,
           verdict.seeds == 1 ? "" : "s", *verdict.method ? ", " : "", verdict.method);
    print_table(dp_summary_table(&verdict), verdict.heap);
    if (!verdict.has_best || verdict.scenario->point_count > 1)
        printf("\n%s\n", verdict.answer);
    fflush(stdout);
    if (verdict.doubt)
        dp_say("%s", verdict.doubt);
    if (verdict.confidence)
        printf("%s\n", verdict.confidence);
    printf("Every run is a row of %s/results.csv, and the charts are in %s/report.html\n", directory,
           directory);
    return verdict.has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
