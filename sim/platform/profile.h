/* A profile, in SimGrid's format: lines of "TIME VALUE", either of which may be drawn at random. */
#pragma once

#include "base/random.h"
#include "base/text/text.h"

struct dp_law {
    enum { DP_LAW_FIXED, DP_LAW_EXPONENTIAL, DP_LAW_UNIFORM, DP_LAW_NORMAL } kind;
    double parameters[2]; /* the value; the rate; the two ends; the mean and the deviation */
};

struct dp_profile {
    struct dp_profile_point {
        struct dp_law delay, value; /* the delay is from the point before */
    } * points;
    size_t count;
    bool loops;
    double pause; /* after its last point, before it starts again */
};

/* Cuts `text` up. A `period` above 0 holds unless the text has its own. Errors begin with `origin`. */
bool dp_profile_parse(struct dp_heap *heap, const char *origin, char *text, double period,
                      struct dp_profile *profile, struct dp_error *error);

/* Start one with its profile and its stream. */
struct dp_profile_cursor {
    const struct dp_profile *profile;
    struct dp_random random;
    size_t next;
};

/* False past the end. A draw below zero counts as zero. */
bool dp_profile_next(struct dp_profile_cursor *cursor, double *delay, double *value);
