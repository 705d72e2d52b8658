/* Two threads stand for two processes on one ring. ThreadSanitizer judges them by C's memory model, and so
 * finds a missing acquire or release that x86 would hide. */
#include <stdatomic.h>

#ifdef RING_WITHOUT_ACQUIRE
#define memory_order_acquire memory_order_relaxed
#endif
#ifdef RING_WITHOUT_RELEASE
#define memory_order_release memory_order_relaxed
#endif

#include "transports/shm/ring.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>

enum { CAPACITY = 16 * 1024, FRAMES = 3000 };

static alignas(DP_CACHE_LINE) unsigned char bytes[CAPACITY];
static _Atomic uint64_t released;

static struct dp_ring open_end(void)
{
    return (struct dp_ring){.bytes = bytes, .capacity = CAPACITY, .released = &released};
}

/* Returns its size. Most are small, and some as large as can be. */
static size_t make_frame(size_t number, unsigned char *frame)
{
    const size_t size = 1 + number * 7919 % (number % 8 ? 200 : dp_ring_max_frame(CAPACITY));
    memset(frame, (int)(number % 256), size);
    return size;
}

static void *write_frames(void *unused)
{
    struct dp_ring ring = open_end();
    unsigned char frame[CAPACITY];
    for (size_t number = 0; number < FRAMES; number++) {
        const size_t size = make_frame(number, frame);
        while (!dp_ring_has_room(&ring, size))
            sched_yield();
        dp_frame_copy(dp_ring_claim(&ring, size), &(struct dp_frame){frame, 1, frame + 1, size - 1});
        dp_ring_commit(&ring, size);
    }
    return unused;
}

int main(void)
{
    pthread_t writer;
    if (pthread_create(&writer, NULL, write_frames, NULL) != 0)
        return 1;
    struct dp_ring ring = open_end();
    unsigned char expected[CAPACITY];
    for (size_t number = 0; number < FRAMES; number++) {
        size_t size;
        const void *frame;
        while (!(frame = dp_ring_peek(&ring, &size)))
            sched_yield();
        if (size != make_frame(number, expected) || memcmp(frame, expected, size) != 0) {
            fprintf(stderr, "frame %zu is damaged\n", number);
            return 1;
        }
        dp_ring_release(&ring, size);
    }
    return pthread_join(writer, NULL);
}
