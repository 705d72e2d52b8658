/* Bytes on their way from a rank to a host. A flow whose route is cut is tried again, ever less often, until
 * another rail works or failover.timeout has passed. */
#pragma once

#include "realm/sg/world.h"

struct dp_flow {
    /* Set by the owner. Called once, unless the flow is cancelled; it may free the flow. A flow is lost if
     * its route stays cut or its sender is killed. */
    void (*on_end)(struct dp_flow *flow, bool has_arrived);

    struct dp_task *sender; /* null unless it is under way */
    struct dp_link link;
    struct dp_transfer *transfer;
    struct dp_timer timer;
    int host, rail;
    double cut_since;
    bool has_detour; /* it was lost because its rail is down and another is not */
};

/* From the world's heap. SimGrid may end the process instead of failing, with the same words; `prefix` goes
 * before them. */
bool dp_network_route(struct dp_world *world, int from, int to, const char *prefix, struct dp_links *route,
                      struct dp_error *error);

/* Whether frames take a route of the platform's. Within a host they cross its memory, unless the platform
 * gives it a loopback, or they shun memory and SimGrid has some route for them. */
bool dp_network_takes_route(struct dp_world *world, int one, int other, bool shuns_memory);

/* Fails unless bytes can travel both ways between two hosts. */
bool dp_network_check_route(struct dp_world *world, int one, int other, struct dp_error *error);

enum { DP_NO_RAIL = -1 };

/* The first rail on which two hosts reach each other now, or DP_NO_RAIL. */
int dp_network_working_rail(const struct dp_world *world, int one, int other);

/* When to try again a route that has been cut since `since`, or DP_FOREVER to give up. */
double dp_network_retry_time(const struct dp_world *world, double since);

/* In the sender: over the platform's links, or on a timer. */
void dp_flow_send(struct dp_flow *flow, struct dp_task *sender, int host, int rail, double bytes);
void dp_flow_schedule(struct dp_flow *flow, struct dp_task *sender, double arrival);

/* Adds to a flow over links. False if it has left already. */
bool dp_flow_extend(struct dp_flow *flow, double bytes);

/* Harmless on one that is not under way. */
void dp_flow_cancel(struct dp_flow *flow);

void dp_flow_lose(struct dp_flow *flow);

/* For the bridge. */
void dp_flow_on_landed(void *tag);
void dp_flow_on_stalled(void *tag);
