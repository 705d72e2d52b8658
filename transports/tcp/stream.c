#include "transports/tcp/stream.h"

#include "transports/acceptor.h"
#include "transports/tcp/framing.h"
#include "transports/transport.h"

#include <errno.h>
#include <limits.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>

enum {
    READ_AHEAD = 16 * 1024,    /* for as long as the next frame's size is unknown */
    MOST_UNSENT = 1024 * 1024, /* in the kernel */
};

static void set_option(const struct dp_tcp_stream *stream, int option, int value)
{
    setsockopt(stream->connection, IPPROTO_TCP, option, &value, sizeof value);
}

static size_t length_of(const struct dp_tcp_buffer *buffer)
{
    return buffer->end - buffer->start;
}

/* Makes room for `length` bytes from the buffer's start. */
static void reserve(struct dp_heap *heap, struct dp_tcp_buffer *buffer, size_t length)
{
    if (buffer->start > 0) {
        memmove(buffer->bytes, buffer->bytes + buffer->start, length_of(buffer));
        buffer->end -= buffer->start;
        buffer->start = 0;
    }
    if (buffer->capacity < length) {
        buffer->bytes = dp_resize(heap, buffer->bytes, length);
        buffer->capacity = length;
    }
}

void dp_tcp_stream_open(struct dp_tcp_stream *stream, struct dp_heap *heap, int connection)
{
    *stream = (struct dp_tcp_stream){.heap = heap, .connection = connection};
    reserve(heap, &stream->input, READ_AHEAD);
    set_option(stream, TCP_NODELAY, 1);
    set_option(stream, TCP_NOTSENT_LOWAT, MOST_UNSENT);

    /* Loopback has no congestion, and the default algorithm may pace what is sent. */
    static const char plainest[] = "reno";
    setsockopt(connection, IPPROTO_TCP, TCP_CONGESTION, plainest, sizeof plainest - 1);
}

bool dp_tcp_stream_wind_down(struct dp_tcp_stream *stream)
{
    set_option(stream, TCP_NOTSENT_LOWAT, INT_MAX); /* so that the kernel takes the last of the output */
    const bool is_flushed = dp_tcp_stream_flush(stream);
    char untouched[1 << 14]; /* MSG_TRUNC copies nothing, but Valgrind wants a real buffer */
    ssize_t dropped;
    while ((dropped = recv(stream->connection, untouched, sizeof untouched, MSG_DONTWAIT | MSG_TRUNC)) > 0)
        continue;
    if (stream->cannot_send || dropped == 0 || errno != EAGAIN)
        return true;
    if (!is_flushed)
        return false;
    shutdown(stream->connection, SHUT_WR);
    struct tcp_info info = {0};
    getsockopt(stream->connection, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    return info.tcpi_notsent_bytes == 0;
}

void dp_tcp_stream_close(struct dp_tcp_stream *stream, struct dp_process *self)
{
    dp_hang_up(self, stream->connection);
    dp_free(stream->input.bytes);
    dp_free(stream->output.bytes);
}

/* Returns how many bytes the kernel took. */
static size_t write_parts(struct dp_tcp_stream *stream, struct iovec *parts, size_t count)
{
    const struct msghdr message = {.msg_iov = parts, .msg_iovlen = count};
    const ssize_t sent = sendmsg(stream->connection, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN)
        stream->cannot_send = true;
    return sent < 0 ? 0 : (size_t)sent;
}

bool dp_tcp_stream_flush(struct dp_tcp_stream *stream)
{
    struct dp_tcp_buffer *output = &stream->output;
    if (length_of(output) > 0 && !stream->cannot_send)
        output->start +=
            write_parts(stream, &(struct iovec){output->bytes + output->start, length_of(output)}, 1);
    return length_of(output) == 0;
}

static void keep_rest(struct dp_tcp_stream *stream, const struct iovec *parts, size_t count, size_t sent)
{
    struct dp_tcp_buffer *output = &stream->output;
    for (const struct iovec *part = parts; part < parts + count; part++) {
        if (sent >= part->iov_len) {
            sent -= part->iov_len;
            continue;
        }
        const size_t rest = part->iov_len - sent;
        reserve(stream->heap, output, length_of(output) + rest);
        memcpy(output->bytes + output->end, (const char *)part->iov_base + sent, rest);
        output->end += rest;
        sent = 0;
    }
}

static struct iovec part_of(const void *bytes, size_t length)
{
    return (struct iovec){.iov_base = (void *)(uintptr_t)bytes, .iov_len = length};
}

enum dp_io dp_tcp_stream_send(struct dp_tcp_stream *stream, const struct dp_frame *frame)
{
    static const unsigned char padding[DP_TCP_ALIGNMENT];
    const size_t size = frame->head_size + frame->body_size;
    DP_ASSERT(size <= DP_TCP_MAX_FRAME);
    const struct dp_tcp_header header = dp_tcp_header_for(size);
    struct iovec parts[] = {part_of(&header, sizeof header), part_of(frame->head, frame->head_size),
                            part_of(frame->body, frame->body_size), part_of(padding, dp_tcp_padding(size))};

    const bool may_write = !stream->cannot_send && dp_tcp_stream_flush(stream);
    const size_t sent = may_write ? write_parts(stream, parts, DP_COUNT_OF(parts)) : 0;
    if (sent == 0)
        return stream->cannot_send ? DP_IO_BROKEN : DP_IO_BUSY;
    keep_rest(stream, parts, DP_COUNT_OF(parts), sent);
    return DP_IO_DONE;
}

static void fail(struct dp_tcp_stream *stream, const char *failure)
{
    stream->failure = failure;
    stream->cannot_send = true;
}

static struct dp_tcp_record next_record(const struct dp_tcp_stream *stream)
{
    return dp_tcp_decode(stream->input.bytes + stream->input.start, length_of(&stream->input));
}

enum dp_tcp_intake dp_tcp_stream_read(struct dp_tcp_stream *stream)
{
    /* A read stops at the header after a large frame, so that little is left to move afterwards. */
    struct dp_tcp_buffer *input = &stream->input;
    const size_t through_next_header = next_record(stream).span + sizeof(struct dp_tcp_header);
    const size_t limit = through_next_header > READ_AHEAD ? through_next_header : READ_AHEAD;
    reserve(stream->heap, input, limit);

    const size_t wanted = limit - input->end;
    const ssize_t received = recv(stream->connection, input->bytes + input->end, wanted, MSG_DONTWAIT);
    if (received > 0) {
        input->end += (size_t)received;
        return (size_t)received < wanted ? DP_TCP_ALL : DP_TCP_SOME;
    }
    if (received == 0 || errno == ECONNRESET || errno == EPIPE)
        fail(stream, DP_PEER_LEFT);
    else if (errno != EAGAIN)
        fail(stream, strerror(errno));
    return DP_TCP_NOTHING;
}

const void *dp_tcp_stream_take(struct dp_tcp_stream *stream, size_t *size)
{
    const struct dp_tcp_record record = next_record(stream);
    if (record.state == DP_TCP_GARBAGE)
        fail(stream, "the peer sent something that is not a frame");
    if (record.state != DP_TCP_WHOLE)
        return NULL;
    const unsigned char *frame = stream->input.bytes + stream->input.start + sizeof(struct dp_tcp_header);
    stream->input.start += record.span;
    *size = record.size;
    return frame;
}
