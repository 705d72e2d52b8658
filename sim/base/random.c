#include "base/random.h"

#include "base/hash.h"

#include <math.h>

struct dp_random dp_random_stream(uint64_t seed, const char *purpose)
{
    return (struct dp_random){dp_hash_add_text(seed, purpose)};
}

uint64_t dp_random_next(struct dp_random *random)
{
    random->state += 0x9e3779b97f4a7c15u;
    return dp_hash_mix(random->state);
}

uint64_t dp_random_below(struct dp_random *random, uint64_t bound)
{
    const uint64_t biased = -bound % bound;
    uint64_t value;
    do
        value = dp_random_next(random);
    while (value < biased);
    return value % bound;
}

double dp_random_fraction(struct dp_random *random)
{
    return (double)(dp_random_next(random) >> 11) * 0x1p-53;
}

double dp_random_exponential(struct dp_random *random, double mean)
{
    return -mean * log1p(-dp_random_fraction(random));
}
