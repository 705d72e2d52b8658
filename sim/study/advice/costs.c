#include "study/advice/costs.h"

#include "base/os/files.h"
#include "checkpoint/config.h"
#include "runtime/launch/launch.h"
#include "study/advice/synthetic_job.h"

#include <math.h>
#include <stdlib.h>

struct probe {
    const struct dp_options *job;
    const char *victim; /* null until a run of one rank has named the first host */
    const char *left_out;
    struct dp_config config; /* all zero for the defaults */
    struct dp_checkpoint_costs *costs;
};

static bool copy_settings(const struct dp_options *job, struct dp_trial *trial, struct dp_error *error)
{
    struct dp_heap *heap = trial->jobs->heap;
    for (size_t i = 0; i < job->settings.count; i++) {
        char *name = dp_copy_text(heap, job->settings.items[i]), *value = strchr(name, '=');
        *value++ = '\0';
        if (strcmp(name, "platform") == 0)
            value = dp_absolute_path(heap, NULL, value);
        if (!dp_is_among(name, "mtbf downtime") && !dp_synthetic_job_set(trial, name, value, error))
            return false;
    }
    return true;
}

static bool set_up(void *context, size_t row, struct dp_trial *trial, struct dp_error *error)
{
    (void)row;
    const struct probe *probe = context;
    if (!copy_settings(probe->job, trial, error))
        return false;
    dp_synthetic_job_add_argument(trial, probe->victim ? "time" : "host");
    if (!probe->victim)
        return dp_synthetic_job_set(trial, "nodes", "1", error) &&
               dp_synthetic_job_set(trial, "n", "1", error) && dp_launch_check(trial->jobs, error);
    const char *crash =
        dp_format(trial->jobs->heap, "crash host=%s during=checkpoint version=2 progress=0", probe->victim);
    return dp_synthetic_job_set(trial, "fault", crash, error) &&
           dp_synthetic_job_set(trial, "restarts", "1", error) && dp_launch_check(trial->jobs, error);
}

/* NaN if the synthetic job did not print it. */
static double figure(const char *output, const char *name)
{
    const char *line = strstr(output, name);
    return line ? strtod(line + strlen(name), NULL) : NAN;
}

static bool read_figures(void *context, size_t row, const struct dp_trial_end *end, struct dp_error *error)
{
    (void)row;
    struct probe *probe = context;
    if (!dp_synthetic_job_completed(end, error))
        return false;
    if (!probe->victim) {
        probe->victim = dp_format(probe->job->heap, "%.*s", (int)strcspn(end->output, "\n"), end->output);
        return true;
    }
    struct dp_checkpoint_costs *costs = probe->costs;
    const char *level;
    if (json_unpack(end->report, "{si s[{ss}]}", "ranks", &costs->ranks, "restores", "level", &level) != 0)
        return DP_FAIL(error, "with these settings no checkpoint outlives a host, so no interval helps: "
                              "give the config a persistent directory, or redundancy");
    costs->level = dp_copy_text(probe->job->heap, level);
    costs->checkpoint = figure(end->output, "blocked");
    costs->flush =
        probe->config.mode == DP_MODE_ASYNC ? figure(end->output, "flushed") - costs->checkpoint : 0;
    costs->restart = figure(end->output, "restarted");
    return true;
}

/* Redundancy is of no use on some machines, such as one of a single host. */
static void note_intervals(struct dp_checkpoint_costs *costs, const struct dp_config *config)
{
    const double flushes = config->persistent_interval, encodings = config->ec_interval;
    const bool encodes = strcmp(costs->level, "persistent") != 0;
    costs->least_interval = !encodes ? flushes : !config->persistent ? encodings : fmin(flushes, encodings);
    if (encodes && config->persistent && flushes != encodings) {
        costs->rare_key = flushes > encodings ? "persistent_interval" : "ec_interval";
        costs->rare_interval = fmax(flushes, encodings);
    }
}

/* The first checkpoint must reach every level that any will. */
static bool use_config(struct probe *probe, struct dp_scenario *scenario, const char *path,
                       struct dp_error *error)
{
    struct dp_heap *heap = scenario->heap;
    struct dp_element *settings = dp_scenario_find(scenario, "checkpoint");
    dp_unset_checkpoint_variables(heap);
    if (!dp_config_read(&probe->config, path, heap, error))
        return false;
    dp_attribute_set(heap, settings, "file", dp_absolute_path(heap, NULL, path));
    if (probe->config.persistent_interval > 0)
        dp_attribute_set(heap, settings, "persistent_interval", "0");
    if (probe->config.ec_interval > 0)
        dp_attribute_set(heap, settings, "ec_interval", "0");
    if (probe->left_out)
        dp_attribute_set(heap, settings, probe->left_out, "-1");
    return true;
}

bool dp_checkpoint_costs_measure(const struct dp_options *job, const char *config_path, const char *left_out,
                                 struct dp_checkpoint_costs *costs, struct dp_error *error)
{
    struct dp_scenario scenario = dp_synthetic_job_scenario(job->heap);
    struct probe probe = {.job = job, .left_out = left_out, .costs = costs};
    *costs = (struct dp_checkpoint_costs){0};
    const struct dp_batch batch = {
        .scenario = &scenario, .workers = 1, .adjust = set_up, .finish = read_figures, .context = &probe};
    if ((config_path && !use_config(&probe, &scenario, config_path, error)) || !dp_batch_run(&batch, error))
        return false;
    if (!dp_batch_run(&batch, error)) /* now with a victim */
        return false;
    note_intervals(costs, &probe.config);
    return true;
}
