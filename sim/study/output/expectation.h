/* What a scenario's <expect> elements ask of a run. */
#pragma once

#include "study/results/results.h"

/* The attributes of <expect>, between blanks. */
const char *dp_expectation_keys(struct dp_heap *heap);

/* Refuses one that could never be checked. `expect` has its names expanded. */
bool dp_expectation_check(const struct dp_results *results, const struct dp_element *expect,
                          struct dp_error *error);

/* Whether any compares with a run that has no faults. */
bool dp_expectations_need_reference(const struct dp_trial *trial);

struct dp_evidence {
    const struct dp_trial_end *end;
    const json_t *row;            /* the run's row of the results */
    const char *reference_output; /* of the fault-free run, if one is needed */
};

/* Appends a line to `complaints` for each thing that is not as expected. Unless the trial expects some other
 * ending, the run must complete; and every fault must fire. */
void dp_expectations_judge(const struct dp_trial *trial, const struct dp_evidence *evidence,
                           struct dp_text *complaints);
