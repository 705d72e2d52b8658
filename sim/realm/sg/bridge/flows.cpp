/* How a flow takes its share of the links. SimGrid ties three things to a flow's start that Doppel's model
 * does not want tied: the latency that it waits out is also its weight in the sharing, its highest rate is
 * the bandwidth that its links had then, and it never ends if a link changes while it waits. So the bridge
 * waits out the latency itself, and then gives the flow the weight and the bound that the settings ask for.
 */
#include "realm/sg/bridge/state.hpp"

namespace
{

kernel::resource::Model *network_model(const dp_bridge *bridge)
{
    const auto &models = bridge->engine->get_all_models();
    return *std::find_if(models.begin(), models.end(), [](const auto *model) {
        return dp_has_prefix(model->get_name().c_str(), "Network_");
    });
}

dp_steps parse_factors(const std::string &text)
{
    dp_steps factors;
    dp_error error;
    if (!dp_parse_factors(nullptr, text.c_str(), &factors, &error))
        throw std::invalid_argument(error.text);
    return factors;
}

/* The model IB counts a flow against the others until it has seen it finish, which a cancelled one never
 * does. */
void finish_cancelled_flows(kernel::resource::Model *model)
{
    using State = kernel::resource::Action::State;
    s4u::Link::on_communication_state_change_cb(
        [failed = model->get_failed_action_set()](const auto &flow, State before) {
            if (before != State::STARTED || failed->empty() ||
                static_cast<const void *>(&failed->back()) != std::addressof(flow))
                return;
            kernel::resource::Action &action = failed->back();
            action.set_state(State::FINISHED);
            action.set_state(State::FAILED);
        });
}

} // namespace

void choose_flow_model(dp_bridge *bridge, const dp_bridge_config *wanted)
{
    const std::string model = config::get_value<std::string>("network/model");
    bridge->has_routes = model != "Constant";
    if (!bridge->has_routes || config::get_value<std::string>("host/model") == "ptask_L07")
        return;
    if (model == "CM02") {
        config::set_default<double>("network/TCP-gamma", 0);
        config::set_default<bool>("network/crosstraffic", false);
    }
    FlowModel &flows = bridge->flows;
    flows.model = network_model(bridge);
    const dp_steps own_factor = parse_factors(take_latency_factor(model));
    flows.latency_factor = wanted->latency_factor.count > 0 ? wanted->latency_factor : own_factor;
    flows.window = config::get_value<double>("network/TCP-gamma");
    flows.weight = config::get_value<double>("network/weight-S");
    flows.weighs_latency = model != "CM02" || flows.weight > 0;
    flows.bounds_own_flows = model == "IB";
    if (flows.bounds_own_flows)
        finish_cancelled_flows(flows.model);
    flows.precision = config::get_value<double>("surf/precision");
    if (wanted->bandwidth_factor.count > 0)
        set_bandwidth_factor(
            bridge->engine->get_netzone_root(),
            [factor = wanted->bandwidth_factor](double bytes) { return dp_steps_at(&factor, bytes); });
}

void adjust_flow(const dp_transfer &transfer)
{
    const dp_bridge *bridge = transfer.sender->bridge;
    const FlowModel &flows = bridge->flows;
    if (!flows.model)
        return;
    kernel::resource::Action &action = flows.model->get_started_action_set()->back();
    if (!flows.bounds_own_flows)
        action.set_bound(flows.window > 0 && transfer.latency > 0 ? flows.window / (2 * transfer.latency)
                                                                  : -1);
    if (!flows.weighs_latency || transfer.latency == 0)
        return;
    const Way way = transfer.path->way;
    double penalty = transfer.latency;
    for (const s4u::Link *link : route(way.from, way.to))
        penalty += flows.weight / bandwidth_on_rail(bridge, link, way.rail);
    action.set_sharing_penalty(penalty);
}

bool dp_bridge_speeds_up_flows(const dp_bridge *bridge)
{
    return !bridge->flows.bounds_own_flows;
}
