/* Closed forms for a job that checkpoints at a fixed interval (Daly, doi:10.1016/j.future.2004.11.016).
 *
 * They assume Poisson failures that strike work, checkpoints and restarts but not downtime, and blocking
 * checkpoints of one level, one of which ends each interval. Times are seconds. */
#pragma once

struct dp_daly {
    double mtbf; /* of the whole job: a host's, over the number of hosts. Above zero */
    double checkpoint, restart, downtime;
};

/* Daly's estimate of the best amount of work between two checkpoints. */
double dp_daly_interval(struct dp_daly job);

/* The mean time that `work` takes with a checkpoint after each `interval` of it. It may be infinite. */
double dp_daly_makespan(struct dp_daly job, double work, double interval);
