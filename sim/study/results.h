/* A study's results: a row for each run, with a column for each sweep, field of the report and metric. */
#pragma once

#include "study/runner.h"

#include <regex.h>

/* A number that the program prints: the first group of the pattern's last match, or the whole match. */
struct dp_metric {
    const char *name;
    regex_t pattern;
};

struct dp_results {
    const struct dp_scenario *scenario;
    struct dp_metric *metrics;
    size_t metric_count;
    struct dp_words columns; /* those after the sweeps' */
    json_t **rows;           /* by point, then by seed: objects from column to value, or null */
    size_t row_count;
};

/* Refuses a bad metric, and a scenario that minimises a column that holds no number. Close it either way. */
bool dp_results_open(struct dp_results *results, const struct dp_scenario *scenario, struct dp_error *error);
void dp_results_close(struct dp_results *results);

void dp_results_add(struct dp_results *results, size_t row, const struct dp_trial_end *end);

/* Whether what was read from a file can stand as a row. */
bool dp_results_is_row(const json_t *row);

bool dp_results_column_is_text(const char *column);

/* Refuses a name that no column has, or none that holds numbers if those are wanted. */
bool dp_results_check_column(const struct dp_results *results, const char *column, bool wants_numbers,
                             struct dp_error *error);

/* An extended regular expression that matches within lines. */
bool dp_compile_pattern(regex_t *pattern, const char *expression, struct dp_error *error);

bool dp_results_completed(const struct dp_results *results, size_t row);

/* NaN where there is none. */
double dp_results_number(const struct dp_results *results, size_t row, const char *column);

bool dp_results_write_csv(const struct dp_results *results, const char *path, struct dp_error *error);
