/* Runs the shipped probe, live or on a model, through `doppel run` as a user would. */
#pragma once

#include "calibration/model.h"

#include <signal.h>

struct dp_probe {
    struct dp_heap *heap;
    const char *directory;             /* temporary, for its files */
    const char *scratch, *persistent;  /* temporary too */
    const volatile sig_atomic_t *stop; /* no run starts once it is set */
    struct dp_error *error;
};

struct dp_probe_task {
    int ranks, nodes;
    enum {
        DP_PROBE_MESSAGES,
        DP_PROBE_SCRATCH,
        DP_PROBE_PERSISTENT,
        DP_PROBE_XOR,
        DP_PROBE_PROCESSOR,
        DP_PROBE_OVERHEADS,
        DP_PROBE_NOTHING
    } kind;
    int bytes; /* of each rank's checkpoint */
};

/* The lines that it printed, and one more for its "makespan". A null model is the machine itself. Null on
 * failure. */
const char *dp_probe_run(const struct dp_probe *probe, struct dp_probe_task task,
                         const struct dp_model *model);

/* The seconds on the line with that name and size. */
double dp_probe_figure(const char *lines, const char *name, int bytes);
