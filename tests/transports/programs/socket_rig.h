/* What the programs of the contract suite share: a port for each rank, and frames that check themselves. A
 * frame's bytes follow from its sender, its size and its place in the socket's order. */
#pragma once

#include "base/hash.h"
#include "base/random.h"
#include "transports/socket.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : dp_abort(dp_self, 1, "%s:%d: %s does not hold", __FILE__, __LINE__, #condition))

enum { LARGEST_FRAME = 300 * 1024, FRAME_OFFSETS = 4096, FIRST_PORT = 100 };

/* A socket's owner. */
struct tally {
    uint64_t sent, received;
};

struct rig {
    struct dp_process *self;
    struct dp_port *port;
    unsigned char *noise;
    long frames, errors;
    struct dp_socket *latest; /* on which a frame last came */
    struct dp_socket *doomed; /* the next frame's handler closes it */
    struct dp_error error;
    bool echoes, closes_on_frame, closes_on_error;
};

struct rig_case {
    const char *name;
    void (*run)(struct rig *rig, long count);
};

static inline struct dp_address address_of(const struct rig *rig, int rank)
{
    return (struct dp_address){.node = rig->self->job->node_of_rank[rank], .port = FIRST_PORT + rank};
}

static inline struct tally *tally_of(struct dp_socket *socket)
{
    if (!socket->owner)
        socket->owner = DP_NEW(&socket->port->process->heap, struct tally);
    return socket->owner;
}

static inline const unsigned char *bytes_of(const struct rig *rig, int port, uint64_t place, size_t size)
{
    return rig->noise + dp_hash_mix(dp_hash_add(dp_hash_add(place, size), (uint64_t)port)) % FRAME_OFFSETS;
}

static inline size_t largest_on(const struct dp_socket *socket)
{
    return socket->max_frame < LARGEST_FRAME ? socket->max_frame : LARGEST_FRAME;
}

static inline enum dp_io try_send(struct rig *rig, struct dp_socket *socket, size_t size)
{
    struct tally *tally = tally_of(socket);
    const unsigned char *bytes = bytes_of(rig, socket->port->address.port, tally->sent, size);
    const size_t head_size = 1 + tally->sent % (size < 100 ? size : 100);
    const struct dp_frame frame = {.head = bytes,
                                   .head_size = head_size,
                                   .body = head_size < size ? bytes + head_size : NULL,
                                   .body_size = size - head_size};
    const enum dp_io io = socket->ops->send(socket, &frame);
    tally->sent += io == DP_IO_DONE;
    return io;
}

static inline enum dp_io send_or_break(struct rig *rig, struct dp_socket *socket, size_t size)
{
    enum dp_io io;
    while ((io = try_send(rig, socket, size)) == DP_IO_BUSY)
        dp_network_wait(rig->self, DP_FOREVER);
    return io;
}

static inline void send_frame(struct rig *rig, struct dp_socket *socket, size_t size)
{
    CHECK(send_or_break(rig, socket, size) == DP_IO_DONE);
}

static inline void check_frame(void *user, struct dp_socket *socket, const void *frame, size_t size)
{
    struct rig *rig = user;
    CHECK((uintptr_t)frame % 8 == 0);
    CHECK(size > 0 && size <= largest_on(socket));
    CHECK(memcmp(frame, bytes_of(rig, socket->peer.port, tally_of(socket)->received++, size), size) == 0);
    rig->frames++;
    rig->latest = socket;
    if (rig->echoes)
        CHECK(try_send(rig, socket, size) == DP_IO_DONE);
    if (rig->doomed)
        rig->doomed->ops->close(rig->doomed);
    rig->doomed = NULL;
    if (rig->closes_on_frame)
        socket->ops->close(socket);
}

static inline void count_error(void *user, struct dp_socket *socket, const struct dp_error *error)
{
    struct rig *rig = user;
    CHECK(error->text[0] != '\0');
    rig->errors++;
    rig->error = *error;
    if (rig->closes_on_error)
        socket->ops->close(socket);
}

static inline struct dp_port *open_port(struct rig *rig, int number)
{
    static const struct dp_port_handlers handlers = {.on_frame = check_frame, .on_error = count_error};
    return dp_port_open(rig->self, number, &handlers, rig, &rig->error);
}

static inline struct dp_socket *connect_to_rank(struct rig *rig, int rank)
{
    struct dp_socket *socket = dp_port_connect(rig->port, address_of(rig, rank), &rig->error);
    if (!socket)
        dp_abort(rig->self, 1, "%s", rig->error.text);
    return socket;
}

static inline void await(struct rig *rig, const long *counter, long count)
{
    while (*counter < count)
        dp_network_wait(rig->self, DP_FOREVER);
}

/* A barrier in which no frame moves. */
static inline void fence(struct rig *rig)
{
    dp_ask(rig->self, (struct dp_control){.kind = DP_CONTROL_FENCE});
}

/* A barrier in which frames go on moving. */
static inline void fence_polling(struct rig *rig)
{
    dp_tell(rig->self, (struct dp_control){.kind = DP_CONTROL_FENCE});
    for (struct dp_control answer; !dp_take_answer(rig->self, DP_CONTROL_FENCE, &answer);)
        dp_network_wait(rig->self, DP_FOREVER);
}

static inline void wait_for_seconds(struct rig *rig, double seconds)
{
    const double deadline = rig->self->realm->now(rig->self) + seconds;
    while (rig->self->realm->now(rig->self) < deadline)
        dp_network_wait(rig->self, deadline);
}

static inline void run_case(const struct rig_case *chosen, long count)
{
    struct rig rig = {.self = dp_self, .noise = dp_alloc(&dp_self->heap, LARGEST_FRAME + FRAME_OFFSETS)};
    struct dp_random random = dp_random_stream(1, "noise");
    for (size_t i = 0; i < LARGEST_FRAME + FRAME_OFFSETS; i += sizeof(uint64_t))
        memcpy(rig.noise + i, &(uint64_t){dp_random_next(&random)}, sizeof(uint64_t));
    rig.port = open_port(&rig, FIRST_PORT + rig.self->rank);
    if (!rig.port)
        dp_abort(rig.self, 1, "%s", rig.error.text);
    fence(&rig);
    chosen->run(&rig, count);
    if (rig.port)
        dp_port_close(rig.port);
    printf("passed\n");
}

/* Usage: PROGRAM CASE [COUNT] */
static inline int rig_main(int argc, char **argv, const struct rig_case *cases, size_t case_count)
{
    for (size_t i = 0; argc > 1 && i < case_count; i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            run_case(&cases[i], argc > 2 ? atol(argv[2]) : 0);
            return 0;
        }
    }
    fprintf(stderr, "%s: no such case\n", argv[0]);
    return 2;
}
