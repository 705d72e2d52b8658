/* Runs trials side by side, each in a process and a fresh working directory of its own. */
#pragma once

#include "study/trial.h"

#include <jansson.h>

/* What a trial left. It lasts until `finish` returns. */
struct dp_trial_end {
    int exit_status;
    json_t *report; /* null if the job never got as far as one */
    const char *output, *errors;
};

/* Both callbacks may stop the batch by failing. */
struct dp_batch {
    size_t trial_count;
    int workers;
    bool (*make)(void *context, size_t index, struct dp_heap *heap, struct dp_trial *trial,
                 struct dp_error *error);
    bool (*finish)(void *context, size_t index, const struct dp_trial_end *end, struct dp_error *error);
    void *context;
};

/* Trials start in order and finish in any. On a signal that ends a process, it cleans up and then obeys it.
 */
bool dp_batch_run(const struct dp_batch *batch, struct dp_error *error);
