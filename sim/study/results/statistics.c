#include "study/results/statistics.h"

#include "base/heap.h"

#include <math.h>

/* P(|T| < t) for Student's distribution, as a finite series in the angle atan(t / sqrt(freedom)). */
static double central_probability(double t, size_t freedom)
{
    const double angle = atan(t / sqrt((double)freedom)), cosine = cos(angle);
    const bool is_odd = freedom % 2 == 1;
    double sum = 0, term = is_odd ? cosine : 1;
    for (size_t power = is_odd; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    return is_odd ? (angle + sin(angle) * sum) * M_2_PI : sin(angle) * sum;
}

static double critical_value(size_t freedom)
{
    double low = 0, high = 16;
    while (high - low > 1e-9) {
        const double middle = (low + high) / 2;
        if (central_probability(middle, freedom) < 0.95)
            low = middle;
        else
            high = middle;
    }
    return high;
}

struct dp_estimate dp_estimate_mean(const double *samples, size_t count)
{
    /* Welford's update, which keeps equal samples at exactly no spread. */
    double mean = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        const double step = samples[i] - mean;
        mean += step / (double)(i + 1);
        squares += step * (samples[i] - mean);
    }
    if (count < 2)
        return (struct dp_estimate){mean, INFINITY};
    return (struct dp_estimate){mean, critical_value(count - 1) *
                                          sqrt(squares / (double)(count - 1) / (double)count)};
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
