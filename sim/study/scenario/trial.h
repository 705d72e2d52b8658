/* One run of a scenario: a point and a seed, made into a job and the files that it needs. */
#pragma once

#include "base/map.h"
#include "runtime/launch/options.h"
#include "study/scenario/scenario.h"

/* A file for the run's working directory: a copy of `source`, or else `contents`. */
struct dp_input {
    const char *name, *source, *contents;
};

struct dp_trial {
    struct dp_options *jobs; /* the first describes the machine */
    size_t job_count;
    struct dp_input *inputs;
    size_t input_count;
    struct dp_map input_names; /* by their hashes */
    struct dp_element *expectations;
    size_t expectation_count;
    struct dp_words left_out;     /* the job's attributes that mean nothing live */
    bool has_checkpoint_settings; /* of the scenario's own */
};

struct dp_trial_key {
    size_t point;
    int repetition; /* from 0; it is added to the job's seed */
    bool is_live, is_fault_free;
    bool may_measure; /* otherwise --compute auto means declared, so that the run repeats exactly */
};

/* Everything in the trial comes from `heap`, and its paths are absolute. */
bool dp_trial_make(struct dp_heap *heap, const struct dp_scenario *scenario, struct dp_trial_key key,
                   struct dp_trial *trial, struct dp_error *error);

/* With its permissions, and ours to write. */
bool dp_copy_file(const char *source, const char *name, struct dp_error *error);

/* Puts the inputs in the working directory. */
bool dp_trial_stage(const struct dp_trial *trial, struct dp_error *error);
