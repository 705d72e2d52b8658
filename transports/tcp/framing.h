/* Frames in a stream of bytes. Each is a header, the frame, and padding to a multiple of 8 bytes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { DP_TCP_MAX_FRAME = 256 * 1024 + 64, DP_TCP_ALIGNMENT = 8 };

/* In the machine's byte order, since a connection never leaves it. */
struct dp_tcp_header {
    uint32_t size;
    uint32_t check; /* the size with every bit flipped */
};

static inline struct dp_tcp_header dp_tcp_header_for(size_t size)
{
    return (struct dp_tcp_header){.size = (uint32_t)size, .check = ~(uint32_t)size};
}

static inline size_t dp_tcp_padding(size_t size)
{
    return -size % DP_TCP_ALIGNMENT;
}

/* What the start of a stream holds. */
struct dp_tcp_record {
    enum { DP_TCP_PARTIAL, DP_TCP_WHOLE, DP_TCP_GARBAGE } state;
    size_t size; /* of the frame, which follows the header; 0 until the header is there */
    size_t span; /* of all three parts; 0 until the header is there */
};

/* Safe on any bytes. */
struct dp_tcp_record dp_tcp_decode(const unsigned char *bytes, size_t length);
