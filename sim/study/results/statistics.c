#include "study/results/statistics.h"

#include "base/heap.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>

struct dp_estimate dp_estimate_mean(const double *samples, size_t count)
{
    const double mean = gsl_stats_mean(samples, 1, count);
    if (count < 2)
        return (struct dp_estimate){mean, INFINITY};
    const double standard_error = gsl_stats_sd_m(samples, 1, count, mean) / sqrt((double)count);
    return (struct dp_estimate){mean, gsl_cdf_tdist_Pinv(0.975, (double)(count - 1)) * standard_error};
}

struct dp_estimate dp_estimate_difference(const double *a, const double *b, size_t count)
{
    double *differences = DP_NEW_ARRAY(NULL, double, count);
    for (size_t i = 0; i < count; i++)
        differences[i] = a[i] - b[i];
    const struct dp_estimate estimate = dp_estimate_mean(differences, count);
    dp_free(differences);
    return estimate;
}
