/* Why a study's runs may answer another question than the one that its scenario asks. Each reason is a
 * clause, and null stands for none. */
#pragma once

#include "study/results/results.h"

/* A sweep whose points are all the same job, or checkpoint settings that no program is given. `fingerprints`
 * are those of the points' trials. */
const char *dp_doubt_scenario(const struct dp_scenario *scenario, const uint64_t *fingerprints, bool is_live);

/* Adds to a row's detail what dp_doubt_runs needs of the run. */
void dp_doubt_note(json_t *detail, const struct dp_trial_end *end);

/* Settings that took no effect, and metrics in several units. Every row must be there. `best` is the point
 * that would win. */
const char *dp_doubt_runs(const struct dp_results *results, size_t best);

/* Costs that the scenario assumes, and that live runs did not pay. */
const char *dp_doubt_live_costs(const struct dp_results *results);
