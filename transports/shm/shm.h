/* The shared-memory transport, between the processes of one node. A socket is a segment with a ring each way.
 * Beside it runs a unix connection, which carries the descriptors at the start and tells of the peer's end.
 *
 * A poll looks only at attended sockets. One that stays quiet is parked, until its peer calls on the
 * doorbell. */
#pragma once

#include "transports/acceptor.h"
#include "transports/shm/doorbell.h"
#include "transports/shm/segment.h"
#include "transports/transport.h"

/* What one end of a socket shares with the other. */
struct dp_shm_end {
    alignas(DP_CACHE_PAIR) _Atomic unsigned wanted;   /* enum dp_want; not zero while it is parked */
    _Atomic bool fences_peer;                         /* whenever it parks */
    unsigned group;                                   /* on its port's doorbell */
    alignas(DP_CACHE_PAIR) _Atomic uint64_t released; /* of the ring that it reads */
};

struct dp_shm_listener {
    struct dp_listener listener;
    struct dp_link attended;
    int attended_count;
    bool is_polling;
    bool fences_peers;               /* and can be fenced by them */
    bool may_miss_calls;             /* it has stopped fencing them */
    struct dp_shm_socket *last_used; /* to send, or null */
    unsigned unanswered;             /* frames that have come since one was sent */
    unsigned rest;                   /* spins for which the rings are left to peers that stream */
    struct dp_segment doorbell;
    struct dp_acceptor acceptor;

    int doorbell_descriptor, eventfd; /* both go to every peer; the second wakes this rank */
    struct dp_watcher eventfd_watcher;
    size_t ring_size; /* of the sockets that this end opens */
    unsigned sockets_made;
    struct dp_link groups[DP_DOORBELL_GROUPS]; /* every socket is in one */
};

struct dp_shm_socket {
    struct dp_socket socket;
    struct dp_ring in, out;
    struct dp_shm_end *ours, *theirs;
    struct dp_link attended_link; /* empty while it is parked */
    size_t refused_size;          /* of the least frame refused since there was last room, or 0 */
    unsigned quiet_polls;
    bool is_known;      /* to the user */
    bool has_mail;      /* the connection may have something to read */
    bool peer_has_left; /* its frames may still be in the ring */
    bool is_lost;       /* on_error has been told */
    bool is_closed;     /* by a handler: the poll frees it */
    bool can_copy;

    struct dp_shm_listener *listener;
    struct dp_link group_link;
    struct dp_segment segment;
    int connection;
    struct dp_watcher watcher;
    pid_t peer_process;
    struct dp_segment peer_doorbell; /* the end that connected has these two once it is answered */
    int peer_eventfd;
};

/* traffic.c */

extern const struct dp_socket_ops dp_shm_socket_ops;

/* Whether this process will fence its peers, and can be fenced by them. */
bool dp_shm_join_fences(const struct dp_process *self);

void dp_shm_attend(struct dp_shm_socket *socket);
bool dp_shm_poll(struct dp_listener *base, bool is_spinning);
bool dp_shm_arm(struct dp_listener *base);
void dp_shm_disarm(struct dp_listener *base);

/* connection.c */

/* Makes sockets of the connections that the acceptor holds. */
void dp_shm_admit(struct dp_shm_listener *listener);

/* Takes the peer's doorbell, if it has come. */
void dp_shm_read_answer(struct dp_shm_socket *socket);

void dp_shm_free(struct dp_shm_socket *socket);

/* copy.c */

/* Lets the job's other ranks copy from and to this process. */
void dp_shm_allow_copies(void);

enum dp_io dp_shm_get(struct dp_socket *base, void *local, uint64_t remote, size_t size);
enum dp_io dp_shm_put(struct dp_socket *base, const void *local, uint64_t remote, size_t size);

static inline struct dp_shm_socket *dp_shm_socket_of(struct dp_socket *base)
{
    return DP_CONTAINER_OF(base, struct dp_shm_socket, socket);
}

static inline struct dp_shm_listener *dp_shm_listener_of(struct dp_listener *base)
{
    return DP_CONTAINER_OF(base, struct dp_shm_listener, listener);
}
