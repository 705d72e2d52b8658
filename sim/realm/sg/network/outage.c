#include "realm/sg/network/outage.h"

struct mending {
    struct dp_timer timer;
    struct dp_world *world;
    struct dp_outage outage;
};

static bool refuse_link(const struct dp_world *world, const char *name, struct dp_error *error)
{
    const struct dp_links links = dp_bridge_links(world->scheduler.bridge, NULL);
    struct dp_suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < links.count; i++)
        dp_suggest(&suggestion, links.items[i].name);
    dp_free(links.items);
    return DP_FAIL(error, "there is no link '%s'%s; `doppel platform FILE --route A B` names some", name,
                   suggestion.hint);
}

bool dp_outage_check(struct dp_machine *machine, const struct dp_outage *outage, struct dp_error *error)
{
    const struct dp_world *world = dp_world_of(machine);
    struct dp_bridge *bridge = world->scheduler.bridge;
    if (outage->link && !dp_bridge_has_link(bridge, outage->link))
        return refuse_link(world, outage->link, error);
    if (outage->link && dp_platform_link_is_idle(&world->platform, outage->link))
        return DP_FAIL(error, "no route takes link '%s', so the fault could have no effect", outage->link);
    if (outage->factor > 0 && outage->duration < DP_FOREVER && !dp_bridge_speeds_up_flows(bridge))
        return DP_FAIL(
            error, "the model IB would keep transfers slow after it ends; choose another, or leave out for=");
    return outage->rail < world->simulation.rails ||
           DP_FAIL(error, "there is no rail %d with --rails %d; they count from 0", outage->rail,
                   world->simulation.rails);
}

static void apply(const struct dp_world *world, const struct dp_outage *outage, bool begins)
{
    struct dp_bridge *bridge = world->scheduler.bridge;
    for (int rail = 0; rail < world->simulation.rails; rail++) {
        if (outage->rail != rail && outage->rail != DP_EVERY_RAIL)
            continue;
        if (!outage->link)
            dp_bridge_cut_host(bridge, outage->host, rail, begins);
        else if (outage->factor == 0)
            dp_bridge_cut_link(bridge, outage->link, rail, begins);
        else
            dp_bridge_slow_link(bridge, outage->link, rail, outage->factor, begins);
    }
}

static void mend(struct dp_timer *timer)
{
    struct mending *mending = DP_CONTAINER_OF(timer, struct mending, timer);
    apply(mending->world, &mending->outage, false);
    dp_free(mending);
}

void dp_outage_begin(struct dp_machine *machine, const struct dp_outage *outage)
{
    struct dp_world *world = dp_world_of(machine);
    apply(world, outage, true);
    struct mending *mending = DP_NEW(&world->heap, struct mending);
    *mending = (struct mending){{.fire = mend, .is_background = true}, world, *outage};
    if (outage->link) /* the job that asked for it may end first */
        mending->outage.link = dp_copy_text(&world->heap, outage->link);
    dp_timer_set(&world->scheduler, &mending->timer, dp_bridge_now() + outage->duration);
}
