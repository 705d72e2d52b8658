#include "study/results.h"

#include "base/files.h"
#include "study/detail.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define REPORT_COLUMNS                                                                                 \
    "seed format realm ranks outcome exit_status makespan messages bytes failures restarts failovers " \
    "checkpoints event_hash time.compute time.communication time.checkpoint time.rework time.restart " \
    "time.downtime queued paths.self paths.shm paths.tcp paths.network"

bool dp_compile_pattern(regex_t *pattern, const char *expression, struct dp_error *error)
{
    const int problem = regcomp(pattern, expression, REG_EXTENDED | REG_NEWLINE);
    if (!problem)
        return true;
    regerror(problem, pattern, error->text, sizeof error->text);
    return DP_FAIL_WITHIN(error, "the pattern '%s'", expression);
}

static bool add_metric(struct dp_results *results, const struct dp_element *element, struct dp_error *error)
{
    struct dp_heap *heap = results->scenario->heap;
    struct dp_metric metric = {.name = dp_attribute_of(element, "name")};
    if (!*metric.name || strcmp(metric.name, DP_DETAIL_KEY) == 0 ||
        dp_words_hold(results->columns, metric.name))
        return DP_FAIL(error, "a metric needs a name of its own, which '%s' is not", metric.name);
    if (!dp_compile_pattern(&metric.pattern, dp_attribute_of(element, "pattern"), error))
        return false;
    DP_APPEND(heap, results->metrics, results->metric_count, metric);
    dp_words_add(heap, &results->columns, metric.name, strlen(metric.name));
    return true;
}

bool dp_results_column_is_text(const char *column)
{
    return strcmp(column, "realm") == 0 || strcmp(column, "outcome") == 0 ||
           strcmp(column, "event_hash") == 0;
}

bool dp_results_check_column(const struct dp_results *results, const char *column, bool wants_numbers,
                             struct dp_error *error)
{
    if (dp_words_hold(results->columns, column))
        return !wants_numbers || !dp_results_column_is_text(column) ||
               DP_FAIL(error, "'%s' is no number", column);
    struct dp_suggestion suggestion = {.typed = column};
    for (size_t i = 0; i < results->columns.count; i++)
        dp_suggest(&suggestion, results->columns.items[i]);
    return DP_FAIL(error, "no field of the report, and no <metric>, is called '%s'%s", column,
                   suggestion.hint);
}

bool dp_results_open(struct dp_results *results, const struct dp_scenario *scenario, struct dp_error *error)
{
    const size_t row_count = scenario->point_count * (size_t)scenario->seed_count;
    *results = (struct dp_results){.scenario = scenario,
                                   .columns = dp_split(scenario->heap, REPORT_COLUMNS, " "),
                                   .rows = DP_NEW_ARRAY(scenario->heap, json_t *, row_count),
                                   .row_count = row_count};
    for (size_t i = 0; i < scenario->root.child_count; i++) {
        const struct dp_element *element = &scenario->root.children[i];
        if (strcmp(element->name, "metric") == 0 && !add_metric(results, element, error))
            return dp_scenario_blame(scenario, element, error);
    }
    return dp_results_check_column(results, scenario->minimized, true, error) ||
           dp_scenario_blame(scenario, dp_scenario_find(scenario, "minimize"), error);
}

void dp_results_close(struct dp_results *results)
{
    for (size_t i = 0; i < results->metric_count; i++)
        regfree(&results->metrics[i].pattern);
    for (size_t i = 0; i < results->row_count; i++)
        json_decref(results->rows[i]);
}

/* Null if the program never printed it. */
static json_t *measure(const struct dp_metric *metric, const char *output)
{
    double value = NAN;
    regmatch_t found[2];
    for (const char *rest = output; *rest && regexec(&metric->pattern, rest, 2, found, 0) == 0;) {
        const regmatch_t part = found[found[1].rm_so >= 0];
        const char *start = rest + part.rm_so;
        /* Without a group, the number may follow some words of the match. */
        if (found[1].rm_so < 0)
            while (start < rest + part.rm_eo && !strchr("-0123456789", *start))
                start++;
        char *end;
        const double number = strtod(start, &end);
        value = end > start ? number : value;
        rest = strchrnul(rest + found[0].rm_eo, '\n');
        rest += *rest == '\n';
    }
    return json_real(value);
}

static void add_fields(json_t *row, const char *prefix, json_t *object)
{
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
        char *column = dp_format(NULL, "%s%s%s", prefix, key, json_is_object(value) ? "." : "");
        if (json_is_object(value))
            add_fields(row, column, value);
        else if (!json_is_array(value))
            json_object_set(row, column, value);
        dp_free(column);
    }
}

void dp_results_add(struct dp_results *results, size_t row, const struct dp_trial_end *end)
{
    json_t *fields = json_pack("{sI ss si}", "seed", (json_int_t)end->trial->jobs->facts.seed, "outcome",
                               "failed", "exit_status", end->exit_status);
    add_fields(fields, "", end->report);
    for (size_t i = 0; i < results->metric_count; i++)
        json_object_set_new(fields, results->metrics[i].name, measure(&results->metrics[i], end->output));
    if (end->report)
        json_object_set_new(fields, DP_DETAIL_KEY,
                            dp_detail_of(end, row % (size_t)results->scenario->seed_count == 0));
    results->rows[row] = fields;
}

bool dp_results_is_row(const json_t *row)
{
    return json_is_string(json_object_get(row, "outcome")) && json_is_integer(json_object_get(row, "seed")) &&
           json_is_integer(json_object_get(row, "exit_status"));
}

bool dp_results_completed(const struct dp_results *results, size_t row)
{
    return strcmp(json_string_value(json_object_get(results->rows[row], "outcome")), "completed") == 0;
}

double dp_results_number(const struct dp_results *results, size_t row, const char *column)
{
    const json_t *value = json_object_get(results->rows[row], column);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

/* Quoted where CSV needs it, and behind an apostrophe where a spreadsheet would take it for a formula. */
static void append_text_cell(struct dp_text *csv, const char *text)
{
    char *end;
    strtod(text, &end);
    const bool is_formula = *end && strchr("=+-@\t\r", *text);
    const char *quote = strpbrk(text, ",\"\r\n") ? "\"" : "";
    dp_text_print(csv, "%s%s", quote, is_formula ? "'" : "");
    for (; *text; text++)
        dp_text_append(csv, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
    dp_text_print(csv, "%s,", quote);
}

static void append_cell(struct dp_text *csv, const json_t *value)
{
    if (json_is_integer(value))
        dp_text_print(csv, "%" JSON_INTEGER_FORMAT ",", json_integer_value(value));
    else if (json_is_real(value))
        dp_text_print(csv, "%.15g,", json_real_value(value));
    else
        append_text_cell(csv, json_is_string(value) ? json_string_value(value) : "");
}

static void end_line(struct dp_text *csv)
{
    csv->length--; /* the last cell's comma */
    dp_text_append(csv, "\n", 1);
}

bool dp_results_write_csv(const struct dp_results *results, const char *path, struct dp_error *error)
{
    const struct dp_scenario *scenario = results->scenario;
    struct dp_text csv = {0};
    for (size_t i = 0; i < scenario->sweep_count; i++)
        append_text_cell(&csv, scenario->sweeps[i].name);
    for (size_t i = 0; i < results->columns.count; i++)
        append_text_cell(&csv, results->columns.items[i]);
    end_line(&csv);
    for (size_t row = 0; row < results->row_count; row++) {
        if (!results->rows[row])
            continue;
        for (size_t i = 0; i < scenario->sweep_count; i++)
            append_text_cell(&csv, dp_scenario_value(scenario, row / (size_t)scenario->seed_count, i));
        for (size_t i = 0; i < results->columns.count; i++)
            append_cell(&csv, json_object_get(results->rows[row], results->columns.items[i]));
        end_line(&csv);
    }
    const bool is_written = dp_write_file(path, csv.bytes, csv.length, error);
    dp_free(csv.bytes);
    return is_written;
}
