/* How the live transports take connections. Whoever connects is a stranger until it has sent a greeting with
 * the job's secret. A stranger that sends anything else is dropped, and so is the oldest of too many. */
#pragma once

#include "realm/rl/waiting.h"
#include "transports/descriptor_message.h"
#include "transports/socket.h"

enum { DP_WIRE_VERSION = 1 };

/* The first bytes of every connection. It has no padding. */
struct dp_greeting {
    struct dp_address from;
    struct dp_invitation {
        uint32_t version;
        int32_t incarnation;
        uint64_t job;
        unsigned char secret[DP_SECRET_SIZE];
        struct dp_address to;
    } invitation;
};

/* A connection that has greeted. Its descriptors are the transport's to close. */
struct dp_arrival {
    int connection;
    struct dp_address peer;
    struct dp_descriptors descriptors;
};

struct dp_acceptor {
    struct dp_port *port;
    int door; /* the listening socket */
    struct dp_watcher watcher;
    bool has_news; /* dp_acceptor_admit may have something to do */
    struct dp_link strangers;
    int stranger_count;
};

/* Takes over `door`, a listening socket that does not block. */
void dp_acceptor_open(struct dp_acceptor *acceptor, struct dp_port *port, int door);
void dp_acceptor_close(struct dp_acceptor *acceptor);

/* False once there are no more arrivals for now. */
bool dp_acceptor_admit(struct dp_acceptor *acceptor, struct dp_arrival *arrival);

struct dp_greeting dp_greeting_to(const struct dp_port *port, struct dp_address peer);

/* Stops watching a connection and ends it, even if a child of the program has inherited it. */
void dp_hang_up(struct dp_process *self, int connection);
