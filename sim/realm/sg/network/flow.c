#include "realm/sg/network/flow.h"

#include "realm/sg/network/routes.h"

#define FIRST_RETRY 1e-3
#define RETRY_GROWTH 0.125 /* of the time that the route has been cut */

/* When to try again a route that has been cut since `since`, or DP_FOREVER to give up. */
static double retry_time(const struct dp_world *world, double since)
{
    const double now = dp_bridge_now(), limit = since + world->simulation.params->failover_timeout;
    return now < limit ? fmin(limit, now + fmax(FIRST_RETRY, (now - since) * RETRY_GROWTH)) : DP_FOREVER;
}

void dp_flow_cancel(struct dp_flow *flow)
{
    struct dp_task *sender = flow->sender;
    if (!sender)
        return;
    flow->sender = NULL;
    dp_list_remove(&flow->link);
    if (flow->transfer)
        dp_transfer_drop(flow->transfer);
    flow->transfer = NULL;
    if (sender->is_lingering && dp_list_is_empty(&sender->flows))
        dp_thread_wake(&sender->thread); /* it has only stayed for this */
    dp_timer_cancel(&sender->world->scheduler, &flow->timer);
    dp_scheduler_release(&sender->world->scheduler);
}

void dp_flow_lose(struct dp_flow *flow)
{
    dp_flow_cancel(flow);
    flow->on_end(flow, false);
}

void dp_flow_on_landed(void *tag)
{
    struct dp_flow *flow = tag;
    struct dp_scheduler *scheduler = &flow->sender->world->scheduler;
    dp_scheduler_hold(scheduler); /* until the receiver is awake */
    dp_flow_cancel(flow);
    flow->on_end(flow, true);
    dp_scheduler_release(scheduler);
}

static bool has_detour(const struct dp_flow *flow)
{
    const struct dp_task *sender = flow->sender;
    return !dp_bridge_is_passable(sender->world->scheduler.bridge, sender->host, flow->host, flow->rail) &&
           dp_network_working_rail(sender->world, sender->host, flow->host) != DP_NO_RAIL;
}

static void retry(struct dp_timer *timer)
{
    struct dp_flow *flow = DP_CONTAINER_OF(timer, struct dp_flow, timer);
    flow->has_detour = has_detour(flow);
    if (flow->has_detour)
        dp_flow_lose(flow);
    else
        dp_transfer_retry(flow->transfer);
}

static void give_up(struct dp_timer *timer)
{
    struct dp_flow *flow = DP_CONTAINER_OF(timer, struct dp_flow, timer);
    flow->has_detour = has_detour(flow);
    dp_flow_lose(flow);
}

void dp_flow_on_stalled(void *tag)
{
    struct dp_flow *flow = tag;
    struct dp_world *world = flow->sender->world;
    /* The limit runs from the first cut, or a link that is never up for long enough would hold us
     * for ever. */
    flow->cut_since = fmin(flow->cut_since, dp_bridge_now());
    const double time = retry_time(world, flow->cut_since);
    flow->timer.fire = time == DP_FOREVER ? give_up : retry;
    dp_timer_set(&world->scheduler, &flow->timer, time == DP_FOREVER ? 0 : time);
}

static void begin(struct dp_flow *flow, struct dp_task *sender)
{
    *flow = (struct dp_flow){.on_end = flow->on_end, .sender = sender, .cut_since = DP_FOREVER};
    dp_list_append(&sender->flows, &flow->link);
    dp_scheduler_hold(&sender->world->scheduler);
}

void dp_flow_send(struct dp_flow *flow, struct dp_task *sender, int host, int rail, double bytes)
{
    begin(flow, sender);
    flow->host = host;
    flow->rail = rail;
    flow->transfer = dp_transfer_start(sender->thread.actor, host, rail, bytes, flow);
}

static void arrive(struct dp_timer *timer)
{
    dp_flow_on_landed(DP_CONTAINER_OF(timer, struct dp_flow, timer));
}

void dp_flow_schedule(struct dp_flow *flow, struct dp_task *sender, double arrival)
{
    begin(flow, sender);
    flow->timer.fire = arrive;
    dp_timer_set(&sender->world->scheduler, &flow->timer, arrival);
}

bool dp_flow_extend(struct dp_flow *flow, double bytes)
{
    return flow->transfer && dp_transfer_extend(flow->transfer, bytes);
}

bool dp_flow_use_disk(struct dp_task *task, struct dp_disk *disk, double bytes, bool writes)
{
    for (double cut_since = DP_FOREVER; !dp_task_use_disk(task, disk, bytes, writes);) {
        cut_since = fmin(cut_since, dp_bridge_now());
        const double time = retry_time(task->world, cut_since);
        if (time == DP_FOREVER)
            return false;
        dp_task_sleep(task, time - dp_bridge_now());
    }
    return true;
}
