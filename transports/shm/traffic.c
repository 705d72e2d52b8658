/* Frames through sockets that exist: sending, polling, parking and waking. */
#include "transports/shm/shm.h"

#include <linux/membarrier.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    FRAMES_PER_POLL = 64,   /* from one socket, so that a flood starves no other */
    ALWAYS_ATTENDED = 4,    /* so few sockets cost less to look at than to be called for */
    QUIET_POLLS = 1024,     /* before one beyond those is parked */
    LEAST_STREAM = 4,       /* frames that come with none sent between them */
    STREAM_REST = 16,       /* spins that a stream is given to get ahead */
    MOST_FENCED_RANKS = 16, /* each such fence interrupts all that are running */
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

bool dp_shm_join_fences(const struct dp_process *self)
{
    const struct dp_job_facts *facts = &self->job->facts;
    return !facts->is_oversubscribed && facts->rank_count <= MOST_FENCED_RANKS &&
           syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED, 0, 0) == 0;
}

/* For when a program shuts membarrier out, as a sandbox may. Peers fence for themselves once they see that.
 * Nothing tells when they have, so from now on this port counts on no call: it parks no socket, and its
 * rank's sleeps are short. */
static void leave_fences(struct dp_shm_listener *listener)
{
    listener->fences_peers = false;
    listener->may_miss_calls = true;
    for (size_t group = 0; group < DP_DOORBELL_GROUPS; group++)
        DP_LIST_EACH (link, &listener->groups[group])
            atomic_store(&DP_CONTAINER_OF(link, struct dp_shm_socket, group_link)->ours->fences_peer, false);
    dp_rl_shorten_sleeps(listener->listener.port->process);
}

static void fence(struct dp_shm_listener *listener)
{
    atomic_thread_fence(memory_order_seq_cst);
    if (listener->fences_peers && syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL_EXPEDITED, 0, 0) != 0)
        leave_fences(listener);
}

static inline bool is_wanted(const struct dp_shm_socket *socket, enum dp_want want)
{
    struct dp_shm_end *theirs = socket->theirs;
    return dp_take_want(&theirs->wanted, want,
                        socket->listener->fences_peers &&
                            atomic_load_explicit(&theirs->fences_peer, memory_order_relaxed));
}

/* Parking takes these two steps, with a fence between. The second is false if it has news after all. */
static void ask_for_calls(struct dp_shm_socket *socket)
{
    dp_want(&socket->ours->wanted, DP_WANT_FRAME | (socket->refused_size > 0 ? DP_WANT_ROOM : 0));
}

static bool park_if_quiet(struct dp_shm_socket *socket)
{
    size_t size;
    if (dp_ring_peek(&socket->in, &size) || has_room_again(socket) || socket->peer_has_left ||
        socket->is_closed) {
        atomic_store_explicit(&socket->ours->wanted, 0, memory_order_relaxed);
        return false;
    }
    if (!socket->listener->may_miss_calls)
        ignore(socket);
    return true;
}

static void call_peer(struct dp_shm_socket *socket)
{
    /* A peer answers before it first parks, so the answer is there by now. */
    if (!socket->peer_doorbell.memory)
        dp_shm_read_answer(socket);
    if (socket->peer_doorbell.memory && dp_doorbell_call(socket->peer_doorbell.memory, socket->theirs->group))
        eventfd_write(socket->peer_eventfd, 1);
}

static enum dp_io refuse(struct dp_shm_socket *socket, size_t size)
{
    if (socket->refused_size == 0 || size < socket->refused_size)
        socket->refused_size = size;
    dp_shm_attend(socket);
    return DP_IO_BUSY;
}

static void *claim(struct dp_socket *base, size_t size)
{
    struct dp_shm_socket *socket = dp_shm_socket_of(base);
    DP_ASSERT(size <= base->max_frame);
    return !socket->peer_has_left && dp_ring_has_room(&socket->out, size) ? dp_ring_claim(&socket->out, size)
                                                                          : NULL;
}

static void commit(struct dp_socket *base, size_t size)
{
    struct dp_shm_socket *socket = dp_shm_socket_of(base);
    dp_ring_commit(&socket->out, size);
    socket->listener->last_used = socket;
    socket->listener->unanswered = socket->listener->rest = 0;
    if (is_wanted(socket, DP_WANT_FRAME))
        call_peer(socket);
}

static enum dp_io send_frame(struct dp_socket *base, const struct dp_frame *frame)
{
    struct dp_shm_socket *socket = dp_shm_socket_of(base);
    const size_t size = frame->head_size + frame->body_size;
    unsigned char *place = claim(base, size);
    if (!place)
        return socket->peer_has_left ? DP_IO_BROKEN : refuse(socket, size);
    dp_frame_copy(place, frame);
    commit(base, size);
    return DP_IO_DONE;
}

static void discard(struct dp_shm_socket *socket)
{
    if (socket->listener->last_used == socket)
        socket->listener->last_used = NULL;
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

const struct dp_socket_ops dp_shm_socket_ops = {.send = send_frame,
                                                .claim = claim,
                                                .commit = commit,
                                                .get = dp_shm_get,
                                                .put = dp_shm_put,
                                                .close = close_socket};

static bool deliver(struct dp_shm_socket *socket, int most)
{
    const struct dp_port *port = socket->socket.port;
    struct dp_shm_listener *listener = socket->listener;
    int count = 0;
    size_t size;
    for (const void *frame; count < most && !socket->is_closed && (frame = dp_ring_peek(&socket->in, &size));
         count++) {
        if (listener->unanswered++ == 0 && listener->last_used)
            dp_ring_fetch(&listener->last_used->out, 0); /* a reply is likely */
        socket->is_known = true;
        port->handlers->on_frame(port->user, &socket->socket, frame, size);
        if (dp_ring_release(&socket->in, size) && is_wanted(socket, DP_WANT_ROOM))
            call_peer(socket);
    }
    return count > 0;
}

static void report_loss(struct dp_shm_socket *socket)
{
    const struct dp_port *port = socket->socket.port;
    socket->is_lost = true;
    if (socket->is_known)
        port->handlers->on_error(port->user, &socket->socket, &(struct dp_error){.text = DP_PEER_LEFT});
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

static bool serve(struct dp_shm_socket *socket, int most_frames)
{
    if (deliver(socket, most_frames) || take_room(socket)) {
        socket->quiet_polls = 0;
        if (socket->is_closed)
            discard(socket);
        return true;
    }
    if (socket->peer_has_left || socket->is_closed)
        return wind_up(socket);
    if (socket->has_mail)
        dp_shm_read_answer(socket);
    if (socket->listener->attended_count > ALWAYS_ATTENDED && ++socket->quiet_polls > QUIET_POLLS &&
        !socket->listener->may_miss_calls) {
        ask_for_calls(socket);
        fence(socket->listener);
        park_if_quiet(socket);
    }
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

bool dp_shm_poll(struct dp_listener *base, bool is_spinning)
{
    struct dp_shm_listener *listener = dp_shm_listener_of(base);

    if (is_spinning && listener->rest > 0) {
        listener->rest--;
        return false;
    }
    dp_rl_glance(base->port->process);
    if (listener->acceptor.has_news)
        dp_shm_admit(listener);
    attend_callers(listener, dp_doorbell_take_calls(listener->doorbell.memory));

    /* Looking past a frame that was awaited would fetch a line from its sender, and hold up the reply. */
    const bool is_streaming = listener->unanswered >= LEAST_STREAM;
    const int most_frames = is_spinning && !is_streaming ? 1 : FRAMES_PER_POLL;
    bool has_happened = false;
    listener->is_polling = true;
    DP_LIST_EACH (link, &listener->attended)
        has_happened |= serve(DP_CONTAINER_OF(link, struct dp_shm_socket, attended_link), most_frames);
    listener->is_polling = false;

    /* A reader at the heels of a stream would take each line from the writer just before it is written. */
    listener->rest = has_happened && is_streaming && listener->unanswered > 0 ? STREAM_REST : 0;
    return has_happened;
}

bool dp_shm_arm(struct dp_listener *base)
{
    struct dp_shm_listener *listener = dp_shm_listener_of(base);
    DP_LIST_EACH (link, &listener->attended)
        ask_for_calls(DP_CONTAINER_OF(link, struct dp_shm_socket, attended_link));
    if (listener->attended_count > 0)
        fence(listener);
    bool is_quiet = !listener->acceptor.has_news; /* the last poll may have rested */
    DP_LIST_EACH (link, &listener->attended)
        is_quiet &= park_if_quiet(DP_CONTAINER_OF(link, struct dp_shm_socket, attended_link));
    return is_quiet && dp_doorbell_retire(listener->doorbell.memory);
}

void dp_shm_disarm(struct dp_listener *base)
{
    dp_doorbell_rise(dp_shm_listener_of(base)->doorbell.memory);
}
