/* What a platform's properties say of the software on its hosts: parameters, and the costs by message size
 * that `doppel calibrate` measures. All are read from the first host. */
#pragma once

#include "realm/realm.h"
#include "realm/sg/bridge/bridge.h"

/* Seconds by bytes, straight between the points and beyond the last two. With no points it is zero. */
struct dp_curve {
    struct dp_curve_point {
        double bytes, seconds;
    } * points;
    size_t count;
};

struct dp_path_costs {
    struct dp_curve overhead; /* of a frame, to its sender's processor and again to its receiver's */
    struct dp_curve transit;  /* from the start of the send; within a host it replaces the memory link */
};

struct dp_costs {
    struct dp_path_costs shm, network;
    struct dp_curve labours[DP_LABOUR_COUNT];
    double start; /* of a process */
};

bool dp_costs_read(struct dp_costs *costs, const struct dp_bridge *bridge, struct dp_heap *heap,
                   struct dp_error *error);

double dp_curve_at(const struct dp_curve *curve, double bytes);

/* The property "doppel.NAME" stands for a parameter of the model whose name starts with one of `prefixes`,
 * unless that was given. */
bool dp_params_from_properties(struct dp_params *params, const struct dp_bridge *bridge, int host,
                               const char *prefixes, struct dp_error *error);
