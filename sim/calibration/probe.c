#include "calibration/probe.h"

#include "base/diagnostics.h"
#include "base/os/files.h"
#include "base/os/system.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Bytes to move for each figure. A simulation has no noise to average out. */
#define LIVE_EFFORT "6e7"
#define SIMULATED_EFFORT "1e6"

static void add(const struct dp_probe *probe, struct dp_words *command, const char *word)
{
    dp_words_add(probe->heap, command, word, strlen(word));
}

/* A restart would find the versions of the task before. */
static bool configure_checkpoints(const struct dp_probe *probe, struct dp_probe_task task, const char *path)
{
    struct dp_text config = {.heap = probe->heap};
    const char *scratch = dp_format(probe->heap, "%s/scratch", probe->scratch);
    const char *persistent = dp_format(probe->heap, "%s/persistent", probe->persistent);
    dp_remove_tree(scratch);
    dp_remove_tree(persistent);
    dp_text_print(&config, "mode = sync\nredundancy = %s\nscratch = \"%s\"\n",
                  task.kind == DP_PROBE_XOR ? "xor" : "none", scratch);
    if (task.kind == DP_PROBE_PERSISTENT)
        dp_text_print(&config, "persistent = \"%s\"\n", persistent);
    return dp_write_file(path, config.bytes, config.length, probe->error);
}

static bool add_task(const struct dp_probe *probe, struct dp_probe_task task, bool is_live,
                     struct dp_words *command)
{
    static const char *const names[] = {"messages",  "checkpoints", "checkpoints", "checkpoints",
                                        "processor", "overheads",   "nothing"};
    add(probe, command, dp_library_path(probe->heap, "../share/doppel/scenarios/programs/probe"));
    add(probe, command, names[task.kind]);
    if (task.kind == DP_PROBE_MESSAGES) {
        add(probe, command, is_live ? LIVE_EFFORT : SIMULATED_EFFORT);
        for (int i = 0; i < DP_SIZE_COUNT; i++)
            add(probe, command, dp_format(probe->heap, "%d", dp_message_sizes[i]));
    }
    if (strcmp(names[task.kind], "checkpoints") != 0)
        return true;
    const char *config = dp_absolute_path(probe->heap, probe->directory, "probe.cfg");
    add(probe, command, config);
    add(probe, command, dp_format(probe->heap, "%d", task.bytes));
    return configure_checkpoints(probe, task, config);
}

/* Doppel says why a call failed. If the probe gave up for a reason of its own, that is its last result. */
static const char *cause_of_failure(struct dp_heap *heap, struct dp_diagnostics said, const char *results)
{
    const char *own = strstr(results, "\nfailure ");
    return said.error ? said.error : own ? dp_split(heap, own, "\n").items[0] : said.cause;
}

const char *dp_probe_run(const struct dp_probe *probe, struct dp_probe_task task,
                         const struct dp_model *model)
{
    if (*probe->stop) {
        dp_error_set(probe->error, "interrupted");
        return NULL;
    }
    struct dp_heap *heap = probe->heap;
    const char *report = dp_absolute_path(heap, probe->directory, "report.json");
    const char *platform = dp_absolute_path(heap, probe->directory, "model.xml");
    struct dp_words command = {0};
    add(probe, &command, dp_library_path(heap, "../bin/doppel"));
    add(probe, &command, "run");
    add(probe, &command, dp_format(heap, "-n=%d", task.ranks));
    add(probe, &command, dp_format(heap, "--nodes=%d", task.nodes));
    add(probe, &command, dp_format(heap, "--report=%s", report));
    if (model)
        add(probe, &command, "--compute=declared");
    add(probe, &command, model ? dp_format(heap, "--platform=%s", platform) : "--timeout=10min");
    if (model) {
        struct dp_model wide = *model; /* both paths are measured, whatever the user's nodes */
        wide.nodes = task.nodes;
        if (!dp_model_write(&wide, platform, probe->error))
            return NULL;
    }
    struct dp_text output = {.heap = heap};
    if (!add_task(probe, task, !model, &command))
        return NULL;
    dp_text_print(&output, "\n"); /* so that every line follows one */
    const char *log = dp_absolute_path(heap, probe->directory, "diagnostics");
    setenv(DP_DIAGNOSTICS_VARIABLE, log, true);
    const bool has_run = dp_capture(command.items, &output);
    unsetenv(DP_DIAGNOSTICS_VARIABLE);
    const struct dp_diagnostics said = dp_diagnostics_collect(heap, log);
    if (!has_run) {
        dp_error_set(probe->error, "the probe failed: %s", cause_of_failure(heap, said, output.bytes));
        return NULL;
    }
    json_t *json = json_load_file(report, 0, NULL);
    dp_text_print(&output, "makespan 0 %.9g\n", json_number_value(json_object_get(json, "makespan")));
    json_decref(json);
    return output.bytes;
}

double dp_probe_figure(const char *lines, const char *name, int bytes)
{
    char label[DP_LONGEST_KEYWORD];
    snprintf(label, sizeof label, "\n%s %d ", name, bytes);
    const char *line = strstr(lines, label);
    DP_ASSERT(line);
    return strtod(line + strlen(label), NULL);
}
