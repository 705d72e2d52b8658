/* One TCP connection's bytes, turned into frames and back. It buffers at most one frame each way, and no call
 * blocks. */
#pragma once

#include "transports/socket.h"

struct dp_tcp_buffer {
    unsigned char *bytes;
    size_t start, end, capacity;
};

struct dp_tcp_stream {
    struct dp_heap *heap;
    int connection;
    struct dp_tcp_buffer input;
    struct dp_tcp_buffer output; /* the rest of a frame that the kernel took only part of */
    const char *failure;         /* why no more frames will come, or null */
    bool cannot_send;            /* frames that the peer sent before may still come */
};

/* Takes over a connected socket. */
void dp_tcp_stream_open(struct dp_tcp_stream *stream, struct dp_heap *heap, int connection);

/* For a stream that the user is done with: sends on the last output, and drops input. True once closing it
 * would lose nothing. Input that meets a closed socket resets the connection, with all that is unsent. */
bool dp_tcp_stream_wind_down(struct dp_tcp_stream *stream);

void dp_tcp_stream_close(struct dp_tcp_stream *stream, struct dp_process *self);

enum dp_io dp_tcp_stream_send(struct dp_tcp_stream *stream, const struct dp_frame *frame);

/* True if no output is left. */
bool dp_tcp_stream_flush(struct dp_tcp_stream *stream);

enum dp_tcp_intake { DP_TCP_NOTHING, DP_TCP_ALL, DP_TCP_SOME };

/* Reads once, and says how much that was of what the kernel had. Take every frame before the next read. */
enum dp_tcp_intake dp_tcp_stream_read(struct dp_tcp_stream *stream);

/* The next whole frame, which lasts until the next read; null if there is none. */
const void *dp_tcp_stream_take(struct dp_tcp_stream *stream, size_t *size);
