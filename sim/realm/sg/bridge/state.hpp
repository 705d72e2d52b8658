/* What the two halves of the bridge share. */
#pragma once

#define _Noreturn [[noreturn]] /* C spells it so */
extern "C" {
#include "realm/sg/bridge/bridge.h"
}
#undef _Noreturn

#include <simgrid/kernel/Timer.hpp>
#include <simgrid/s4u.hpp>
#include <xbt/config.hpp>

#include <algorithm>
#include <boost/functional/hash.hpp>
#include <list>
#include <set>

namespace s4u = simgrid::s4u;
namespace kernel = simgrid::kernel;
namespace config = simgrid::config;

/* Known only under AddressSanitizer. */
struct Stack {
    const void *bottom;
    size_t size;
};

struct Host {
    s4u::Host *host;
    int cluster;
    s4u::Mailbox *mailbox; /* made for its first actor */
    s4u::Host *stand_in;   /* its double in the outside zone */
};

struct dp_transfer {
    enum { WAITING, FLYING, STALLED, RESENT } state; /* once resent, `put` goes from host to host */
    dp_actor *sender;
    int to, rail;
    double bytes;
    void *tag; /* null once dropped */
    s4u::CommPtr put, get;
    std::list<dp_transfer>::iterator place;
};

struct dp_actor {
    dp_bridge *bridge;
    int host;
    s4u::ActorPtr actor;
    s4u::SemaphorePtr bell; /* on which it blocks */
    Stack stack;
    bool is_killed;
    std::list<dp_transfer> under_way, landed;
    std::list<dp_actor>::iterator place;
};

class Rail;

using Way = std::pair<const s4u::Host *, const s4u::Host *>;

struct dp_bridge {
    dp_bridge_hooks hooks;
    s4u::Engine *engine;
    Stack stack;
    std::vector<Host> hosts;
    std::unordered_map<const s4u::Host *, int> host_numbers;
    std::list<dp_actor> actors;
    kernel::timer::Timer *timer;
    bool has_routes;
    bool has_had_failure; /* until then no route needs a look */

    std::vector<dp_transfer *> departures; /* the waiting ones */
    bool is_departure_booked;

    std::vector<s4u::CommPtr> abandoned; /* by actors that have ended */
    double abandoned_at;

    bool counts_traffic;
    std::unordered_map<Way, double, boost::hash<Way>> carried; /* bytes */

    bool is_loaded;            /* hosts made since are stand-ins */
    std::vector<Rail *> rails; /* from rail 1 */
    std::unordered_map<const s4u::Link *, std::pair<double, double>> links_as_loaded; /* bandwidth, latency */
    std::multiset<std::pair<const s4u::Link *, int>> cut_links; /* by faults, with the rail */
    std::multiset<std::pair<int, int>> unplugged;               /* hosts, likewise */

    s4u::NetZone *outside; /* where shared storage is, unless the platform says */
    s4u::Host *outside_server;
};

inline Host &host_at(dp_bridge *bridge, int host)
{
    return bridge->hosts[size_t(host)];
}

inline const Host &host_at(const dp_bridge *bridge, int host)
{
    return bridge->hosts[size_t(host)];
}

/* platform.cpp */

std::vector<s4u::Link *> route(const s4u::Host *from, const s4u::Host *to, double *latency = nullptr);

/* Both ways, since acknowledgements travel back. */
bool is_passable(const dp_bridge *bridge, const s4u::Host *from, const s4u::Host *to);

/* For a zone that is made beside the sealed platform. */
void share_models(const dp_bridge *bridge, kernel::routing::NetZoneImpl *zone);

/* links.cpp */

void count_traffic(dp_bridge *bridge, Way way, double bytes);

/* rails.cpp */

void lay_rails(dp_bridge *bridge, int count);

/* In the engine. */
s4u::Host *host_on_rail(const dp_bridge *bridge, int host, int rail);

/* actors.cpp */

/* SimGrid tells of a failed transfer only to an actor that waits for it, so we find them ourselves. */
void stall_cut_transfers(dp_bridge *bridge);

/* Once the platform is loaded. */
void prepare_for_actors(dp_bridge *bridge);

/* SimGrid switches stacks without telling AddressSanitizer, so we tell it on arrival. */
void arrive_on(Stack stack);
