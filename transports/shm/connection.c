/* How ports and sockets come and go. A port is an abstract unix socket. Whoever connects makes the segment,
 * greets with it and with its own doorbell, and may send at once. The other end answers with its doorbell. */
#include "transports/shm/shm.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* A segment holds the two ends, and then the ring that each reads. */
enum role { CONNECTOR, ACCEPTOR };
enum { RINGS_OFFSET = 4096 };

/* The descriptors of a greeting. An answer has the first two. */
enum { DOORBELL, EVENTFD, SEGMENT, GREETING_DESCRIPTORS, ANSWER_DESCRIPTORS = SEGMENT };

/* Unless the user chose their size, rings shrink until one for each rank of the node fits the budget. */
enum { SMALLEST_RING = 16 * 1024, RING_BUDGET = 2 * 1024 * 1024 };

struct name {
    struct sockaddr_un address;
    socklen_t length;
};

static struct name name_of(const struct dp_process *self, struct dp_address port)
{
    const struct dp_job_facts *facts = &self->job->facts;
    struct name name = {.address.sun_family = AF_UNIX};
    const int length =
        snprintf(name.address.sun_path + 1, sizeof name.address.sun_path - 1, "doppel/%" PRIx64 "/%d/%d/%d",
                 facts->id, facts->incarnation, port.node, port.port);
    name.length = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
    return name;
}

/* False if the other end belongs to another user. One outside our PID namespace has the id 0. */
static bool identify_peer(int connection, pid_t *process)
{
    struct ucred peer;
    socklen_t length = sizeof peer;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0 || peer.uid != geteuid())
        return false;
    *process = peer.pid;
    return true;
}

static bool copies_are_on(const struct dp_process *self)
{
    return self->job->facts.params.shm_single_copy != 0;
}

static void note_mail(struct dp_watcher *watcher, uint32_t epoll_events)
{
    struct dp_shm_socket *socket = DP_CONTAINER_OF(watcher, struct dp_shm_socket, watcher);
    socket->has_mail = true;
    if (epoll_events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR))
        socket->peer_has_left = true;
    dp_shm_attend(socket);
}

static struct dp_ring ring_read_by(const struct dp_segment *segment, enum role reader)
{
    struct dp_shm_end *ends = segment->memory;
    const size_t capacity = (segment->size - RINGS_OFFSET) / 2;
    return (struct dp_ring){.bytes = (unsigned char *)segment->memory + RINGS_OFFSET + reader * capacity,
                            .capacity = capacity,
                            .released = &ends[reader].released};
}

/* Takes over the connection and the segment. */
static struct dp_shm_socket *make_socket(struct dp_shm_listener *listener, struct dp_address peer,
                                         pid_t process, int connection, struct dp_segment segment,
                                         enum role role)
{
    struct dp_port *port = listener->listener.port;
    const enum role other = role == CONNECTOR ? ACCEPTOR : CONNECTOR;
    struct dp_shm_end *ends = segment.memory;
    struct dp_shm_socket *socket = DP_NEW(&port->process->heap, struct dp_shm_socket);
    *socket = (struct dp_shm_socket){
        .socket = {.ops = &dp_shm_socket_ops, .port = port, .peer = peer, .path = DP_PATH_SHM},
        .in = ring_read_by(&segment, role),
        .out = ring_read_by(&segment, other),
        .ours = &ends[role],
        .theirs = &ends[other],
        .is_known = role == CONNECTOR,
        .peer_process = process,
        .can_copy = copies_are_on(port->process) && process != 0,
        .listener = listener,
        .segment = segment,
        .connection = connection,
        .watcher.on_ready = note_mail,
        .peer_eventfd = -1,
    };
    socket->socket.max_frame = dp_ring_max_frame(socket->out.capacity);
    atomic_store(&socket->ours->fences_peer, listener->fences_peers);
    socket->ours->group = listener->sockets_made++ % DP_DOORBELL_GROUPS;
    dp_list_append(&listener->groups[socket->ours->group], &socket->group_link);
    dp_list_init(&socket->attended_link);
    dp_shm_attend(socket);
    dp_rl_watch(port->process, connection, EPOLLIN | EPOLLRDHUP | EPOLLET, &socket->watcher);
    return socket;
}

void dp_shm_free(struct dp_shm_socket *socket)
{
    dp_hang_up(socket->socket.port->process, socket->connection);
    if (socket->peer_eventfd >= 0)
        close(socket->peer_eventfd);
    dp_segment_unmap(&socket->peer_doorbell);
    dp_segment_unmap(&socket->segment);
    dp_list_remove(&socket->group_link);
    dp_free(socket);
}

/* The peer has sent frames already, and nobody is there to be given an error: the job cannot go on. */
static _Noreturn void give_up(const struct dp_port *port, const char *cause)
{
    dp_abort(port->process, 1, "cannot set up shared memory on port %d: %s", port->address.port, cause);
}

static void expect_descriptors(const struct dp_port *port, const struct dp_descriptors *descriptors,
                               size_t count)
{
    if (descriptors->count != count)
        give_up(port, strerror(EMFILE));
}

static struct dp_segment take_segment(const struct dp_port *port, int descriptor)
{
    struct dp_segment segment;
    struct dp_error error;
    if (!dp_segment_map(&segment, descriptor, &error))
        give_up(port, error.text);
    close(descriptor);
    return segment;
}

static void take_doorbell(struct dp_shm_socket *socket, const struct dp_descriptors *descriptors)
{
    socket->peer_doorbell = take_segment(socket->socket.port, descriptors->items[DOORBELL]);
    socket->peer_eventfd = descriptors->items[EVENTFD];
}

static struct dp_descriptors doorbell_of(const struct dp_shm_listener *listener)
{
    return (struct dp_descriptors){
        .count = ANSWER_DESCRIPTORS,
        .items = {[DOORBELL] = listener->doorbell_descriptor, [EVENTFD] = listener->eventfd}};
}

void dp_shm_read_answer(struct dp_shm_socket *socket)
{
    socket->has_mail = false;
    char byte;
    struct dp_descriptors descriptors = {0};
    if (!socket->peer_doorbell.memory &&
        dp_descriptor_message_receive(socket->connection, &byte, 1, &descriptors) > 0) {
        expect_descriptors(socket->socket.port, &descriptors, ANSWER_DESCRIPTORS);
        take_doorbell(socket, &descriptors);
    }
}

static void welcome(struct dp_shm_listener *listener, const struct dp_arrival *arrival, pid_t process)
{
    const struct dp_port *port = listener->listener.port;
    expect_descriptors(port, &arrival->descriptors, GREETING_DESCRIPTORS);
    const struct dp_segment segment = take_segment(port, arrival->descriptors.items[SEGMENT]);
    struct dp_shm_socket *socket =
        make_socket(listener, arrival->peer, process, arrival->connection, segment, ACCEPTOR);
    take_doorbell(socket, &arrival->descriptors);

    const struct dp_descriptors doorbell = doorbell_of(listener);
    if (!dp_descriptor_message_send(arrival->connection, &(char){0}, 1, &doorbell) && errno != EPIPE &&
        errno != ECONNRESET)
        give_up(port, strerror(errno));
}

void dp_shm_admit(struct dp_shm_listener *listener)
{
    for (struct dp_arrival arrival; dp_acceptor_admit(&listener->acceptor, &arrival);) {
        pid_t process;
        if (identify_peer(arrival.connection, &process)) {
            welcome(listener, &arrival, process);
        } else {
            dp_hang_up(listener->listener.port->process, arrival.connection);
            dp_descriptors_close(&arrival.descriptors);
        }
    }
}

static int open_unix_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static bool dial(int connection, struct name name, pid_t *process, struct dp_error *error)
{
    if (connection < 0 || connect(connection, (struct sockaddr *)&name.address, name.length) != 0)
        return DP_FAIL(error, "%s", errno == ECONNREFUSED ? DP_PORT_NOT_OPEN : strerror(errno));
    return identify_peer(connection, process) || DP_FAIL(error, "another user holds the port");
}

static bool greet(const struct dp_shm_listener *listener, int connection, struct dp_address peer,
                  struct dp_segment *segment, struct dp_error *error)
{
    const int descriptor = dp_segment_create(segment, RINGS_OFFSET + 2 * listener->ring_size, error);
    if (descriptor < 0)
        return false;
    struct dp_descriptors descriptors = doorbell_of(listener);
    descriptors.items[descriptors.count++] = descriptor;
    struct dp_greeting greeting = dp_greeting_to(listener->listener.port, peer);
    const bool is_sent = dp_descriptor_message_send(connection, &greeting, sizeof greeting, &descriptors) ||
                         DP_FAIL(error, "cannot pass shared memory on: %s", strerror(errno));
    close(descriptor);
    return is_sent;
}

static struct dp_socket *connect_to(struct dp_listener *base, struct dp_address peer, struct dp_error *error)
{
    const struct dp_process *self = base->port->process;
    if (peer.node != self->node) {
        dp_error_set(error, "it is on another node");
        return NULL;
    }
    struct dp_shm_listener *listener = dp_shm_listener_of(base);
    struct dp_segment segment = {0};
    pid_t process = 0;
    const int connection = open_unix_socket();
    if (!dial(connection, name_of(self, peer), &process, error) ||
        !greet(listener, connection, peer, &segment, error)) {
        dp_segment_unmap(&segment);
        if (connection >= 0)
            close(connection);
        return NULL;
    }
    return &make_socket(listener, peer, process, connection, segment, CONNECTOR)->socket;
}

static size_t choose_ring_size(const struct dp_process *self)
{
    const struct dp_job *job = self->job;
    size_t size = 1, neighbours = 0;
    while (size < (size_t)job->facts.params.shm_ring_size)
        size *= 2;
    for (int rank = 0; rank < job->facts.rank_count; rank++)
        neighbours += job->node_of_rank[rank] == self->node;
    while (!job->facts.params.given.shm_ring_size && size > SMALLEST_RING && size * neighbours > RING_BUDGET)
        size /= 2;
    return size;
}

/* Each write is an edge that ends a sleep, which is all that it is for. So the count is never read. */
static void on_wake_up(struct dp_watcher *watcher, uint32_t epoll_events)
{
    (void)watcher;
    (void)epoll_events;
}

static bool open_doorbell(struct dp_shm_listener *listener, struct dp_error *error)
{
    listener->doorbell_descriptor = dp_segment_create(&listener->doorbell, sizeof(struct dp_doorbell), error);
    if (listener->doorbell_descriptor < 0)
        return false;
    listener->eventfd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (listener->eventfd < 0)
        return DP_FAIL(error, "cannot create a doorbell: %s", strerror(errno));
    dp_rl_watch(listener->listener.port->process, listener->eventfd, EPOLLIN | EPOLLET,
                &listener->eventfd_watcher);
    return true;
}

static void close_listener(struct dp_listener *base)
{
    struct dp_shm_listener *listener = dp_shm_listener_of(base);
    dp_acceptor_close(&listener->acceptor);
    for (size_t group = 0; group < DP_DOORBELL_GROUPS; group++)
        DP_LIST_EACH (link, &listener->groups[group])
            dp_shm_free(DP_CONTAINER_OF(link, struct dp_shm_socket, group_link));
    if (listener->eventfd >= 0) {
        dp_rl_unwatch(base->port->process, listener->eventfd);
        close(listener->eventfd);
    }
    if (listener->doorbell_descriptor >= 0)
        close(listener->doorbell_descriptor);
    dp_segment_unmap(&listener->doorbell);
    dp_free(listener);
}

static int open_door(struct name name, struct dp_error *error)
{
    const int door = open_unix_socket();
    if (door >= 0 && bind(door, (struct sockaddr *)&name.address, name.length) == 0 &&
        listen(door, SOMAXCONN) == 0)
        return door;
    dp_error_set(error, "%s", errno == EADDRINUSE ? DP_PORT_TAKEN : strerror(errno));
    if (door >= 0)
        close(door);
    return -1;
}

static struct dp_listener *listen_on(struct dp_port *port, struct dp_error *error)
{
    struct dp_process *self = port->process;
    const int door = open_door(name_of(self, port->address), error);
    if (door < 0)
        return NULL;

    struct dp_shm_listener *listener = DP_NEW(&self->heap, struct dp_shm_listener);
    *listener = (struct dp_shm_listener){.listener = {.transport = &dp_shm_transport, .port = port},
                                         .eventfd = -1,
                                         .eventfd_watcher.on_ready = on_wake_up,
                                         .fences_peers = dp_shm_join_fences(self),
                                         .ring_size = choose_ring_size(self)};
    dp_list_init(&listener->attended);
    for (size_t group = 0; group < DP_DOORBELL_GROUPS; group++)
        dp_list_init(&listener->groups[group]);
    dp_acceptor_open(&listener->acceptor, port, door);
    if (!open_doorbell(listener, error)) {
        close_listener(&listener->listener);
        return NULL;
    }
    if (copies_are_on(self) && self->job->facts.rank_count > 1)
        dp_shm_allow_copies();
    return &listener->listener;
}

const struct dp_transport dp_shm_transport = {
    .name = "shm",
    .listen = listen_on,
    .close = close_listener,
    .connect = connect_to,
    .poll = dp_shm_poll,
    .arm = dp_shm_arm,
    .disarm = dp_shm_disarm,
};
