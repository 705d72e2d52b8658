/* Plays the peer of an endpoint that has sends and receives under way. The input is a series of steps: a byte
 * of flags, a byte of length, and a frame of that length. */
#include "message/endpoint/protocol.h"
#include "transports/transport.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

enum { MAX_FRAME = 256, BUFFER_SIZE = 600, REQUESTS = 4 };
enum flag { STAMPS = 1, ACKNOWLEDGES = 2, FAILS = 4, IS_BUSY = 8 };

struct wire {
    struct dp_listener listener;
    struct dp_socket socket;
    bool is_busy;
};

static struct wire wire;

static enum dp_io wire_send(struct dp_socket *socket, const struct dp_frame *frame)
{
    DP_ASSERT(frame->head_size + frame->body_size <= socket->max_frame);
    return wire.is_busy ? DP_IO_BUSY : DP_IO_DONE;
}

static void wire_close(struct dp_socket *socket)
{
    (void)socket;
}

static struct dp_listener *wire_listen(struct dp_port *port, struct dp_error *error)
{
    static const struct dp_socket_ops ops = {.send = wire_send, .close = wire_close};
    (void)error;
    wire = (struct wire){.listener = {port->process->transports[0], port},
                         .socket = {.ops = &ops,
                                    .port = port,
                                    .peer.port = DP_RANK_PORTS + 1,
                                    .path = DP_PATH_TCP,
                                    .max_frame = MAX_FRAME}};
    return &wire.listener;
}

static struct dp_socket *wire_connect(struct dp_listener *listener, struct dp_address peer,
                                      struct dp_error *error)
{
    (void)listener, (void)peer, (void)error;
    return &wire.socket;
}

static bool wire_poll(struct dp_listener *listener, bool is_spinning)
{
    (void)is_spinning;
    (void)listener;
    return false;
}

/* Few mutations would get past the channel's counts without help. */
static void stamp(struct dp_frame_header *header, unsigned flags)
{
    const struct dp_channel *channel = wire.socket.owner;
    const struct dp_tally seen = flags & ACKNOWLEDGES ? channel->sent : channel->confirmed;
    *header = (struct dp_frame_header){.kind = header->kind % DP_FRAME_KIND_COUNT,
                                       .sequence = channel->taken.frames,
                                       .acknowledged = seen.frames,
                                       .credit = seen.credit};
}

static void take_step(struct dp_process *self, unsigned flags, const uint8_t *bytes, size_t size)
{
    const struct dp_port *port = wire.listener.port;
    void *frame = memcpy(malloc(size ? size : 1), bytes, size); /* of its exact size, for the sanitizer */
    if ((flags & STAMPS) && size >= sizeof(struct dp_frame_header))
        stamp(frame, flags);
    wire.is_busy = flags & IS_BUSY;
    port->handlers->on_frame(port->user, &wire.socket, frame, size);
    if (flags & FAILS)
        port->handlers->on_error(port->user, &wire.socket, &(struct dp_error){.text = "reset"});
    dp_progress(self);
    free(frame);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const struct dp_transport transport = {
        .name = "wire", .listen = wire_listen, .connect = wire_connect, .poll = wire_poll};
    static const struct dp_transport *const transports[] = {&transport, NULL};
    const struct dp_job job = {.facts = {.rank_count = 2, .node_count = 1, .params = dp_params_default()},
                               .node_of_rank = (const int[]){0, 0},
                               .node_names = (const char *const[]){"here"}};
    struct dp_counters counters = {0};
    struct dp_process self = {.job = &job, .counters = &counters, .transports = transports};
    dp_heap_init(&self.heap);
    dp_endpoint_keep_open(&self);

    const struct dp_envelope peer = {dp_comm_world(&self), DP_LANE_DIRECT, 1, 0};
    const struct dp_envelope anyone = {peer.communicator, DP_LANE_DIRECT, DP_ANY_SOURCE, DP_ANY_TAG};
    for (int i = 0; i < REQUESTS; i++) {
        const struct dp_buffer buffer = dp_bytes(dp_alloc(&self.heap, BUFFER_SIZE), BUFFER_SIZE);
        struct dp_request *request = DP_NEW(&self.heap, struct dp_request);
        if (i % 2)
            dp_receive_start(request, anyone, buffer);
        else
            dp_send_start(request, peer, buffer, DP_SEND_SYNCHRONOUS);
    }
    while (size >= 2 && size - 2 >= bytes[1]) {
        const size_t span = 2 + (size_t)bytes[1];
        take_step(&self, bytes[0], bytes + 2, bytes[1]);
        bytes += span;
        size -= span;
    }
    dp_heap_release(&self.heap);
    return 0;
}
