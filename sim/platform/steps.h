/* Figures that go by a message's size, as SimGrid's settings write them: "SIZE:VALUE;SIZE:VALUE". Each holds
 * for messages above its size. */
#pragma once

#include "base/text/text.h"

struct dp_steps {
    struct dp_step {
        double above, base, per_byte;
    } * items; /* by rising size */
    size_t count;
};

/* A bare number holds for all sizes. Up to the first size the factor is 1. */
bool dp_parse_factors(struct dp_heap *heap, const char *text, struct dp_steps *steps, struct dp_error *error);

/* "SIZE:SECONDS:SECONDS_PER_BYTE;...". The first holds for smaller messages too. */
bool dp_parse_overheads(struct dp_heap *heap, const char *text, struct dp_steps *steps,
                        struct dp_error *error);

/* Zero if there are none. */
double dp_steps_at(const struct dp_steps *steps, double bytes);
