/* Actors, and all that they do which takes time. */
#include "realm/sg/bridge/state.hpp"

#include <simgrid/Exception.hpp>
#include <simgrid/simix.hpp>

#include <cmath>
#include <pthread.h>

/* Null unless the process runs under AddressSanitizer. */
extern "C" __attribute__((weak)) void __sanitizer_start_switch_fiber(void **, const void *, size_t);
extern "C" __attribute__((weak)) void __sanitizer_finish_switch_fiber(void *, const void **, size_t *);

using State = s4u::Activity::State;

namespace
{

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

bool is_passable(const dp_transfer &transfer)
{
    return dp_bridge_is_passable(transfer.sender->bridge, transfer.sender->host, transfer.to, transfer.rail);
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
    if (transfer.rail > 0)
        return dp_transfer_retry(&transfer); /* no mailbox is on a stand-in */
    if (!is_passable(transfer))
        return stall(transfer);
    dp_bridge *bridge = transfer.sender->bridge;
    count_traffic(bridge, {host_at(bridge, transfer.sender->host).host, host_at(bridge, transfer.to).host},
                  transfer.bytes);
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

/* SimGrid reports a cancelled host-to-host transfer to its handle, later in the same instant. */
void abandon(dp_bridge *bridge, const s4u::CommPtr &resent)
{
    if (dp_bridge_now() > bridge->abandoned_at)
        bridge->abandoned.clear();
    bridge->abandoned_at = dp_bridge_now();
    bridge->abandoned.push_back(resent);
    resent->cancel();
}

/* SimGrid cancels the puts of an actor that ends, but complains if their handles go first. */
void disown(dp_transfer &transfer)
{
    if (transfer.state == dp_transfer::RESENT) {
        transfer.put->set_data(nullptr);
        kernel::timer::Timer::set(dp_bridge_now(), [bridge = transfer.sender->bridge, resent = transfer.put] {
            abandon(bridge, resent);
        });
        return;
    }
    transfer.put->set_state(State::CANCELED);
    transfer.get->set_state(State::CANCELED);
}

void live(dp_actor *actor, void (*body)(void *), void *argument)
{
    actor->stack = stack_below(__builtin_frame_address(0));
    if (actor->stack.bottom)
        s4u::this_actor::on_exit([stack = actor->stack](bool) { arrive_on(stack); });
    arrive_on(actor->stack); /* not sooner: other actors run during on_exit */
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

dp_outcome cross_network(dp_bridge *bridge, s4u::Host *from, s4u::Host *to, uint64_t bytes)
{
    try {
        if (!is_passable(bridge, from, to))
            return DP_OUTCOME_LINK_DOWN;
        count_traffic(bridge, {from, to}, double(bytes));
        s4u::Comm::sendto(from, to, bytes);
        return DP_OUTCOME_DONE;
    } catch (const simgrid::NetworkFailureException &) {
        return DP_OUTCOME_LINK_DOWN;
    }
}

} // namespace

void arrive_on(Stack stack)
{
    if (!__sanitizer_start_switch_fiber || !stack.bottom)
        return;
    void *fake_stack = nullptr;
    __sanitizer_start_switch_fiber(&fake_stack, stack.bottom, stack.size);
    __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
}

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

void prepare_for_actors(dp_bridge *bridge)
{
    bridge->stack = stack_of_this_thread();
    bridge->engine->set_default_comm_data_copy_callback(land);
    s4u::Activity::on_completion_cb([](const s4u::Activity &activity) {
        if (void *resent = activity.get_data<void>(); resent && activity.get_state() == State::FINISHED)
            land(nullptr, resent, 0);
    });
    s4u::Link::on_state_change_cb([bridge](const s4u::Link &link) {
        arrive_on(bridge->stack);
        if (!link.is_on())
            stall_cut_transfers(bridge);
    });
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

dp_transfer *dp_transfer_start(dp_actor *sender, int to, int rail, double bytes, void *tag)
{
    const auto place = sender->under_way.emplace(sender->under_way.end());
    s4u::Mailbox *mailbox = host_at(sender->bridge, to).mailbox;
    *place = {dp_transfer::WAITING, sender, to, rail, bytes, tag, nullptr, nullptr, place};
    place->put = mailbox->put_init(&*place, 1);
    place->get = mailbox->get_init()->set_dst_data(&place->tag, sizeof tag); /* nothing is copied there */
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
    dp_bridge *bridge = transfer->sender->bridge;
    transfer->state = dp_transfer::RESENT;
    s4u::Host *from = host_on_rail(bridge, transfer->sender->host, transfer->rail);
    s4u::Host *to = host_on_rail(bridge, transfer->to, transfer->rail);
    count_traffic(bridge, {from, to}, transfer->bytes);
    transfer->put = s4u::Comm::sendto_async(from, to, whole_bytes(transfer->bytes));
    transfer->put->set_data(transfer);
}

void dp_transfer_drop(dp_transfer *transfer)
{
    transfer->tag = nullptr;
}

dp_outcome dp_actor_use_disk(dp_actor *actor, dp_disk *handle, double bytes, bool writes)
{
    dp_bridge *bridge = actor->bridge;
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
