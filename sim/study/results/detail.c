#include "study/results/detail.h"

#include <stdlib.h>
#include <string.h>

const char *const dp_moment_names[DP_MOMENT_KINDS] = {"checkpoint", "fault", "restart", "restore"};

static const char *const report_fields[DP_MOMENT_KINDS] = {"commit_times", "faults", "restart_times",
                                                           "restores"};

struct moment {
    double time;
    enum dp_moment_kind kind;
    size_t index;
    const json_t *entry; /* in the report */
};

struct history {
    struct moment *moments;
    size_t count;
};

double dp_number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

const char *dp_text_of(const json_t *string)
{
    const char *text = json_string_value(string);
    return text ? text : "";
}

static int by_time(const void *first, const void *second)
{
    const struct moment *one = first, *other = second;
    if (one->time != other->time)
        return one->time < other->time ? -1 : 1;
    if (one->kind != other->kind)
        return one->kind < other->kind ? -1 : 1;
    return (one->index > other->index) - (one->index < other->index);
}

static struct history history_of(const json_t *report, struct dp_heap *heap)
{
    struct history history = {0};
    for (enum dp_moment_kind kind = 0; kind < DP_MOMENT_KINDS; kind++) {
        const json_t *entries = json_object_get(report, report_fields[kind]);
        for (size_t i = 0; i < json_array_size(entries); i++) {
            const json_t *entry = json_array_get(entries, i);
            const double time =
                json_is_number(entry) ? json_number_value(entry) : dp_number_at(entry, "time");
            DP_APPEND(heap, history.moments, history.count, (struct moment){time, kind, i, entry});
        }
    }
    if (history.count > 0)
        qsort(history.moments, history.count, sizeof *history.moments, by_time);
    return history;
}

static json_t *describe(const struct moment *moment)
{
    const json_t *entry = moment->entry;
    const char *kind = dp_text_of(json_object_get(entry, "kind")),
               *host = dp_text_of(json_object_get(entry, "host"));
    if (moment->kind == DP_MOMENT_RESTORE)
        return json_sprintf("version %.0f from %s", dp_number_at(entry, "version"),
                            dp_text_of(json_object_get(entry, "level")));
    if (json_object_get(entry, "rank"))
        return json_sprintf("%s rank %.0f", kind, dp_number_at(entry, "rank"));
    return json_sprintf("%s%s%s", kind, *host ? " " : "", host);
}

static void add_timeline(json_t *detail, struct history history, json_t *report)
{
    json_t *events = json_array();
    for (size_t i = 0; i < history.count && i < DP_MOST_EVENTS; i++) {
        const struct moment *moment = &history.moments[i];
        json_array_append_new(
            events, json_pack("[f s o]", moment->time, dp_moment_names[moment->kind], describe(moment)));
    }
    json_object_set_new(detail, "events", events);
    json_object_set_new(detail, "until",
                        json_real(history.count > DP_MOST_EVENTS ? history.moments[DP_MOST_EVENTS].time
                                                                 : dp_number_at(report, "makespan")));
    json_object_set(detail, "links", json_object_get(report, "links"));
}

static bool checkpoints_block(const struct dp_trial *trial)
{
    for (size_t i = 0; i < trial->input_count; i++)
        if (trial->inputs[i].contents && strcasestr(trial->inputs[i].contents, "mode = async"))
            return trial->jobs->facts.checkpoint_time >= 0;
    return true;
}

/* One job, whose hosts crash singly, at exponential intervals and in no other way. */
static bool fits_daly(const struct dp_trial *trial)
{
    const struct dp_options *job = trial->jobs;
    return trial->job_count == 1 && job->facts.mtbf > 0 && job->fault_count == 0 && job->restarts > 0 &&
           job->weibull_shape == 1 && job->rack_mtbf <= 0 && job->failure_log.count == 0 &&
           checkpoints_block(trial);
}

/* The mean time to a commit from the last commit or fresh start, or 0 if there was no commit. */
static double period_of(struct history history)
{
    double since = 0, total = 0;
    size_t commits = 0;
    for (size_t i = 0; i < history.count; i++) {
        if (history.moments[i].kind == DP_MOMENT_COMMIT) {
            total += history.moments[i].time - since;
            commits++;
        }
        since = history.moments[i].time;
    }
    return commits ? total / (double)commits : 0;
}

/* What was given, or else the mean that the run measured, or null. */
static json_t *cost_of(double given, double total, double count)
{
    return given >= 0 ? json_real(given) : json_real(total / count);
}

static json_t *daly_of(const struct dp_options *job, struct history history, const json_t *report)
{
    const json_t *time = json_object_get(report, "time");
    const double period = period_of(history);
    return json_pack(
        "{so* sf so* so* so*}", "mtbf", json_real(job->facts.mtbf / dp_number_at(report, "nodes")),
        "downtime", job->downtime, "checkpoint",
        cost_of(job->facts.checkpoint_time, dp_number_at(time, "checkpoint"),
                dp_number_at(report, "checkpoints")),
        "restart",
        cost_of(job->facts.restart_time, dp_number_at(time, "restart"), dp_number_at(report, "restarts")),
        "period", period > 0 ? json_real(period) : NULL);
}

json_t *dp_detail_of(const struct dp_trial_end *end, bool is_first_of_point)
{
    json_t *detail = json_object();
    if (!end->report || (!is_first_of_point && !fits_daly(end->trial)))
        return detail;
    const struct history history = history_of(end->report, end->trial->jobs->heap);
    if (fits_daly(end->trial))
        json_object_set_new(detail, "daly", daly_of(end->trial->jobs, history, end->report));
    if (is_first_of_point)
        add_timeline(detail, history, end->report);
    return detail;
}
