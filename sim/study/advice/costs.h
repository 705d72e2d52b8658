/* What a checkpoint and a restart cost a job: the synthetic job takes one at full scale, loses a host, and
 * restarts. */
#pragma once

#include "runtime/launch/options.h"

/* Seconds, for the slowest rank. */
struct dp_checkpoint_costs {
    int ranks;
    double checkpoint; /* for which it blocks */
    double flush;      /* that then goes on beside the program */
    double restart;
    const char *level; /* the dearest that the restart used */

    /* From the config's intervals. */
    double least_interval; /* between two checkpoints that outlive a host */
    const char *rare_key;  /* the longer interval, if they differ, or null */
    double rare_interval;
};

/* `job` gives the machine and what a rank holds. `config_path` may be null, for a scenario's defaults. The
 * checkpoint goes to every level, except for the one whose interval is `left_out`, unless that is null. */
bool dp_checkpoint_costs_measure(const struct dp_options *job, const char *config_path, const char *left_out,
                                 struct dp_checkpoint_costs *costs, struct dp_error *error);
