/* Reduction operators. */
#pragma once

#include "message/datatype.h"

/* A plain value: a collective keeps its own copy. */
struct dp_operator {
    /* inout[i] = in[i] OP inout[i], for `count` items laid out as `type`. */
    void (*apply)(const struct dp_operator *op, const void *in, void *inout, size_t count,
                  const struct dp_type *type);
    bool commutes;

    /* For an `apply` that calls a user's function. */
    void (*function)(void);
    void *argument;
};

extern const struct dp_operator dp_operator_sum, dp_operator_min, dp_operator_max, dp_operator_bit_and,
    dp_operator_bit_or;
