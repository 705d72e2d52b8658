/* Runs of the shipped `stand_in` program, which works and checkpoints in turn. */
#pragma once

#include "study/run/runner.h"

/* A scenario of one point and one seed, with a <job> and a <checkpoint> for the caller to fill in. */
struct dp_scenario dp_synthetic_job_scenario(struct dp_heap *heap);

/* Sets an option of `doppel run` on a trial, from a batch's `adjust`. */
bool dp_synthetic_job_set(struct dp_trial *trial, const char *option, const char *value,
                          struct dp_error *error);

/* Adds one of the arguments that follow the config's path. */
void dp_synthetic_job_add_argument(struct dp_trial *trial, const char *argument);

/* Fails, with the run's own words, unless it completed. */
bool dp_synthetic_job_completed(const struct dp_trial_end *end, struct dp_error *error);
