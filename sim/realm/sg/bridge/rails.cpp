/* Rails, and what faults do to the network. Rail 0 is the platform's own network. Each further rail is a zone
 * of stand-ins for the hosts, whose routes are the platform's over copies of its links. Stand-ins and copies
 * are made on first use. */
#include "realm/sg/bridge/state.hpp"

#include <simgrid/kernel/routing/NetPoint.hpp>
#include <simgrid/kernel/routing/NetZoneImpl.hpp>

using kernel::routing::NetPoint;

class Rail : public kernel::routing::NetZoneImpl
{
    const dp_bridge *bridge;
    std::unordered_map<const s4u::Host *, s4u::Host *> stand_ins;
    std::unordered_map<const NetPoint *, const s4u::Host *> originals;
    std::unordered_map<const s4u::Link *, s4u::Link *> copies;

  public:
    Rail(const dp_bridge *owner, size_t number)
        : NetZoneImpl("doppel rail " + std::to_string(number)), bridge(owner)
    {
        share_models(bridge, this);
    }

    s4u::Host *stand_in_for(const s4u::Host *host)
    {
        s4u::Host *&stand_in = stand_ins[host];
        if (!stand_in) {
            stand_in = get_iface()->create_host(get_name() + " " + host->get_name(), 1.0)->seal();
            originals[stand_in->get_netpoint()] = host;
        }
        return stand_in;
    }

    s4u::Link *copy_of(const s4u::Link *link)
    {
        s4u::Link *&copy = copies[link];
        if (!copy) {
            const auto [bandwidth, latency] = bridge->links_as_loaded.at(link);
            copy = get_iface()->create_link(get_name() + " " + link->get_name(), bandwidth);
            copy->set_latency(latency)->set_sharing_policy(link->get_sharing_policy())->seal();
        }
        return copy;
    }

    void get_local_route(const NetPoint *from, const NetPoint *to, kernel::routing::Route *into,
                         double *latency) override
    {
        double total = 0; /* some zones have a latency that is no link's */
        for (const s4u::Link *link : route(originals.at(from), originals.at(to), &total)) {
            const s4u::Link *copy = copy_of(link);
            into->link_list_.push_back(copy->get_impl());
            total += copy->get_latency() - link->get_latency();
        }
        if (latency)
            *latency += total;
    }

    /* Only SimGrid's tracing draws zones. */
    void get_graph(const s_xbt_graph_t *, std::map<std::string, xbt_node_t, std::less<>> *,
                   std::map<std::string, xbt_edge_t, std::less<>> *) override
    {
    }
};

namespace
{

/* A SPLITDUPLEX link is two to SimGrid. */
std::vector<s4u::Link *> links_named(const dp_bridge *bridge, const std::string &name)
{
    return bridge->engine->get_filtered_links([&name](const s4u::Link *link) {
        const std::string &own = link->get_name();
        return own == name || own == name + "_UP" || own == name + "_DOWN";
    });
}

std::vector<s4u::Link *> links_on_rail(const dp_bridge *bridge, const char *name, int rail)
{
    std::vector<s4u::Link *> links = links_named(bridge, name);
    if (rail > 0)
        for (s4u::Link *&link : links)
            link = bridge->rails[size_t(rail - 1)]->copy_of(link);
    return links;
}

} // namespace

void lay_rails(dp_bridge *bridge, int count)
{
    if (count <= 1)
        return;
    if (!bridge->has_routes)
        throw std::invalid_argument("--rails needs a network model that has links");
    for (const s4u::Link *link : bridge->engine->get_all_links())
        bridge->links_as_loaded[link] = {link->get_bandwidth(), link->get_latency()};
    for (size_t number = 1; number < size_t(count); number++)
        bridge->rails.push_back(new Rail(bridge, number)); /* lasts as long as the engine */
}

s4u::Host *host_on_rail(const dp_bridge *bridge, int host, int rail)
{
    s4u::Host *own = host_at(bridge, host).host;
    return rail == 0 ? own : bridge->rails[size_t(rail - 1)]->stand_in_for(own);
}

bool dp_bridge_is_passable(const dp_bridge *bridge, int from, int to, int rail)
{
    if (!bridge->has_had_failure)
        return true;
    const auto is_plugged_in = [=](int host) {
        return host_at(bridge, host).host->is_on() && (from == to || !bridge->unplugged.count({host, rail}));
    };
    if (!is_plugged_in(from) || !is_plugged_in(to))
        return false;
    if (rail == 0)
        return is_passable(bridge, host_at(bridge, from).host, host_at(bridge, to).host);

    /* A rank may ask, and only the engine may make a copy. One that is not made yet has never been cut. */
    const auto is_up = [=](int one, int other) {
        const auto links = route(host_at(bridge, one).host, host_at(bridge, other).host);
        return std::none_of(links.begin(), links.end(), [=](const s4u::Link *link) {
            return bridge->cut_links.count({link, rail}) > 0;
        });
    };
    return is_up(from, to) && is_up(to, from);
}

bool dp_bridge_has_link(const dp_bridge *bridge, const char *name)
{
    return !links_named(bridge, name).empty();
}

void dp_bridge_cut_link(dp_bridge *bridge, const char *name, int rail, bool cuts)
{
    for (s4u::Link *link : links_named(bridge, name)) {
        if (cuts)
            bridge->cut_links.insert({link, rail});
        else
            bridge->cut_links.erase(bridge->cut_links.find({link, rail}));
        if (rail == 0 && cuts)
            link->turn_off();
        else if (rail == 0 && !bridge->cut_links.count({link, rail}))
            link->turn_on();
    }
    stall_cut_transfers(bridge);
}

void dp_bridge_cut_host(dp_bridge *bridge, int host, int rail, bool cuts)
{
    if (cuts)
        bridge->unplugged.insert({host, rail});
    else
        bridge->unplugged.erase(bridge->unplugged.find({host, rail}));
    stall_cut_transfers(bridge);
}

void dp_bridge_scale_link(dp_bridge *bridge, const char *name, int rail, double factor)
{
    for (s4u::Link *link : links_on_rail(bridge, name, rail))
        link->set_bandwidth(link->get_bandwidth() * factor);
}
