#define _Noreturn [[noreturn]] /* C spells it so */
extern "C" {
#include "realm/sg/bridge.h"
}
#undef _Noreturn

#include <simgrid/Exception.hpp>
#include <simgrid/kernel/Timer.hpp>
#include <simgrid/kernel/routing/ClusterZone.hpp>
#include <simgrid/s4u.hpp>
#include <simgrid/simix.hpp>
#include <xbt/config.hpp>

#include <algorithm>
#include <cmath>
#include <list>
#include <pthread.h>

/* Null unless the process runs under AddressSanitizer. */
extern "C" __attribute__((weak)) void __sanitizer_start_switch_fiber(void **, const void *, size_t);
extern "C" __attribute__((weak)) void __sanitizer_finish_switch_fiber(void *, const void **, size_t *);

namespace s4u = simgrid::s4u;
namespace kernel = simgrid::kernel;
namespace config = simgrid::config;
using State = s4u::Activity::State;

namespace
{

constexpr int LEAST_STACK_KIB = 64;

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

} // namespace

struct dp_transfer {
    enum { WAITING, FLYING, STALLED, RESENT } state;
    dp_actor *sender;
    int to;
    double bytes;
    void *tag; /* null once dropped */
    s4u::CommPtr put, get;
    std::list<dp_transfer>::iterator place;
};

struct dp_actor {
    dp_bridge *bridge;
    int host;
    s4u::ActorPtr actor;
    s4u::SemaphorePtr bell;
    Stack stack;
    bool is_killed;
    std::list<dp_transfer> under_way, landed;
    std::list<dp_actor>::iterator place;
};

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

    std::vector<dp_transfer *> departures;
    bool is_departure_booked;

    s4u::NetZone *outside;
    s4u::Host *outside_server;
};

namespace
{

/* SimGrid switches stacks without telling the sanitizer, so we tell it on arrival. */
void arrive_on(Stack stack)
{
    if (!__sanitizer_start_switch_fiber || !stack.bottom)
        return;
    void *fake_stack = nullptr;
    __sanitizer_start_switch_fiber(&fake_stack, stack.bottom, stack.size);
    __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
}

Stack stack_of_this_thread()
{
    pthread_attr_t attributes;
    void *bottom = nullptr;
    size_t size = 0;
    if (__sanitizer_start_switch_fiber && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &bottom, &size);
        pthread_attr_destroy(&attributes);
    }
    return {bottom, size};
}

Stack stack_below(const void *frame)
{
    if (!__sanitizer_start_switch_fiber || config::get_value<std::string>("contexts/factory") == "thread")
        return {};
    const size_t size = size_t(config::get_value<int>("contexts/stack-size")) * 1024;
    return {static_cast<const char *>(frame) - size, size};
}

template <class Bridge> auto &host_at(Bridge *bridge, int host)
{
    return bridge->hosts[size_t(host)];
}

std::vector<s4u::Link *> route(const s4u::Host *from, const s4u::Host *to, double *latency = nullptr)
{
    std::vector<s4u::Link *> links;
    from->route_to(to, links, latency);
    return links;
}

/* Both ways, since acknowledgements travel back. */
bool is_passable(const dp_bridge *bridge, const s4u::Host *from, const s4u::Host *to)
{
    const auto is_up = [](const std::vector<s4u::Link *> &links) {
        return std::all_of(links.begin(), links.end(), [](const s4u::Link *link) { return link->is_on(); });
    };
    return !bridge->has_had_failure ||
           (from->is_on() && to->is_on() && is_up(route(from, to)) && is_up(route(to, from)));
}

bool is_passable(const dp_transfer &transfer)
{
    const dp_bridge *bridge = transfer.sender->bridge;
    return is_passable(bridge, host_at(bridge, transfer.sender->host).host,
                       host_at(bridge, transfer.to).host);
}

uint64_t whole_bytes(double bytes)
{
    return uint64_t(std::clamp(std::ceil(bytes), 1.0, 0x1p62));
}

/* A permanent receiver lets a transfer start at once. Ours never runs: it only says where the mailbox is. */
void give_mailbox(Host &host)
{
    if (!host.mailbox) {
        host.mailbox = s4u::Mailbox::by_name(host.host->get_name());
        host.mailbox->set_receiver(s4u::Actor::init("receiver", host.host));
    }
}

bool is_moving(const dp_transfer &transfer)
{
    return transfer.state == dp_transfer::FLYING || transfer.state == dp_transfer::RESENT;
}

void cancel(dp_transfer &transfer)
{
    transfer.put->set_data(nullptr);
    transfer.put->cancel();
    transfer.get->set_state(State::CANCELED);
}

void stall(dp_transfer &transfer)
{
    transfer.state = dp_transfer::STALLED;
    if (transfer.tag)
        transfer.sender->bridge->hooks.on_stalled(transfer.tag);
}

/* SimGrid only reports the landing of a put that has met a get. The sender posts that too, once the put has
 * taken its route, so that one wait releases both. */
void depart(dp_transfer &transfer)
{
    if (!is_passable(transfer))
        return stall(transfer);

    transfer.state = dp_transfer::FLYING;
    transfer.put->set_payload_size(whole_bytes(transfer.bytes))->start();
    transfer.get->start();
}

void land(kernel::activity::CommImpl *, void *payload, size_t)
{
    auto *transfer = static_cast<dp_transfer *>(payload);
    dp_actor *sender = transfer->sender;
    arrive_on(sender->bridge->stack);
    transfer->put->set_data(nullptr);
    sender->landed.splice(sender->landed.end(), sender->under_way, transfer->place);
    if (transfer->tag)
        sender->bridge->hooks.on_landed(transfer->tag);
}

/* SimGrid tells of a failed transfer only to an actor that waits for it, so we find them ourselves. */
void stall_cut_transfers(dp_bridge *bridge)
{
    bridge->has_had_failure = true;
    for (dp_actor &actor : bridge->actors)
        for (dp_transfer &transfer : actor.under_way)
            if (is_moving(transfer) && !is_passable(transfer)) {
                cancel(transfer);
                stall(transfer);
            }
}

/* One trip to the engine starts the transfers of all the actors that run in this round. */
void book_departures(dp_bridge *bridge)
{
    if (bridge->departures.empty() || bridge->is_departure_booked)
        return;
    bridge->is_departure_booked = true;
    kernel::actor::simcall_answered([bridge] {
        arrive_on(bridge->stack);
        for (dp_transfer *transfer : bridge->departures)
            depart(*transfer);
        bridge->departures.clear();
        bridge->is_departure_booked = false;
    });
}

template <class Wait> dp_outcome take_time(dp_actor *actor, Wait wait)
{
    dp_outcome outcome = DP_OUTCOME_DONE;
    try {
        book_departures(actor->bridge);
        /* SimGrid holds on to a put until its sender has waited for it. */
        for (; !actor->landed.empty(); actor->landed.pop_front())
            actor->landed.front().put->wait();
        outcome = wait();
    } catch (const simgrid::ForcefulKillException &) {
        actor->is_killed = true;
        outcome = DP_OUTCOME_KILLED;
    } catch (const simgrid::Exception &) {
        outcome = DP_OUTCOME_KILLED; /* its host or its disk has failed */
    }
    arrive_on(actor->stack);
    return outcome;
}

/* SimGrid cancels the puts of an actor that ends, but complains if their handles go first. */
void disown(dp_transfer &transfer)
{
    if (transfer.state == dp_transfer::RESENT) {
        transfer.put->set_data(nullptr);
        kernel::timer::Timer::set(dp_bridge_now(), [resent = transfer.put] { resent->cancel(); });
        return;
    }
    transfer.put->set_state(State::CANCELED);
    transfer.get->set_state(State::CANCELED);
}

void live(dp_actor *actor, void (*body)(void *), void *argument)
{
    actor->stack = stack_below(__builtin_frame_address(0));
    arrive_on(actor->stack);
    if (actor->stack.bottom)
        s4u::this_actor::on_exit([stack = actor->stack](bool) { arrive_on(stack); });
    body(argument);

    dp_bridge *bridge = actor->bridge;
    auto &departures = bridge->departures;
    if (!actor->under_way.empty())
        departures.erase(std::remove_if(departures.begin(), departures.end(),
                                        [actor](const dp_transfer *one) { return one->sender == actor; }),
                         departures.end());
    for (dp_transfer &transfer : actor->under_way)
        disown(transfer);
    const bool is_killed = actor->is_killed;
    bridge->actors.erase(actor->place);
    if (is_killed)
        simgrid::ForcefulKillException::do_throw(); /* SimGrid expects back what we caught */
}

/* Keeps its host in use without taking from it. */
void watch()
{
    s4u::this_actor::on_exit([](bool) { arrive_on(stack_below(__builtin_frame_address(0))); });
    const s4u::ExecPtr work = s4u::this_actor::exec_async(1);
    work->suspend();
    work->wait();
}

void start_engine(dp_bridge *bridge, dp_words settings)
{
    std::vector<std::string> words = {"doppel", "--log=root.thres:critical", "--log=root.fmt:%m%n",
                                      "--log=ker_engine.app:file:/dev/null", "--log=ker_engine.add:no"};
    for (size_t i = 0; i < settings.count; i++)
        words.push_back(std::string("--cfg=") + settings.items[i]);
    std::vector<char *> arguments(words.size() + 1);
    std::transform(words.begin(), words.end(), arguments.begin(), [](auto &word) { return word.data(); });
    int count = int(words.size());
    bridge->engine = new s4u::Engine(&count, arguments.data());
    config::set_default<std::string>("network/model", "CM02");
    config::set_default<std::string>("host/model", "compound"); /* the usual one brings its own network */
}

void find_clusters(dp_bridge *bridge)
{
    const bool are_links_sound =
        bridge->engine->get_filtered_links([](s4u::Link *link) { return !(link->get_bandwidth() > 0); })
            .empty();
    for (size_t i = 1; are_links_sound && i < bridge->hosts.size(); i++) {
        const s4u::NetZone *zone = bridge->hosts[i].host->get_englobing_zone();
        if (zone == bridge->hosts[i - 1].host->get_englobing_zone() &&
            dynamic_cast<const kernel::routing::ClusterZone *>(zone->get_impl()))
            bridge->hosts[i].cluster = bridge->hosts[i - 1].cluster;
    }
}

void load(dp_bridge *bridge, const char *platform)
{
    s4u::Host::on_creation_cb([bridge](s4u::Host &host) {
        const int number = int(bridge->hosts.size());
        if (!bridge->outside && bridge->host_numbers.emplace(&host, number).second)
            bridge->hosts.push_back({&host, number, nullptr, nullptr});
    });
    bridge->engine->load_platform(platform);
    if (bridge->hosts.empty())
        throw std::invalid_argument("it has no host");
    bridge->engine->seal_platform();
    if (config::get_value<int>("contexts/nthreads") != 1)
        throw std::invalid_argument("contexts/nthreads must be 1, since ranks take turns in one program");
    bridge->has_routes = config::get_value<std::string>("network/model") != "Constant";
    if (config::get_value<int>("contexts/stack-size") < LEAST_STACK_KIB)
        throw std::invalid_argument("contexts/stack-size must be at least " +
                                    std::to_string(LEAST_STACK_KIB) + " (KiB)");
    find_clusters(bridge);
}

[[noreturn]] void give_up(const std::string &reason)
{
    dp_say("the simulation cannot go on: %s", reason.c_str());
    _exit(DP_EXIT_USAGE);
}

void listen(dp_bridge *bridge)
{
    s4u::Link::on_bandwidth_change_cb([](const s4u::Link &link) {
        if (!(link.get_bandwidth() > 0))
            give_up("the profile of link '" + link.get_name() +
                    "' leaves it no bandwidth; cut it with a state profile");
    });
    bridge->has_had_failure =
        !bridge->engine->get_filtered_links([](s4u::Link *link) { return !link->is_on(); }).empty();
    s4u::Engine::on_deadlock_cb([bridge] {
        arrive_on(bridge->stack);
        bridge->hooks.on_standstill(bridge->hooks.user);
    });
    bridge->engine->set_default_comm_data_copy_callback(land);
    s4u::Activity::on_completion_cb([](const s4u::Activity &activity) {
        if (void *resent = activity.get_data<void>(); resent && activity.get_state() == State::FINISHED)
            land(nullptr, resent, 0);
    });
    s4u::Host::on_state_change_cb([bridge](const s4u::Host &host) {
        arrive_on(bridge->stack);
        bridge->has_had_failure = true;
        bridge->hooks.on_host_change(bridge->hooks.user, bridge->host_numbers.at(&host), host.is_on());
    });
    s4u::Link::on_state_change_cb([bridge](const s4u::Link &link) {
        arrive_on(bridge->stack);
        if (!link.is_on())
            stall_cut_transfers(bridge);
    });
}

/* A zone beside the sealed platform, whose routes borrow the platform's links. */
s4u::NetZone *outside_of(dp_bridge *bridge)
{
    if (!bridge->outside) {
        const kernel::routing::NetZoneImpl *root = bridge->engine->get_netzone_root()->get_impl();
        bridge->outside = s4u::create_star_zone("doppel outside");
        kernel::routing::NetZoneImpl *zone = bridge->outside->get_impl();
        zone->set_network_model(root->get_network_model());
        zone->set_cpu_pm_model(root->get_cpu_pm_model());
        zone->set_disk_model(root->get_disk_model());
        zone->set_host_model(root->get_host_model());
        bridge->outside_server = bridge->outside->create_host("doppel outside server", 1.0)->seal();
        bridge->outside->add_route(bridge->outside_server->get_netpoint(), nullptr, nullptr, nullptr, {});
    }
    return bridge->outside;
}

dp_outcome cross_network(const dp_bridge *bridge, s4u::Host *from, s4u::Host *to, uint64_t bytes)
{
    try {
        if (!is_passable(bridge, from, to))
            return DP_OUTCOME_LINK_DOWN;
        s4u::Comm::sendto(from, to, bytes);
        return DP_OUTCOME_DONE;
    } catch (const simgrid::NetworkFailureException &) {
        return DP_OUTCOME_LINK_DOWN;
    }
}

} // namespace

dp_bridge *dp_bridge_open(const dp_platform *platform, const dp_bridge_hooks *hooks, dp_error *error)
{
    auto *bridge = new dp_bridge{}; /* lasts as long as SimGrid's callbacks: for ever */
    bridge->hooks = *hooks;
    bridge->stack = stack_of_this_thread();
    try {
        start_engine(bridge, platform->settings);
        if (platform
                ->varies_latency) /* the lazy solver never ends a flow whose latency changes as it starts */
            config::set_default<std::string>("network/optim", "Full");
        load(bridge, platform->path);
        listen(bridge);
        return bridge;
    } catch (const std::exception &exception) {
        dp_error_set(error, "%s", exception.what());
        return nullptr;
    }
}

int dp_bridge_host_count(const dp_bridge *bridge)
{
    return int(bridge->hosts.size());
}

dp_host_facts dp_bridge_host(const dp_bridge *bridge, int host)
{
    const Host &one = host_at(bridge, host);
    return {one.host->get_cname(), one.host->get_core_count(), one.host->get_speed(), one.cluster};
}

bool dp_bridge_host_is_on(const dp_bridge *bridge, int host)
{
    return host_at(bridge, host).host->is_on();
}

const char *dp_bridge_property(const dp_bridge *bridge, int host, const char *key)
{
    const s4u::Host *one = host_at(bridge, host).host;
    const char *value = one->get_property(key);
    for (auto *zone = one->get_englobing_zone()->get_impl(); zone && !value; zone = zone->get_parent())
        value = zone->get_iface()->get_property(key);
    return value;
}

bool dp_bridge_check_route(const dp_bridge *bridge, int from, int to, dp_error *error)
{
    if (!bridge->has_routes)
        return true;
    try {
        double latency = 0;
        const auto links = route(host_at(bridge, from).host, host_at(bridge, to).host, &latency);
        for (const s4u::Link *link : links) {
            if (link->get_sharing_policy() == s4u::Link::SharingPolicy::WIFI)
                return DP_FAIL(error, "link '%s' is Wi-Fi, which Doppel does not simulate",
                               link->get_cname());
            if (!(link->get_bandwidth() > 0))
                return DP_FAIL(error, "link '%s' has no bandwidth", link->get_cname());
        }
        return !links.empty() || latency > 0 || DP_FAIL(error, "the platform gives none");
    } catch (const std::exception &) {
        return DP_FAIL(error, "the platform gives none");
    }
}

double dp_bridge_now(void)
{
    return s4u::Engine::get_clock();
}

void dp_bridge_set_timer(dp_bridge *bridge, double time)
{
    if (bridge->timer)
        bridge->timer->remove();
    bridge->timer = time < 0 ? nullptr : kernel::timer::Timer::set(time, [bridge] {
        arrive_on(bridge->stack);
        bridge->timer = nullptr;
        bridge->hooks.on_timer(bridge->hooks.user);
    });
}

void dp_bridge_drop_stack_guards(void)
{
    config::set_default<int>("contexts/guard-size", 0);
}

void dp_bridge_watch_hosts(dp_bridge *bridge, bool watches)
{

    if (!watches)
        return s4u::Actor::kill_all();
    for (const Host &host : bridge->hosts) {
        const bool starts_off = !host.host->is_on();
        host.host->turn_on();
        s4u::Actor::create("watcher", host.host, watch)->set_auto_restart();
        if (starts_off)
            host.host->turn_off();
    }
}

void dp_bridge_run(dp_bridge *bridge)
{
    try {
        bridge->engine->run();
    } catch (const std::exception &exception) {
        give_up(exception.what());
    }
    arrive_on(bridge->stack);
}

dp_actor *dp_actor_start(dp_bridge *bridge, int host, void (*body)(void *), void *argument)
{
    const auto place = bridge->actors.emplace(bridge->actors.end());
    dp_actor *actor = &*place;
    actor->place = place;
    actor->bridge = bridge;
    actor->host = host;
    give_mailbox(host_at(bridge, host));
    actor->bell = s4u::Semaphore::create(0);
    actor->actor =
        s4u::Actor::create("rank", host_at(bridge, host).host, [=] { live(actor, body, argument); });
    return actor;
}

void dp_actor_wake(dp_actor *actor)
{
    if (dp_bridge_host_is_on(actor->bridge, actor->host))
        actor->bell->release();
}

void dp_actor_kill(dp_actor *actor)
{
    actor->actor->kill();
}

dp_outcome dp_actor_block(dp_actor *actor)
{
    return take_time(actor, [actor] {
        actor->bell->acquire();
        return DP_OUTCOME_DONE;
    });
}

dp_outcome dp_actor_execute(dp_actor *actor, double flops)
{
    return take_time(actor, [flops] {
        s4u::this_actor::execute(flops);
        return DP_OUTCOME_DONE;
    });
}

dp_transfer *dp_transfer_start(dp_actor *sender, int to, double bytes, void *tag)
{
    const auto place = sender->under_way.emplace(sender->under_way.end());
    s4u::Mailbox *mailbox = host_at(sender->bridge, to).mailbox;
    *place = {dp_transfer::WAITING, sender, to, bytes, tag, mailbox->put_init(&*place, 1),
              mailbox->get_init(),  place};
    place->get->set_dst_data(&place->tag, sizeof tag); /* nothing is copied there */
    sender->bridge->departures.push_back(&*place);
    return &*place;
}

bool dp_transfer_extend(dp_transfer *transfer, double bytes)
{
    if (transfer->state != dp_transfer::WAITING)
        return false;
    transfer->bytes += bytes;
    return true;
}

/* Only its sender could make another put, and that may be busy: this goes from host to host instead. */
void dp_transfer_retry(dp_transfer *transfer)
{
    if (!is_passable(*transfer))
        return stall(*transfer);
    const dp_bridge *bridge = transfer->sender->bridge;
    transfer->state = dp_transfer::RESENT;
    transfer->put = s4u::Comm::sendto_async(host_at(bridge, transfer->sender->host).host,
                                            host_at(bridge, transfer->to).host, whole_bytes(transfer->bytes));
    transfer->put->set_data(transfer);
}

void dp_transfer_drop(dp_transfer *transfer)
{
    transfer->tag = nullptr;
}

dp_disk_facts dp_bridge_disk(const dp_bridge *bridge, int host, int index)
{
    std::vector<s4u::Disk *> disks = host_at(bridge, host).host->get_disks();
    if (size_t(index) >= disks.size())
        return {};
    std::sort(disks.begin(), disks.end(), [](auto *a, auto *b) { return a->get_name() < b->get_name(); });
    s4u::Disk *disk = disks[size_t(index)];
    return {reinterpret_cast<dp_disk *>(disk), disk->get_cname(),          disk->get_property("doppel.role"),
            disk->get_property("size"),        disk->get_read_bandwidth(), disk->get_write_bandwidth()};
}

dp_disk *dp_bridge_add_disk(dp_bridge *bridge, int host, double read_bandwidth, double write_bandwidth)
{
    outside_of(bridge);
    s4u::Host *owner = host == DP_NO_HOST ? bridge->outside_server : host_at(bridge, host).host;
    return reinterpret_cast<dp_disk *>(owner->create_disk("doppel", read_bandwidth, write_bandwidth)->seal());
}

void dp_bridge_connect_outside(dp_bridge *bridge, int host, int neighbour)
{
    if (neighbour == DP_NO_HOST || !bridge->has_routes)
        return;
    Host &inside = host_at(bridge, host);
    const auto out = route(inside.host, host_at(bridge, neighbour).host);
    const auto back = route(host_at(bridge, neighbour).host, inside.host);
    if (out.empty() || back.empty())
        return;
    s4u::NetZone *zone = outside_of(bridge);
    inside.stand_in =
        zone->create_host(std::string("doppel outside ") + inside.host->get_cname(), 1.0)->seal();
    kernel::routing::NetPoint *point = inside.stand_in->get_netpoint();
    zone->add_route(point, nullptr, nullptr, nullptr, {s4u::LinkInRoute(out.front())}, false);
    zone->add_route(nullptr, point, nullptr, nullptr, {s4u::LinkInRoute(back.back())}, false);
}

dp_outcome dp_actor_use_disk(dp_actor *actor, dp_disk *handle, double bytes, bool writes)
{
    const dp_bridge *bridge = actor->bridge;
    const auto *disk = reinterpret_cast<const s4u::Disk *>(handle);
    const Host &host = host_at(bridge, actor->host);
    s4u::Host *far = disk->get_host();
    s4u::Host *near = far == bridge->outside_server ? host.stand_in : host.host;
    const uint64_t size = whole_bytes(bytes);
    return take_time(actor, [=] {
        const s4u::IoPtr io = writes ? disk->write_async(size) : disk->read_async(size);
        const dp_outcome outcome =
            !near || near == far ? DP_OUTCOME_DONE
                                 : cross_network(bridge, writes ? near : far, writes ? far : near, size);
        if (outcome == DP_OUTCOME_DONE)
            io->wait();
        else
            io->cancel();
        return outcome;
    });
}
