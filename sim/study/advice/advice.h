/* How often a job should checkpoint, when it is too large to run here. */
#pragma once

#include "runtime/launch/options.h"

struct dp_advice {
    const struct dp_options *job; /* with a platform, nodes, an MTBF, and a checkpoint's size or time */
    const char *config;           /* its checkpoint settings, or null */
    double work;
    double step;      /* the time of an iteration, or 0 */
    bool infers_step; /* from a run's versions */
    int workers;      /* 0 for one for each processor */
};

/* Prints the advice. Returns 0, 1 if the job is hopeless, or DP_EXIT_USAGE. */
int dp_advise(const struct dp_advice *advice);
