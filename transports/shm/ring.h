/* A queue of frames in shared memory, with one writer and one reader. Neither ever waits for the other inside
 * an operation, so either may die at any instruction.
 *
 * Positions count bytes from the first ever written. A record starts on a cache line with one word, its size
 * and a stamp of its position, and the frame follows: a small frame and the news of it travel in one line.
 * The reader writes to no record. It only says, now and then, how far it has read. */
#pragma once

#include "base/arch/arch.h"
#include "transports/socket.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>

enum {
    DP_CACHE_PAIR = 128, /* processors fetch lines in pairs, so writers keep this far apart */
    DP_FETCH_AHEAD = 8,  /* lines, or each frame of a stream would wait for its own */
    DP_RECORD_HEADER = sizeof(uint64_t),
    DP_RECORD_SKIP = INT32_MAX, /* in place of a size: the next record is at the ring's start */
};

/* One end's own view of a ring. The memory starts out zeroed. */
struct dp_ring {
    unsigned char *bytes;
    size_t capacity; /* a power of two */
    _Atomic uint64_t *released;
    uint64_t position;      /* of this end's next record */
    uint64_t last_released; /* as this end last read or wrote it */
};

/* The reader holds back less than a quarter, so such a frame always fits once it has caught up. */
static inline size_t dp_ring_max_frame(size_t capacity)
{
    return capacity / 4 + DP_CACHE_LINE - DP_RECORD_HEADER;
}

static inline size_t dp_record_span(size_t frame_size)
{
    return (DP_RECORD_HEADER + frame_size + DP_CACHE_LINE - 1) & ~(size_t)(DP_CACHE_LINE - 1);
}

/* Never zero, and not that of the same place a lap earlier. */
static inline uint32_t dp_record_stamp(uint64_t position)
{
    return (uint32_t)position | 1;
}

static inline size_t dp_ring_offset(const struct dp_ring *ring, uint64_t position)
{
    return position & (ring->capacity - 1);
}

static inline _Atomic uint64_t *dp_ring_header(const struct dp_ring *ring, uint64_t position)
{
    return (_Atomic uint64_t *)(void *)(ring->bytes + dp_ring_offset(ring, position));
}

static inline unsigned char *dp_ring_frame(const struct dp_ring *ring)
{
    return ring->bytes + dp_ring_offset(ring, ring->position) + DP_RECORD_HEADER;
}

static inline size_t dp_ring_until_end(const struct dp_ring *ring)
{
    return ring->capacity - dp_ring_offset(ring, ring->position);
}

/* The writer's calls. */

static inline bool dp_ring_has_room(struct dp_ring *ring, size_t frame_size)
{
    const size_t span = dp_record_span(frame_size), until_end = dp_ring_until_end(ring);
    const uint64_t end = ring->position + span + (span > until_end ? until_end : 0);
    if (end - ring->last_released > ring->capacity)
        ring->last_released = atomic_load_explicit(ring->released, memory_order_acquire);
    return end - ring->last_released <= ring->capacity;
}

static inline void dp_ring_publish(struct dp_ring *ring, size_t size, size_t span)
{
    /* The reader looks next where an old frame's bytes may happen to spell the right stamp. */
    const uint64_t next = ring->position + span;
    _Atomic uint64_t *stale = dp_ring_header(ring, next);
    if ((uint32_t)atomic_load_explicit(stale, memory_order_relaxed) == dp_record_stamp(next))
        atomic_store_explicit(stale, 0, memory_order_relaxed);

    const uint64_t header = (uint64_t)size << 32 | dp_record_stamp(ring->position);
    atomic_store_explicit(dp_ring_header(ring, ring->position), header, memory_order_release);
    ring->position = next;
}

/* Starts to take a line from the reader's cache, ahead of writing it. */
static inline void dp_ring_fetch(const struct dp_ring *ring, uint64_t lines_ahead)
{
    dp_prefetch_for_write(ring->bytes + dp_ring_offset(ring, ring->position + lines_ahead * DP_CACHE_LINE));
}

/* Where the next frame goes. There must be room. */
static inline void *dp_ring_claim(struct dp_ring *ring, size_t size)
{
    if (dp_record_span(size) > dp_ring_until_end(ring))
        dp_ring_publish(ring, DP_RECORD_SKIP, dp_ring_until_end(ring));
    return dp_ring_frame(ring);
}

static inline void dp_ring_commit(struct dp_ring *ring, size_t size)
{
    dp_ring_publish(ring, size, dp_record_span(size));
    dp_ring_fetch(ring, DP_FETCH_AHEAD);
}

/* The reader's calls. */

/* The next frame, which stays in place until it is released; null if there is none. */
static inline const void *dp_ring_peek(struct dp_ring *ring, size_t *size)
{
    for (;;) {
        const uint64_t header =
            atomic_load_explicit(dp_ring_header(ring, ring->position), memory_order_acquire);
        if ((uint32_t)header != dp_record_stamp(ring->position))
            return NULL;
        if (header >> 32 != DP_RECORD_SKIP) {
            *size = header >> 32;
            return dp_ring_frame(ring);
        }
        ring->position += dp_ring_until_end(ring);
    }
}

/* Moves past the frame that was peeked at. True if the writer has been given room. */
static inline bool dp_ring_release(struct dp_ring *ring, size_t size)
{
    ring->position += dp_record_span(size);
    if (ring->position - ring->last_released < ring->capacity / 8)
        return false;
    ring->last_released = ring->position;
    atomic_store_explicit(ring->released, ring->position, memory_order_release);
    return true;
}
