#include "realm/sg/network/network.h"

#include "realm/sg/abort_trap.h"

#define FIRST_RETRY 1e-3
#define RETRY_GROWTH 0.125 /* of the time that the route has been cut */

#define ROUTE_CURE "add a <route> or <zoneRoute>, or choose other hosts with --host"

bool dp_network_route(struct dp_world *world, int from, int to, const char *prefix, struct dp_links *route,
                      struct dp_error *error)
{
    struct dp_error context;
    dp_error_set(&context, "%s%s: no route from host '%s' to host '%s'", prefix, world->platform.path,
                 world->machine.hosts[from].name, world->machine.hosts[to].name);
    dp_abort_trap_set(context.text, ROUTE_CURE, NULL);
    const bool exists = dp_bridge_route(world->scheduler.bridge, from, to, &world->heap, route);
    dp_abort_trap_clear();
    return exists || DP_FAIL(error, "%s: " ROUTE_CURE, context.text);
}

static bool check_link(const struct dp_platform *platform, const struct dp_link_facts *link,
                       struct dp_error *error)
{
    const char *flaw = dp_platform_link_flaw(platform, link->name);
    if (!flaw && !(link->bandwidth > 0))
        flaw = dp_platform_link_flaw(platform, "");
    if (flaw)
        return DP_FAIL(error, "%s", flaw);
    return (link->bandwidth > 0 && !link->is_wireless) ||
           DP_FAIL(error, "%s: link '%s' %s", platform->path, link->name,
                   link->is_wireless ? "is Wi-Fi, which Doppel does not simulate" : "has no bandwidth");
}

static bool check_one_way(struct dp_world *world, int from, int to, struct dp_error *error)
{
    struct dp_links route;
    bool is_sound = dp_network_route(world, from, to, "", &route, error);
    for (size_t i = 0; is_sound && i < route.count; i++)
        is_sound = check_link(&world->platform, &route.items[i], error);
    dp_free(route.items);
    return is_sound;
}

static bool has_loopback(const struct dp_world *world, int host)
{
    return !world->costs.has_own_memory &&
           dp_platform_has_loopback(&world->platform, dp_bridge_host(world->scheduler.bridge, host).name);
}

bool dp_network_check_route(struct dp_world *world, int one, int other, struct dp_error *error)
{
    const struct dp_bridge *bridge = world->scheduler.bridge;
    const uint64_t pair =
        (uint64_t)dp_bridge_host(bridge, one).cluster << 32 | (uint64_t)dp_bridge_host(bridge, other).cluster;
    if (one == other)
        return !has_loopback(world, one) || check_one_way(world, one, one, error);
    if (dp_map_get(&world->sound_routes, pair))
        return true;
    if (!check_one_way(world, one, other, error) || !check_one_way(world, other, one, error))
        return false;
    dp_map_put(&world->sound_routes, pair, world);
    return true;
}

bool dp_network_takes_route(struct dp_world *world, int one, int other, bool shuns_memory)
{
    if (one != other || has_loopback(world, one))
        return true;
    struct dp_links route = {0};
    struct dp_error none;
    const bool exists = shuns_memory && dp_network_route(world, one, one, "", &route, &none);
    dp_free(route.items);
    return exists;
}

int dp_network_working_rail(const struct dp_world *world, int one, int other)
{
    for (int rail = 0; rail < world->simulation.rails; rail++)
        if (dp_bridge_is_passable(world->scheduler.bridge, one, other, rail))
            return rail;
    return DP_NO_RAIL;
}

double dp_network_retry_time(const struct dp_world *world, double since)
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
    const double time = dp_network_retry_time(world, flow->cut_since);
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
