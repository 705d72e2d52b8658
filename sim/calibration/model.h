/* The figures that stand for this machine, and the platform that holds them. */
#pragma once

#include "base/text/text.h"

enum { DP_SIZE_COUNT = 15 };

/* Those of the messages that are measured. The costs jump past each eager limit. */
extern const int dp_message_sizes[DP_SIZE_COUNT];

enum dp_curve_name {
    DP_SHM_OVERHEAD,
    DP_SHM_TRANSIT,
    DP_NET_OVERHEAD,
    DP_NET_TRANSIT,
    DP_COPY,
    DP_CURVE_COUNT
};

/* In seconds, or seconds a byte, so that a predicted time is linear in each. */
enum dp_figure {
    DP_LOCAL_LATENCY,
    DP_LOCAL_WRITE,
    DP_LOCAL_READ,
    DP_SHARED_LATENCY,
    DP_SHARED_WRITE,
    DP_CODING,
    DP_START,
    DP_COLLECTIVE,
    DP_OVERSLEEP,
    DP_FLOP,
    DP_FIGURE_COUNT
};

struct dp_model {
    int nodes, cores; /* of each node */
    double curves[DP_CURVE_COUNT][DP_SIZE_COUNT];
    double figures[DP_FIGURE_COUNT];
};

bool dp_model_write(const struct dp_model *model, const char *path, struct dp_error *error);
