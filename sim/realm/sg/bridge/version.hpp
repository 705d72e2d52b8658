/* All that differs between the versions of SimGrid, under the names that the latest gives it. */
#pragma once

#include <simgrid/kernel/resource/Model.hpp>
#include <simgrid/s4u.hpp>
#include <simgrid/version.h>
#include <xbt/config.hpp>

namespace s4u = simgrid::s4u;
namespace kernel = simgrid::kernel;
namespace config = simgrid::config;

#if SIMGRID_VERSION >= 40000

#include <simgrid/simcall.hpp>

/* Only an actor can start a transfer through a mailbox, and the bridge starts them in the engine. */
constexpr bool USES_MAILBOXES = false;

/* The host model that takes whichever network model is set. */
constexpr const char *PLAIN_HOST_MODEL = "default";

#define SIMGRID_ADD(kind) add_##kind
#define SIMGRID_ADD_ACTOR s4u::Engine::get_instance()->add_actor

inline void set_bandwidth_factor(const s4u::NetZone *zone, const std::function<double(double bytes)> &factor)
{
    zone->set_bandwidth_factor_cb([=](double bytes, auto &&...) { return factor(bytes); });
}

/* Returns the model's own, and leaves SimGrid no latency to wait out. */
inline std::string take_latency_factor(const std::string & /* model */)
{
    std::string own = config::get_value<std::string>("network/latency-factor");
    config::set_value<std::string>("network/latency-factor", "0");
    return own;
}

/* Before the platform is loaded. Version 4.0 announces the start of a host-to-host transfer twice, and the
 * model IB would count two flows. So when a second announcement comes, the first is withdrawn. */
inline void count_flows_once(kernel::resource::Model *const &model)
{
    using Action = kernel::resource::Action;
    if (config::get_value<std::string>("network/model") != "IB")
        return;
    s4u::Comm::on_start_cb([&model, bound = 0.0](const s4u::Comm &transfer) mutable {
        if (!model) /* the host model has replaced it */
            return;
        Action &flow = model->get_started_action_set()->back();
        if (transfer.is_marked()) {
            flow.set_state(Action::State::FINISHED);
            flow.set_state(Action::State::STARTED);
            flow.set_bound(bound);
        }
        bound = flow.get_bound();
        const_cast<s4u::Comm &>(transfer).mark();
    });
}

#elif SIMGRID_VERSION / 100 == 332

#include <simgrid/kernel/resource/NetworkModelIntf.hpp>
#include <simgrid/simix.hpp>

/* At the end of a host-to-host transfer, this version scans a list of them all. */
constexpr bool USES_MAILBOXES = true;

constexpr const char *PLAIN_HOST_MODEL = "compound";

#define SIMGRID_ADD(kind) create_##kind
#define SIMGRID_ADD_ACTOR s4u::Actor::create

inline void set_bandwidth_factor(const s4u::NetZone *zone, const std::function<double(double bytes)> &factor)
{
    zone->get_network_model()->set_bw_factor_cb([=](double bytes, auto &&...) { return factor(bytes); });
}

inline std::string take_latency_factor(const std::string &model)
{
    std::string own = model == "SMPI" || model == "IB"
                          ? config::get_value<std::string>("smpi/lat-factor")
                          : std::to_string(config::get_value<double>("network/latency-factor"));
    config::set_value<std::string>("smpi/lat-factor", "0:0");
    config::set_value<double>("network/latency-factor", 0);
    return own;
}

inline void count_flows_once(kernel::resource::Model *const & /* model */)
{
}

#else
#error "Doppel needs SimGrid 3.32, or 4.0 or later"
#endif
