#include "realm/sg/network/delays.h"

#include "base/hash.h"

static uint64_t key_of(int from, int to, int64_t frame)
{
    return dp_hash_add(dp_hash_add(dp_hash_add(0, (uint64_t)from), (uint64_t)to), (uint64_t)frame);
}

struct dp_delays dp_delays_index(struct dp_heap *heap, const struct dp_delay *delays, size_t count)
{
    struct dp_delays index = {.seconds.heap = heap};
    for (size_t i = 0; i < count; i++) {
        const uint64_t key = key_of(delays[i].from, delays[i].to, delays[i].frame);
        double *seconds = dp_map_get(&index.seconds, key);
        if (!seconds)
            dp_map_put(&index.seconds, key, seconds = DP_NEW(heap, double));
        *seconds += delays[i].seconds;
    }
    return index;
}

double dp_delays_of(const struct dp_delays *delays, int from, int to, int64_t frame)
{
    enum { ANY_SENDER = 1, ANY_RECEIVER = 2, ANY_FRAME = 4, COMBINATIONS = 8 };
    double sum = 0;
    for (unsigned any = 0; delays->seconds.count > 0 && any < COMBINATIONS; any++) {
        const double *seconds = dp_map_get(&delays->seconds, key_of(any & ANY_SENDER ? DP_DELAY_ANY : from,
                                                                    any & ANY_RECEIVER ? DP_DELAY_ANY : to,
                                                                    any & ANY_FRAME ? DP_DELAY_ANY : frame));
        sum += seconds ? *seconds : 0;
    }
    return sum;
}
