/* Scenario files, as far as the job of their last point. */
#include "rig.h"
#include "study/scenario/trial.h"

static bool parse(struct dp_heap *heap, const char *path, char *text, struct dp_error *error)
{
    (void)text;
    struct dp_scenario scenario;
    struct dp_trial trial;
    return dp_scenario_load(heap, path, &scenario, error) &&
           dp_trial_make(heap, &scenario, (struct dp_trial_key){.point = scenario.point_count - 1}, &trial,
                         error);
}
