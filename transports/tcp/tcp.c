/* The TCP transport, on the loopback interface. A socket is one connection. A poll serves those that the
 * kernel has said are ready, and makes no system call of its own while there are none at all. */
#include "transports/acceptor.h"
#include "transports/tcp/directory.h"
#include "transports/tcp/framing.h"
#include "transports/tcp/stream.h"
#include "transports/transport.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>

#define LINGER_STEP 1e-3

enum {
    LEAST_STREAK = 3,       /* of reads from one socket, before it is expected to bring the next too */
    SPINS_PER_QUESTION = 8, /* to the kernel about all sockets, so that the others are not starved */
};

struct tcp_listener {
    struct dp_listener listener;
    struct dp_acceptor acceptor;
    struct dp_link sockets, ready;
    struct tcp_socket *latest; /* to bring bytes, or null */
    unsigned streak;           /* how many times in a row it has */
    unsigned spins;            /* polls made during streaks */
    bool is_polling;
};

struct tcp_socket {
    struct dp_socket socket;
    struct tcp_listener *listener;
    struct dp_link link, ready_link;
    struct dp_watcher watcher;
    struct dp_tcp_stream stream;
    bool is_known;  /* to the user */
    bool was_busy;  /* the user waits for room */
    bool is_ending; /* the kernel has no more to say, so reads go on until they meet the end */
    bool is_lost;   /* on_error has been told */
    bool is_closed; /* by the user: it is freed once its output has left */
};

static struct tcp_socket *socket_of(struct dp_socket *base)
{
    return DP_CONTAINER_OF(base, struct tcp_socket, socket);
}

static struct tcp_listener *listener_of(struct dp_listener *base)
{
    return DP_CONTAINER_OF(base, struct tcp_listener, listener);
}

static void mark_ready(struct tcp_socket *socket)
{
    if (dp_list_is_empty(&socket->ready_link))
        dp_list_append(&socket->listener->ready, &socket->ready_link);
}

static void note_ready(struct dp_watcher *watcher, uint32_t epoll_events)
{
    struct tcp_socket *socket = DP_CONTAINER_OF(watcher, struct tcp_socket, watcher);
    if (epoll_events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR))
        socket->is_ending = true;
    mark_ready(socket);
}

static enum dp_io send_frame(struct dp_socket *base, const struct dp_frame *frame)
{
    struct tcp_socket *socket = socket_of(base);
    const enum dp_io io = dp_tcp_stream_send(&socket->stream, frame);
    if (io == DP_IO_BUSY)
        socket->was_busy = true;
    return io;
}

static void free_socket(struct tcp_socket *socket)
{
    if (socket->listener->latest == socket)
        socket->listener->latest = NULL;
    dp_tcp_stream_close(&socket->stream, socket->socket.port->process);
    dp_list_remove(&socket->link);
    dp_list_remove(&socket->ready_link);
    dp_free(socket);
}

static void wind_down(struct tcp_socket *socket)
{
    if (dp_tcp_stream_wind_down(&socket->stream))
        free_socket(socket);
}

static void close_socket(struct dp_socket *base)
{
    struct tcp_socket *socket = socket_of(base);
    socket->is_closed = true;
    if (socket->listener->is_polling)
        mark_ready(socket);
    else
        wind_down(socket);
}

static const struct dp_socket_ops socket_ops = {.send = send_frame, .close = close_socket};

static struct tcp_socket *make_socket(struct tcp_listener *listener, int connection, struct dp_address peer)
{
    struct dp_port *port = listener->listener.port;
    struct dp_heap *heap = &port->process->heap;
    struct tcp_socket *socket = DP_NEW(heap, struct tcp_socket);
    socket->socket = (struct dp_socket){
        .ops = &socket_ops, .port = port, .peer = peer, .path = DP_PATH_TCP, .max_frame = DP_TCP_MAX_FRAME};
    socket->listener = listener;
    socket->watcher.on_ready = note_ready;
    dp_tcp_stream_open(&socket->stream, heap, connection);
    dp_list_append(&listener->sockets, &socket->link);
    dp_list_init(&socket->ready_link);
    dp_rl_watch(port->process, connection, EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, &socket->watcher);
    return socket;
}

/* True if any bytes came. */
static bool receive(struct tcp_socket *socket)
{
    const struct dp_port *port = socket->socket.port;
    const enum dp_tcp_intake intake = dp_tcp_stream_read(&socket->stream);
    if (intake == DP_TCP_SOME || (intake == DP_TCP_ALL && socket->is_ending))
        mark_ready(socket);
    if (intake != DP_TCP_NOTHING) {
        socket->listener->streak = socket->listener->latest == socket ? socket->listener->streak + 1 : 0;
        socket->listener->latest = socket;
    }
    size_t size;
    for (const void *frame; !socket->is_closed && (frame = dp_tcp_stream_take(&socket->stream, &size));) {
        socket->is_known = true;
        port->handlers->on_frame(port->user, &socket->socket, frame, size);
    }
    return intake != DP_TCP_NOTHING;
}

static void report_failure(struct tcp_socket *socket)
{
    const struct dp_port *port = socket->socket.port;
    struct dp_error error;
    dp_error_set(&error, "%s", socket->stream.failure);
    socket->is_lost = true;
    if (socket->is_known)
        port->handlers->on_error(port->user, &socket->socket, &error);
    else
        close_socket(&socket->socket);
}

static bool exchange(struct tcp_socket *socket)
{
    const bool has_room_again = dp_tcp_stream_flush(&socket->stream) && socket->was_busy;
    if (has_room_again)
        socket->was_busy = false;
    const bool has_received = receive(socket);
    if (socket->stream.failure && !socket->is_closed)
        report_failure(socket);
    return has_room_again || has_received || socket->is_lost;
}

static bool serve(struct tcp_socket *socket)
{
    dp_list_remove(&socket->ready_link);
    const bool has_happened = !socket->is_closed && !socket->is_lost && exchange(socket);
    if (socket->is_closed)
        wind_down(socket);
    return has_happened;
}

/* Serves each socket that is ready now once. One with more to read goes to the back of the line. */
static bool serve_ready(struct tcp_listener *listener)
{
    struct dp_link end_of_round;
    dp_list_append(&listener->ready, &end_of_round);
    bool has_happened = false;
    listener->is_polling = true;
    while (listener->ready.next != &end_of_round)
        has_happened |= serve(DP_CONTAINER_OF(listener->ready.next, struct tcp_socket, ready_link));
    listener->is_polling = false;
    dp_list_remove(&end_of_round);
    return has_happened;
}

static void admit(struct tcp_listener *listener)
{
    for (struct dp_arrival arrival; dp_acceptor_admit(&listener->acceptor, &arrival);)
        mark_ready(make_socket(listener, arrival.connection, arrival.peer));
}

/* Asking the kernel what is ready costs as much as trying to read. So a lone socket is simply tried, and for
 * most of a spin so is one that has lately brought everything. */
static void find_ready(struct tcp_listener *listener, bool is_spinning)
{
    struct dp_process *self = listener->listener.port->process;
    struct dp_link *first = listener->sockets.next;
    if (first->next == &listener->sockets) {
        dp_rl_glance(self);
        if (first != &listener->sockets)
            mark_ready(DP_CONTAINER_OF(first, struct tcp_socket, link));
    } else if (is_spinning && listener->latest && listener->streak >= LEAST_STREAK &&
               ++listener->spins % SPINS_PER_QUESTION != 0) {
        mark_ready(listener->latest);
    } else {
        dp_rl_dispatch(self);
    }
}

static bool poll_listener(struct dp_listener *base, bool is_spinning)
{
    struct tcp_listener *listener = listener_of(base);
    find_ready(listener, is_spinning);
    if (listener->acceptor.has_news)
        admit(listener);
    return !dp_list_is_empty(&listener->ready) && serve_ready(listener);
}

static struct dp_socket *connect_to(struct dp_listener *base, struct dp_address peer, struct dp_error *error)
{
    const int connection = dp_tcp_dial(base->port->process, peer, error);
    if (connection < 0)
        return NULL;
    struct tcp_socket *socket = make_socket(listener_of(base), connection, peer);
    struct dp_greeting greeting = dp_greeting_to(base->port, peer);
    if (!dp_descriptor_message_send(connection, &greeting, sizeof greeting, &(struct dp_descriptors){0})) {
        dp_error_set(error, "%s", strerror(errno));
        free_socket(socket);
        return NULL;
    }
    socket->is_known = true;
    return &socket->socket;
}

static struct dp_listener *listen_on(struct dp_port *port, struct dp_error *error)
{
    const int door = dp_tcp_open_door(port, error);
    if (door < 0)
        return NULL;
    struct tcp_listener *listener = DP_NEW(&port->process->heap, struct tcp_listener);
    listener->listener = (struct dp_listener){.transport = &dp_tcp_transport, .port = port};
    dp_list_init(&listener->sockets);
    dp_list_init(&listener->ready);
    dp_acceptor_open(&listener->acceptor, port, door);
    return &listener->listener;
}

/* Gives peers until failover.timeout to make room for the last frames. */
static void linger(struct tcp_listener *listener)
{
    struct dp_process *self = listener->listener.port->process;
    const double deadline = self->realm->now(self) + self->job->facts.params.failover_timeout;
    for (;; self->realm->sleep(self, LINGER_STEP)) {
        DP_LIST_EACH (link, &listener->sockets)
            wind_down(DP_CONTAINER_OF(link, struct tcp_socket, link));
        if (dp_list_is_empty(&listener->sockets) || self->realm->now(self) >= deadline)
            return;
    }
}

static void close_listener(struct dp_listener *base)
{
    struct tcp_listener *listener = listener_of(base);
    dp_tcp_withdraw(base->port);
    dp_acceptor_close(&listener->acceptor);
    linger(listener);
    DP_LIST_EACH (link, &listener->sockets)
        free_socket(DP_CONTAINER_OF(link, struct tcp_socket, link));
    dp_free(listener);
}

const struct dp_transport dp_tcp_transport = {.name = "tcp",
                                              .listen = listen_on,
                                              .close = close_listener,
                                              .connect = connect_to,
                                              .connect_around_shm = connect_to,
                                              .poll = poll_listener};
