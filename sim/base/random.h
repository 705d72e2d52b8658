/* Seeded random streams. Each source of chance names its own, so that drawing more from one never shifts
 * another. */
#pragma once

#include <stdint.h>

struct dp_random {
    uint64_t state;
};

struct dp_random dp_random_stream(uint64_t seed, const char *purpose);
uint64_t dp_random_next(struct dp_random *random);

/* Uniform in [0, bound); `bound` is above zero. */
uint64_t dp_random_below(struct dp_random *random, uint64_t bound);

/* Uniform in [0, 1). */
double dp_random_fraction(struct dp_random *random);

double dp_random_exponential(struct dp_random *random, double mean);
