/* Frames through sockets that exist: sending, polling, parking and waking. */
#include "transports/shm/shm.h"

#include <sys/eventfd.h>

enum {
    FRAMES_PER_POLL = 64, /* from one socket, so that a flood starves no other */
    ALWAYS_ATTENDED = 4,  /* so few sockets cost less to look at than to be called for */
    QUIET_POLLS = 1024,   /* before one beyond those is parked */
};

static bool is_parked(const struct dp_shm_socket *socket)
{
    return dp_list_is_empty(&socket->attended_link);
}

void dp_shm_attend(struct dp_shm_socket *socket)
{
    if (!is_parked(socket))
        return;
    atomic_store_explicit(&socket->ours->wanted, 0, memory_order_relaxed);
    dp_list_append(&socket->listener->attended, &socket->attended_link);
    socket->listener->attended_count++;
    socket->quiet_polls = 0;
}

static void ignore(struct dp_shm_socket *socket)
{
    socket->listener->attended_count -= !is_parked(socket);
    dp_list_remove(&socket->attended_link);
}

static bool has_room_again(struct dp_shm_socket *socket)
{
    return socket->refused_size > 0 && dp_ring_has_room(&socket->out, socket->refused_size);
}

static bool take_room(struct dp_shm_socket *socket)
{
    if (!has_room_again(socket))
        return false;
    socket->refused_size = 0;
    return true;
}

/* False if it has news after all. */
static bool park(struct dp_shm_socket *socket)
{
    dp_want(&socket->ours->wanted, DP_WANT_FRAME | (socket->refused_size > 0 ? DP_WANT_ROOM : 0));
    size_t size;
    if (dp_ring_peek(&socket->in, &size) || has_room_again(socket) || socket->peer_has_left)
        return false;
    ignore(socket);
    return true;
}

static void call_peer(struct dp_shm_socket *socket)
{
    /* A peer answers before it first parks, so the answer is there by now. */
    if (!socket->peer_bell.memory)
        dp_shm_read_answer(socket);
    if (socket->peer_bell.memory && dp_bell_call(socket->peer_bell.memory, socket->theirs->group))
        eventfd_write(socket->peer_doorbell, 1);
}

static enum dp_io refuse(struct dp_shm_socket *socket, size_t size)
{
    if (socket->refused_size == 0 || size < socket->refused_size)
        socket->refused_size = size;
    dp_shm_attend(socket);
    return DP_IO_BUSY;
}

static enum dp_io send_frame(struct dp_socket *base, const struct dp_frame *frame)
{
    struct dp_shm_socket *socket = dp_shm_socket_of(base);
    const size_t size = frame->head_size + frame->body_size;
    DP_ASSERT(size <= base->max_frame);
    if (socket->peer_has_left)
        return DP_IO_BROKEN;
    if (!dp_ring_has_room(&socket->out, size))
        return refuse(socket, size);
    dp_ring_write(&socket->out, frame);
    if (dp_take_want(&socket->theirs->wanted, DP_WANT_FRAME))
        call_peer(socket);
    return DP_IO_DONE;
}

static void discard(struct dp_shm_socket *socket)
{
    ignore(socket);
    dp_shm_free(socket);
}

static void close_socket(struct dp_socket *base)
{
    struct dp_shm_socket *socket = dp_shm_socket_of(base);
    socket->is_closed = true;
    if (socket->listener->is_polling)
        dp_shm_attend(socket);
    else
        discard(socket);
}

const struct dp_socket_ops dp_shm_socket_ops = {
    .send = send_frame, .get = dp_shm_get, .put = dp_shm_put, .close = close_socket};

static bool deliver(struct dp_shm_socket *socket)
{
    const struct dp_port *port = socket->socket.port;
    int count = 0;
    size_t size;
    for (const void *frame;
         count < FRAMES_PER_POLL && !socket->is_closed && (frame = dp_ring_peek(&socket->in, &size));
         count++) {
        socket->is_known = true;
        port->handlers->on_frame(port->user, &socket->socket, frame, size);
        if (dp_ring_release(&socket->in, size) && dp_take_want(&socket->theirs->wanted, DP_WANT_ROOM))
            call_peer(socket);
    }
    return count > 0;
}

static void report_loss(struct dp_shm_socket *socket)
{
    const struct dp_port *port = socket->socket.port;
    socket->is_lost = true;
    if (socket->is_known)
        port->handlers->on_error(port->user, &socket->socket, &(struct dp_error){DP_PEER_LEFT});
    else
        socket->is_closed = true;
}

/* For a socket that has no frame to hand up, and no future. True if the user was told. */
static bool wind_up(struct dp_shm_socket *socket)
{
    const bool is_news = !socket->is_closed && !socket->is_lost;
    if (is_news)
        report_loss(socket);
    if (socket->is_closed)
        discard(socket);
    else
        ignore(socket);
    return is_news;
}

static bool serve(struct dp_shm_socket *socket)
{
    if (deliver(socket) || take_room(socket)) {
        socket->quiet_polls = 0;
        if (socket->is_closed)
            discard(socket);
        return true;
    }
    if (socket->peer_has_left || socket->is_closed)
        return wind_up(socket);
    if (socket->has_mail)
        dp_shm_read_answer(socket);
    if (socket->listener->attended_count > ALWAYS_ATTENDED && ++socket->quiet_polls > QUIET_POLLS)
        park(socket);
    return false;
}

static void attend_callers(struct dp_shm_listener *listener, uint64_t groups)
{
    for (; groups; groups &= groups - 1)
        DP_LIST_EACH (link, &listener->groups[__builtin_ctzll(groups)]) {
            struct dp_shm_socket *socket = DP_CONTAINER_OF(link, struct dp_shm_socket, group_link);
            if (atomic_load_explicit(&socket->ours->wanted, memory_order_relaxed) == 0)
                dp_shm_attend(socket);
        }
}

bool dp_shm_poll(struct dp_listener *base)
{
    struct dp_shm_listener *listener = dp_shm_listener_of(base);
    dp_rl_glance(base->port->process);
    if (listener->lobby.has_news)
        dp_shm_admit(listener);
    attend_callers(listener, dp_bell_take_calls(listener->bell.memory));

    bool has_happened = false;
    listener->is_polling = true;
    DP_LIST_EACH (link, &listener->attended)
        has_happened |= serve(DP_CONTAINER_OF(link, struct dp_shm_socket, attended_link));
    listener->is_polling = false;
    return has_happened;
}

bool dp_shm_arm(struct dp_listener *base)
{
    struct dp_shm_listener *listener = dp_shm_listener_of(base);
    DP_LIST_EACH (link, &listener->attended)
        if (!park(DP_CONTAINER_OF(link, struct dp_shm_socket, attended_link)))
            return false;
    return dp_bell_retire(listener->bell.memory);
}

void dp_shm_disarm(struct dp_listener *base)
{
    dp_bell_rise(dp_shm_listener_of(base)->bell.memory);
}
