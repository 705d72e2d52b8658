/* The delays of a simulation, by the frames that they select. */
#pragma once

#include "base/map.h"
#include "realm/delay.h"

struct dp_delays {
    struct dp_map seconds;
};

struct dp_delays dp_delays_index(struct dp_heap *heap, const struct dp_delay *delays, size_t count);

/* The sum of all that select the frame. */
double dp_delays_of(const struct dp_delays *delays, int from, int to, int64_t frame);
