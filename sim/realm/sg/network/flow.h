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

/* In a rank or one of its offloads, which waits. False if the disk stays out of reach. */
bool dp_flow_use_disk(struct dp_task *task, struct dp_disk *disk, double bytes, bool writes);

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
