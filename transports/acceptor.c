#include "transports/acceptor.h"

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
    DP_CONTAINER_OF(watcher, struct dp_acceptor, watcher)->has_news = true;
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

void dp_acceptor_open(struct dp_acceptor *acceptor, struct dp_port *port, int door)
{
    *acceptor = (struct dp_acceptor){.port = port, .door = door, .watcher.on_ready = note_news};
    dp_list_init(&acceptor->strangers);
    allow_descriptors_for(port->process->job->facts.rank_count);
    dp_rl_watch(port->process, door, EPOLLIN | EPOLLET, &acceptor->watcher);
}

static void forget(struct dp_acceptor *acceptor, struct stranger *stranger)
{
    dp_list_remove(&stranger->link);
    acceptor->stranger_count--;
    dp_free(stranger);
}

static void turn_away(struct dp_acceptor *acceptor, struct stranger *stranger)
{
    dp_hang_up(acceptor->port->process, stranger->connection);
    dp_descriptors_close(&stranger->descriptors);
    forget(acceptor, stranger);
}

static void turn_away_oldest(struct dp_acceptor *acceptor)
{
    turn_away(acceptor, DP_CONTAINER_OF(acceptor->strangers.next, struct stranger, link));
}

void dp_acceptor_close(struct dp_acceptor *acceptor)
{
    while (acceptor->stranger_count > 0)
        turn_away_oldest(acceptor);
    dp_hang_up(acceptor->port->process, acceptor->door);
}

static _Noreturn void give_up(const struct dp_acceptor *acceptor)
{
    dp_abort(acceptor->port->process, 1, "cannot take a connection on port %d: %s",
             acceptor->port->address.port, strerror(errno));
}

static enum verdict hear(const struct dp_acceptor *acceptor, struct stranger *stranger)
{
    const size_t missing = sizeof stranger->greeting - stranger->heard;
    const ssize_t received = dp_descriptor_message_receive(
        stranger->connection, (char *)&stranger->greeting + stranger->heard, missing, &stranger->descriptors);
    if (received <= 0 && !(received < 0 && errno == EAGAIN))
        return REFUSED;
    stranger->heard += received > 0 ? (size_t)received : 0;
    if (stranger->heard < sizeof stranger->greeting)
        return UNDECIDED;
    return is_invited(acceptor->port, &stranger->greeting) ? ADMITTED : REFUSED;
}

/* True if the stranger has become `arrival`. */
static bool examine(struct dp_acceptor *acceptor, struct stranger *stranger, struct dp_arrival *arrival)
{
    const enum verdict verdict = hear(acceptor, stranger);
    if (verdict == REFUSED)
        turn_away(acceptor, stranger);
    if (verdict != ADMITTED)
        return false;
    *arrival = (struct dp_arrival){.connection = stranger->connection,
                                   .peer = stranger->greeting.from,
                                   .descriptors = stranger->descriptors};
    forget(acceptor, stranger);
    return true;
}

/* -1 if nobody is at the door. */
static int accept_next(struct dp_acceptor *acceptor)
{
    for (;;) {
        const int connection = accept4(acceptor->door, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (connection >= 0 || errno == EAGAIN)
            return connection;
        if (errno == EMFILE && acceptor->stranger_count > 0)
            turn_away_oldest(acceptor);
        else if (errno != EINTR && errno != ECONNABORTED)
            give_up(acceptor);
    }
}

static struct stranger *let_in(struct dp_acceptor *acceptor, int connection)
{
    struct dp_process *self = acceptor->port->process;
    if (acceptor->stranger_count >= self->job->facts.rank_count + SPARE_STRANGERS)
        turn_away_oldest(acceptor);
    struct stranger *stranger = DP_NEW(&self->heap, struct stranger);
    stranger->connection = connection;
    dp_list_append(&acceptor->strangers, &stranger->link);
    acceptor->stranger_count++;
    dp_rl_watch(self, connection, EPOLLIN | EPOLLET, &acceptor->watcher);
    return stranger;
}

bool dp_acceptor_admit(struct dp_acceptor *acceptor, struct dp_arrival *arrival)
{
    DP_LIST_EACH (link, &acceptor->strangers)
        if (examine(acceptor, DP_CONTAINER_OF(link, struct stranger, link), arrival))
            return true;
    for (int connection; (connection = accept_next(acceptor)) >= 0;)
        if (examine(acceptor, let_in(acceptor, connection), arrival))
            return true;
    acceptor->has_news = false;
    return false;
}
