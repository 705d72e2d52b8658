#include "study/advice/synthetic_job.h"

#include "base/os/files.h"

#include <stdlib.h>

struct dp_scenario dp_synthetic_job_scenario(struct dp_heap *heap)
{
    const char *program = dp_library_path(heap, "../share/doppel/scenarios/programs/stand_in");
    struct dp_scenario scenario = {.heap = heap,
                                   .path = program,
                                   .name = "the stand-in",
                                   .root.name = "scenario",
                                   .point_count = 1,
                                   .seed_count = 1};
    dp_element_add(heap, &scenario.root, "job", "program", program, "args", "${checkpoint}", NULL);
    dp_element_add(heap, &scenario.root, "checkpoint", NULL);
    DP_APPEND(heap, scenario.jobs, scenario.job_count, dp_scenario_find(&scenario, "job"));
    return scenario;
}

bool dp_synthetic_job_set(struct dp_trial *trial, const char *option, const char *value,
                          struct dp_error *error)
{
    const struct dp_option *found = dp_option_find(option, error);
    return found && dp_options_set(trial->jobs, found, value, error);
}

void dp_synthetic_job_add_argument(struct dp_trial *trial, const char *argument)
{
    dp_words_add(trial->jobs->heap, &trial->jobs->command, argument, strlen(argument));
}

bool dp_synthetic_job_completed(const struct dp_trial_end *end, struct dp_error *error)
{
    if (end->report && end->exit_status == 0)
        return true;
    const bool has_given_up = end->exit_status == EXIT_FAILURE && end->said.error;
    return DP_FAIL(error, "the stand-in program failed: %s",
                   has_given_up ? end->said.error : end->said.cause);
}
