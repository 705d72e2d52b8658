/* A sweep of checkpoint intervals, for a job whose costs are known. One rank of the synthetic job meets the
 * failures of all the hosts, for as long as it takes to meet enough of them, and its times are scaled to the
 * job's work. So a sweep takes about as long whatever the job. */
#pragma once

#include "base/daly.h"
#include "base/error.h"
#include "base/heap.h"
#include "study/results/statistics.h"

#include <stdint.h>

enum { DP_MOST_INTERVALS = 7, DP_INTERVAL_SEEDS = 12 };

struct dp_interval {
    double seconds;
    double makespans[DP_INTERVAL_SEEDS];
};

struct dp_intervals {
    /* Set by the caller. */
    struct dp_daly job;
    double work;
    double step;  /* of which an interval holds a whole number, or 0 */
    double least; /* interval that is of use */
    uint64_t seed;
    int workers; /* 0 for one for each processor */

    struct dp_interval items[DP_MOST_INTERVALS]; /* from the shortest; none if the job is hopeless */
    size_t count;
    double boost; /* how many times more often failures came than they will, or 1 */
    const struct dp_interval *best;
};

/* The interval nearest to Daly's that the job can have. */
double dp_intervals_first_guess(const struct dp_intervals *intervals);

/* The best is the first guess unless another clearly beats it. */
bool dp_intervals_sweep(struct dp_intervals *intervals, struct dp_heap *heap, struct dp_error *error);

/* Seed by seed, at 95%. */
bool dp_interval_beats(const struct dp_interval *one, const struct dp_interval *other);
