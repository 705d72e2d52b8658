/* The cases that every transport must pass. They take two ranks unless they say otherwise. */
#include "socket_rig.h"

static bool is_first(const struct rig *rig)
{
    return rig->self->rank == 0;
}

/* Prints, from the second rank, whether it could open a port that the first holds. */
static void ports(struct rig *rig, long count)
{
    (void)count;
    CHECK(!open_port(rig, rig->port->address.port) && strstr(rig->error.text, "taken"));
    struct dp_port *port = is_first(rig) ? open_port(rig, 7) : NULL;
    fence(rig);
    if (!is_first(rig)) {
        port = open_port(rig, 7);
        printf("%s\n", port ? "free" : "taken");
    }
    fence(rig);
    if (port)
        dp_port_close(port);
    fence(rig);
    CHECK(!dp_port_connect(rig->port, (struct dp_address){.node = 0, .port = 7}, &rig->error));
    CHECK(strstr(rig->error.text, "port 7"));
    CHECK(!dp_port_connect(rig->port, (struct dp_address){.node = 99, .port = 7}, &rig->error));
    fence(rig);
    if (!is_first(rig)) {
        port = open_port(rig, 7);
        CHECK(port);
        dp_port_close(port);
    }
}

/* The first rank echoes from inside its handler. Prints the path. */
static void replies(struct rig *rig, long count)
{
    if (is_first(rig)) {
        rig->echoes = true;
        await(rig, &rig->frames, count);
        const struct dp_address peer = address_of(rig, 1);
        CHECK(rig->latest->peer.node == peer.node && rig->latest->peer.port == peer.port);
        CHECK(rig->latest->port == rig->port && tally_of(rig->latest)->received == (uint64_t)count);
    } else {
        struct dp_socket *socket = connect_to_rank(rig, 0);
        CHECK(!socket->owner);
        for (long i = 1; i <= count; i++) {
            send_frame(rig, socket, 40);
            await(rig, &rig->frames, i);
            CHECK(rig->latest == socket);
        }
        printf("path %s\n", socket->path == DP_PATH_SHM   ? "shm"
                            : socket->path == DP_PATH_TCP ? "tcp"
                                                          : "other");
    }
    fence_polling(rig);
}

/* One rank, with two ports. */
static void own_port(struct rig *rig, long count)
{
    struct dp_port *other = open_port(rig, 7);
    CHECK(other);
    struct dp_socket *socket = dp_port_connect(rig->port, other->address, &rig->error);
    CHECK(socket);
    for (long i = 0; i < count; i++)
        send_frame(rig, socket, 1000);
    await(rig, &rig->frames, count);
    CHECK(rig->latest->port == other);
    dp_port_close(other);
    await(rig, &rig->errors, 1);
}

/* Every size near a cache line, and either side of each power of two and of the limit, with room for the
 * transports' own headers. */
static void sizes(struct rig *rig, long count)
{
    (void)count;
    if (is_first(rig)) {
        await(rig, &rig->errors, 1);
        printf("frames %ld\n", rig->frames);
        fence(rig);
        return;
    }
    struct dp_socket *socket = connect_to_rank(rig, 0);
    const size_t largest = largest_on(socket);
    for (size_t size = 1; size < 240; size++)
        send_frame(rig, socket, size);
    for (size_t edge = 256; edge <= largest; edge *= 2)
        for (size_t size = edge - 17; size <= edge + 9 && size <= largest; size++)
            send_frame(rig, socket, size);
    for (size_t size = largest - 9; size <= largest; size++)
        send_frame(rig, socket, size);
    printf("frames %ld\n", (long)tally_of(socket)->sent);
    socket->ops->close(socket);
    fence_polling(rig);
}

static size_t draw_size(struct dp_random *random, const struct dp_socket *socket)
{
    const size_t bound = largest_on(socket) >> dp_random_below(random, 14);
    return 1 + dp_random_below(random, bound ? bound : 1);
}

/* Both ends of one socket send at once, for many laps of any ring. */
static void both_ways(struct rig *rig, long count)
{
    if (is_first(rig))
        await(rig, &rig->frames, 1);
    struct dp_socket *socket = is_first(rig) ? rig->latest : connect_to_rank(rig, 0);
    struct dp_random random = dp_random_stream((uint64_t)rig->self->rank, "sizes");
    for (long i = 0; i < count; i++)
        send_frame(rig, socket, draw_size(&random, socket));
    await(rig, &rig->frames, count);
    fence_polling(rig);
    CHECK(rig->frames == count);
}

/* False if there is no room. */
static bool build_in_place(struct rig *rig, struct dp_socket *socket, size_t size)
{
    void *place = socket->ops->claim ? socket->ops->claim(socket, size) : NULL;
    if (!place)
        return false;
    CHECK((uintptr_t)place % 8 == 0);
    memcpy(place, bytes_of(rig, socket->port->address.port, tally_of(socket)->sent++, size), size);
    socket->ops->commit(socket, size);
    return true;
}

/* Frames that are built in place fill the socket, wake its reader, and keep their order among those that are
 * sent. Prints whether there were any. */
static void in_place(struct rig *rig, long count)
{
    if (is_first(rig)) {
        fence(rig);
        await(rig, &rig->frames, count);
        send_frame(rig, rig->latest, 8);
        await(rig, &rig->frames, count + 1);
        rig->latest->ops->close(rig->latest);
    } else {
        struct dp_socket *socket = connect_to_rank(rig, 0);
        struct dp_random random = dp_random_stream(1, "sizes");
        while (build_in_place(rig, socket, 1000))
            CHECK(tally_of(socket)->sent < (uint64_t)count);
        printf("%s\n", tally_of(socket)->sent ? "built in place" : "only sent");
        fence(rig);
        while (tally_of(socket)->sent < (uint64_t)count) {
            const size_t size = draw_size(&random, socket);
            if (dp_random_below(&random, 3) == 0 || !build_in_place(rig, socket, size))
                send_frame(rig, socket, size);
        }
        await(rig, &rig->frames, 1);
        wait_for_seconds(rig, 0.01);
        if (!build_in_place(rig, socket, 8))
            send_frame(rig, socket, 8);
        await(rig, &rig->errors, 1);
        CHECK(!build_in_place(rig, socket, 8));
    }
    fence(rig);
}

/* Any number of ranks, each with a socket to each other. */
static void all_pairs(struct rig *rig, long count)
{
    const int peers = rig->self->job->facts.rank_count - 1;
    struct dp_socket **sockets = DP_NEW_ARRAY(&rig->self->heap, struct dp_socket *, peers);
    for (int i = 0; i < peers; i++)
        sockets[i] = connect_to_rank(rig, (rig->self->rank + 1 + i) % (peers + 1));
    struct dp_random random = dp_random_stream((uint64_t)rig->self->rank, "sizes");
    for (long i = 0; i < count * peers; i++)
        send_frame(rig, sockets[i % peers], draw_size(&random, sockets[i % peers]));
    await(rig, &rig->frames, count * peers);
    fence_polling(rig);
    CHECK(rig->frames == count * peers);
}

/* Many sockets between two ranks, all quiet but one at a time, to a receiver that only ever polls. */
static void quiet_sockets(struct rig *rig, long count)
{
    if (is_first(rig)) {
        rig->echoes = true;
        while (rig->frames < 3 * count)
            if (!dp_network_poll(rig->self))
                rig->self->realm->idle(rig->self);
    } else {
        struct dp_socket **sockets = DP_NEW_ARRAY(&rig->self->heap, struct dp_socket *, count);
        for (long i = 0; i < 3 * count; i++) {
            if (i < count)
                sockets[i] = connect_to_rank(rig, 0);
            if (i % count == 0)
                wait_for_seconds(rig, 0.005);
            send_frame(rig, sockets[i % count], 8);
            await(rig, &rig->frames, i + 1);
            CHECK(rig->latest == sockets[i % count]);
        }
    }
    fence_polling(rig);
}

/* A receiver that does not poll stops its sender within `count` bytes, and loses nothing. */
static void flood(struct rig *rig, long count)
{
    enum { SIZE = 1000 };
    if (is_first(rig)) {
        fence(rig);
        await(rig, &rig->errors, 1);
        printf("frames %ld\n", rig->frames);
        fence(rig);
        return;
    }
    struct dp_socket *socket = connect_to_rank(rig, 0);
    for (uint64_t before = UINT64_MAX; tally_of(socket)->sent != before; wait_for_seconds(rig, 0.01)) {
        before = tally_of(socket)->sent;
        while (try_send(rig, socket, SIZE) == DP_IO_DONE)
            CHECK(tally_of(socket)->sent * SIZE < (uint64_t)count);
    }
    fence(rig);
    for (uint64_t i = tally_of(socket)->sent; i > 0; i--)
        send_frame(rig, socket, SIZE);
    printf("frames %ld\n", (long)tally_of(socket)->sent);
    socket->ops->close(socket);
    fence_polling(rig);
}

/* The sender is gone before the receiver first polls: its frames come, then one error. */
static void closed_early(struct rig *rig, long count)
{
    if (is_first(rig)) {
        fence(rig);
        await(rig, &rig->errors, 1);
        CHECK(rig->frames == count);
        CHECK(try_send(rig, rig->latest, 8) == DP_IO_BROKEN);
        wait_for_seconds(rig, 0.005);
        CHECK(rig->errors == 1);
    } else {
        struct dp_socket *unused = connect_to_rank(rig, 0), *socket = connect_to_rank(rig, 0);
        unused->ops->close(unused);
        for (long i = 0; i < count; i++)
            send_frame(rig, socket, 100);
        socket->ops->close(socket);
        fence(rig);
    }
    fence(rig);
}

/* The sender fills the socket and closes it. The receiver writes to it before it reads any more. */
static void closed_under_fire(struct rig *rig, long size)
{
    if (is_first(rig)) {
        await(rig, &rig->frames, 1);
        fence(rig);
        fence(rig);
        try_send(rig, rig->latest, 8);
        await(rig, &rig->errors, 1);
        printf("frames %ld\n", rig->frames);
    } else {
        struct dp_socket *socket = connect_to_rank(rig, 0);
        send_frame(rig, socket, 8);
        fence(rig);
        long sent = 1;
        while (try_send(rig, socket, (size_t)size) == DP_IO_DONE)
            sent++;
        socket->ops->close(socket);
        printf("frames %ld\n", sent);
        fence(rig);
    }
}

/* The receiver closes each socket in its first frame's handler, and the sender in the error's. */
static void closed_by_handlers(struct rig *rig, long count)
{
    rig->closes_on_frame = rig->closes_on_error = true;
    for (long i = 0; !is_first(rig) && i < count; i++) {
        struct dp_socket *socket = connect_to_rank(rig, 0);
        for (int frame = 0; frame < 3; frame++)
            CHECK(try_send(rig, socket, 100) == DP_IO_DONE);
    }
    fence(rig);
    await(rig, is_first(rig) ? &rig->frames : &rig->errors, count);
    fence_polling(rig);
    CHECK(rig->frames + rig->errors == count);
}

/* A sender that waits for room hears that the port it sends to has closed. */
static void port_closed(struct rig *rig, long count)
{
    (void)count;
    if (is_first(rig)) {
        await(rig, &rig->frames, 1);
        rig->self->realm->sleep(rig->self, 0.005);
        dp_port_close(rig->port);
        rig->port = NULL;
    } else {
        struct dp_socket *socket = connect_to_rank(rig, 0);
        while (send_or_break(rig, socket, largest_on(socket)) == DP_IO_DONE)
            if (!dp_network_poll(rig->self))
                rig->self->realm->idle(rig->self);
        await(rig, &rig->errors, 1);
    }
    fence(rig);
}

/* The sender exits and closes nothing. */
static void peer_exits(struct rig *rig, long count)
{
    if (is_first(rig)) {
        await(rig, &rig->frames, count);
        send_frame(rig, rig->latest, 8);
        await(rig, &rig->errors, 1);
        CHECK(rig->frames == count && try_send(rig, rig->latest, 8) == DP_IO_BROKEN);
    } else {
        struct dp_socket *socket = connect_to_rank(rig, 0);
        for (long i = 0; i < count; i++)
            send_frame(rig, socket, 100);
        await(rig, &rig->frames, 1);
        printf("passed\n");
        exit(0);
    }
}

/* A wait with nothing to wait for ends at its deadline, and is counted. */
static void deadline(struct rig *rig, long count)
{
    (void)count;
    const double waited = rig->self->counters->waited, start = rig->self->realm->now(rig->self);
    wait_for_seconds(rig, 0.05);
    const double counted = rig->self->counters->waited - waited;
    CHECK(counted > 0 && counted <= rig->self->realm->now(rig->self) - start + 1e-4);
}

int main(int argc, char **argv)
{
    static const struct rig_case cases[] = {
        {"ports", ports},
        {"replies", replies},
        {"own_port", own_port},
        {"sizes", sizes},
        {"both_ways", both_ways},
        {"in_place", in_place},
        {"all_pairs", all_pairs},
        {"quiet_sockets", quiet_sockets},
        {"flood", flood},
        {"closed_early", closed_early},
        {"closed_under_fire", closed_under_fire},
        {"closed_by_handlers", closed_by_handlers},
        {"port_closed", port_closed},
        {"peer_exits", peer_exits},
        {"deadline", deadline},
    };
    return rig_main(argc, argv, cases, DP_COUNT_OF(cases));
}
