/* Means, and how far to trust them. */
#pragma once

#include <stddef.h>

struct dp_estimate {
    double mean;
    double margin; /* half the width of Student's 95% interval; infinite for a single sample */
};

/* `count` is above zero. */
struct dp_estimate dp_estimate_mean(const double *samples, size_t count);

/* Of a[i] - b[i]. Pairs that share a seed share their luck, which then cancels out. */
struct dp_estimate dp_estimate_difference(const double *a, const double *b, size_t count);
