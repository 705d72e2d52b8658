#include "transports/lobby.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    SPARE_STRANGERS = 64,
    DESCRIPTORS_PER_PEER = 4, /* a connection and a doorbell, for a socket opened from each end */
    SPARE_DESCRIPTORS = 512,
};

struct stranger {
    struct dp_link link;
    int connection;
    struct dp_descriptors descriptors;
    struct dp_greeting greeting;
    size_t heard;
};

enum verdict { UNDECIDED, ADMITTED, REFUSED };

struct dp_greeting dp_greeting_to(const struct dp_port *port, struct dp_address peer)
{
    const struct dp_job_facts *facts = &port->process->job->facts;
    struct dp_greeting greeting = {
        .from = port->address,
        .invitation = {
            .version = DP_WIRE_VERSION, .incarnation = facts->incarnation, .job = facts->id, .to = peer}};
    memcpy(greeting.invitation.secret, facts->secret, DP_SECRET_SIZE);
    return greeting;
}

/* Takes the same time wherever the greeting is wrong. */
static bool is_invited(const struct dp_port *port, const struct dp_greeting *greeting)
{
    const struct dp_invitation expected = dp_greeting_to(port, port->address).invitation;
    const unsigned char *ours = (const void *)&expected, *theirs = (const void *)&greeting->invitation;
    int difference = 0;
    for (size_t i = 0; i < sizeof expected; i++)
        difference |= ours[i] ^ theirs[i];
    return difference == 0 && greeting->from.node >= 0;
}

void dp_hang_up(struct dp_process *self, int connection)
{
    dp_rl_unwatch(self, connection);
    shutdown(connection, SHUT_RDWR);
    close(connection);
}

static void note_news(struct dp_watcher *watcher, uint32_t epoll_events)
{
    (void)epoll_events;
    DP_CONTAINER_OF(watcher, struct dp_lobby, watcher)->has_news = true;
}

/* The usual soft limit is too low for a large job in which all ranks talk. */
static void allow_descriptors_for(int rank_count)
{
    const rlim_t needed = (rlim_t)rank_count * DESCRIPTORS_PER_PEER + SPARE_DESCRIPTORS;
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < needed) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

void dp_lobby_open(struct dp_lobby *lobby, struct dp_port *port, int door)
{
    *lobby = (struct dp_lobby){.port = port, .door = door, .watcher.on_ready = note_news};
    dp_list_init(&lobby->strangers);
    allow_descriptors_for(port->process->job->facts.rank_count);
    dp_rl_watch(port->process, door, EPOLLIN | EPOLLET, &lobby->watcher);
}

static void forget(struct dp_lobby *lobby, struct stranger *stranger)
{
    dp_list_remove(&stranger->link);
    lobby->stranger_count--;
    dp_free(stranger);
}

static void turn_away(struct dp_lobby *lobby, struct stranger *stranger)
{
    dp_hang_up(lobby->port->process, stranger->connection);
    dp_descriptors_close(&stranger->descriptors);
    forget(lobby, stranger);
}

static void turn_away_oldest(struct dp_lobby *lobby)
{
    turn_away(lobby, DP_CONTAINER_OF(lobby->strangers.next, struct stranger, link));
}

void dp_lobby_close(struct dp_lobby *lobby)
{
    while (lobby->stranger_count > 0)
        turn_away_oldest(lobby);
    dp_hang_up(lobby->port->process, lobby->door);
}

static _Noreturn void give_up(const struct dp_lobby *lobby)
{
    dp_abort(lobby->port->process, 1, "cannot take a connection on port %d: %s", lobby->port->address.port,
             strerror(errno));
}

static enum verdict hear(const struct dp_lobby *lobby, struct stranger *stranger)
{
    const size_t missing = sizeof stranger->greeting - stranger->heard;
    const ssize_t received = dp_parcel_receive(
        stranger->connection, (char *)&stranger->greeting + stranger->heard, missing, &stranger->descriptors);
    if (received <= 0 && !(received < 0 && errno == EAGAIN))
        return REFUSED;
    stranger->heard += received > 0 ? (size_t)received : 0;
    if (stranger->heard < sizeof stranger->greeting)
        return UNDECIDED;
    return is_invited(lobby->port, &stranger->greeting) ? ADMITTED : REFUSED;
}

/* True if the stranger has become `arrival`. */
static bool examine(struct dp_lobby *lobby, struct stranger *stranger, struct dp_arrival *arrival)
{
    const enum verdict verdict = hear(lobby, stranger);
    if (verdict == REFUSED)
        turn_away(lobby, stranger);
    if (verdict != ADMITTED)
        return false;
    *arrival = (struct dp_arrival){.connection = stranger->connection,
                                   .peer = stranger->greeting.from,
                                   .descriptors = stranger->descriptors};
    forget(lobby, stranger);
    return true;
}

/* -1 if nobody is at the door. */
static int accept_next(struct dp_lobby *lobby)
{
    for (;;) {
        const int connection = accept4(lobby->door, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (connection >= 0 || errno == EAGAIN)
            return connection;
        if (errno == EMFILE && lobby->stranger_count > 0)
            turn_away_oldest(lobby);
        else if (errno != EINTR && errno != ECONNABORTED)
            give_up(lobby);
    }
}

static struct stranger *let_in(struct dp_lobby *lobby, int connection)
{
    struct dp_process *self = lobby->port->process;
    if (lobby->stranger_count >= self->job->facts.rank_count + SPARE_STRANGERS)
        turn_away_oldest(lobby);
    struct stranger *stranger = DP_NEW(&self->heap, struct stranger);
    stranger->connection = connection;
    dp_list_append(&lobby->strangers, &stranger->link);
    lobby->stranger_count++;
    dp_rl_watch(self, connection, EPOLLIN | EPOLLET, &lobby->watcher);
    return stranger;
}

bool dp_lobby_admit(struct dp_lobby *lobby, struct dp_arrival *arrival)
{
    DP_LIST_EACH (link, &lobby->strangers)
        if (examine(lobby, DP_CONTAINER_OF(link, struct stranger, link), arrival))
            return true;
    for (int connection; (connection = accept_next(lobby)) >= 0;)
        if (examine(lobby, let_in(lobby, connection), arrival))
            return true;
    lobby->has_news = false;
    return false;
}
