#include "realm/sg/network/routes.h"

#include "realm/sg/abort_trap.h"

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
