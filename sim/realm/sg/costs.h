/* What a platform says of the software on its hosts: parameters, and costs by message size. They come from
 * the properties of its first host, which `doppel calibrate` writes, and from SMPI's settings. */
#pragma once

#include "platform/platform.h"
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

/* Of a message, to a host's processor. */
struct dp_overheads {
    struct dp_steps send, nonblocking_send, receive;
};

struct dp_platform_costs {
    struct dp_path_costs shm, network;
    struct dp_curve cpu_costs[DP_CPU_COST_COUNT];
    double start; /* of a process */

    bool has_own_memory;      /* the user or a property gives the time within a host, whatever its loopback */
    struct dp_curve loopback; /* by the settings, for hosts that have no route to themselves */

    double clock, test, probe; /* of reading the one; of the others when they find nothing */
    struct dp_overheads overheads;
};

/* `params` have been tuned. */
bool dp_platform_costs_read(struct dp_platform_costs *costs, const struct dp_platform *platform,
                            const struct dp_bridge *bridge, const struct dp_params *params,
                            struct dp_heap *heap, struct dp_error *error);

/* Replaces those that the host has as properties. */
bool dp_overheads_read(struct dp_overheads *overheads, const struct dp_bridge *bridge, int host,
                       struct dp_heap *heap, struct dp_error *error);

/* Refuses a property of `host` that is read from another, and has another value there. */
bool dp_platform_costs_check_host(const struct dp_platform *platform, const struct dp_bridge *bridge,
                                  int host, int jobs_first, struct dp_error *error);

double dp_curve_at(const struct dp_curve *curve, double bytes);

/* The property "doppel.NAME" stands for a parameter of the model whose name starts with one of `prefixes`,
 * unless that was given. */
bool dp_params_from_properties(struct dp_params *params, const struct dp_bridge *bridge, int host,
                               const char *prefixes, struct dp_error *error);

/* Sets those that were not given: by --cfg, then by the first host's properties, then by the file's settings.
 */
bool dp_params_from_platform(struct dp_params *params, const struct dp_platform *platform,
                             const struct dp_bridge *bridge, struct dp_error *error);
