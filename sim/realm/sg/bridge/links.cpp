/* The platform's links, and what they carry. Traffic is counted by pair of hosts, and routed only when asked
 * for. */
#include "realm/sg/bridge/state.hpp"

namespace
{

dp_links describe(const std::vector<s4u::Link *> &links, dp_heap *heap)
{
    dp_links described = {DP_NEW_ARRAY(heap, dp_link_facts, links.size()), 0, 0};
    for (const s4u::Link *link : links)
        described.items[described.count++] = {link->get_cname(), link->get_bandwidth(), link->get_latency(),
                                              0,
                                              link->get_sharing_policy() == s4u::Link::SharingPolicy::WIFI};
    return described;
}

} // namespace

void count_traffic(dp_bridge *bridge, Way way, double bytes)
{
    if (bridge->counts_traffic && bridge->has_routes)
        bridge->carried[way] += std::ceil(bytes); /* whole numbers add up alike in any order */
}

dp_links dp_bridge_links(const dp_bridge *bridge, dp_heap *heap)
{
    const auto is_declared = [](const s4u::Link *link) { return link->get_name() != "__loopback__"; };
    return describe(bridge->engine->get_filtered_links(is_declared), heap);
}

dp_links dp_bridge_used_links(const dp_bridge *bridge, dp_heap *heap)
{
    std::unordered_map<const s4u::Link *, double> carried;
    std::vector<s4u::Link *> used;
    for (const auto &[way, bytes] : bridge->carried)
        for (s4u::Link *link : route(way.first, way.second)) {
            if (!carried.count(link))
                used.push_back(link);
            carried[link] += bytes;
        }
    const dp_links links = describe(used, heap);
    for (size_t i = 0; i < links.count; i++)
        links.items[i].carried = carried[used[i]];
    return links;
}

bool dp_bridge_route(const dp_bridge *bridge, int from, int to, dp_heap *heap, dp_links *links)
{
    *links = {};
    if (!bridge->has_routes)
        return true;
    try {
        double latency = 0;
        *links = describe(route(host_at(bridge, from).host, host_at(bridge, to).host, &latency), heap);
        links->latency = latency;
    } catch (const std::exception &) {
        return false;
    }
    return links->count > 0 || links->latency > 0;
}
