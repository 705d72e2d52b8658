/* How one process gets another's attention through shared memory, at no cost while it has it already.
 *
 * A process that stops looking at a socket first says what it wants to hear of, and then looks once more. Its
 * peer first does the thing, and then looks at what is wanted. A full fence stands between the two steps on
 * both sides, so at least one sees the other. Going to sleep works the same way, one level up.
 *
 * A fence after each frame would hold a stream until that frame's line had changed hands. So where the kernel
 * allows, the side that stops looking, which is rare, has it fence both (membarrier). */
#pragma once

#include "transports/shm/ring.h"

enum dp_want { DP_WANT_FRAME = 1, DP_WANT_ROOM = 2 };

enum { DP_DOORBELL_GROUPS = 64 };

/* One for each port, which all its peers map. */
struct dp_doorbell {
    _Atomic uint64_t calls; /* a bit for each group of sockets in which one wants attention */
    _Atomic bool is_asleep; /* a caller must also write to the port's eventfd */
};

/* Afterwards, fence, and look once more for what is wanted. */
static inline void dp_want(_Atomic unsigned *wanted, unsigned wants)
{
    atomic_store_explicit(wanted, wants, memory_order_release);
}

/* For after `want` was met. True, once for each dp_want, if the peer must be called. */
static inline bool dp_take_want(_Atomic unsigned *wanted, enum dp_want want, bool peer_fences_us)
{
    if (peer_fences_us)
        atomic_signal_fence(memory_order_seq_cst);
    else
        atomic_thread_fence(memory_order_seq_cst);
    return (atomic_load_explicit(wanted, memory_order_relaxed) & want) && atomic_exchange(wanted, 0);
}

/* True if the port's owner must be woken. */
static inline bool dp_doorbell_call(struct dp_doorbell *bell, unsigned group)
{
    atomic_fetch_or(&bell->calls, UINT64_C(1) << group);
    return atomic_load(&bell->is_asleep);
}

static inline uint64_t dp_doorbell_take_calls(struct dp_doorbell *bell)
{
    return atomic_load_explicit(&bell->calls, memory_order_relaxed) ? atomic_exchange(&bell->calls, 0) : 0;
}

/* False if a call has come, so that the owner must not sleep. dp_doorbell_rise follows either way. */
static inline bool dp_doorbell_retire(struct dp_doorbell *bell)
{
    atomic_store(&bell->is_asleep, true);
    return atomic_load(&bell->calls) == 0;
}

static inline void dp_doorbell_rise(struct dp_doorbell *bell)
{
    atomic_store_explicit(&bell->is_asleep, false, memory_order_relaxed);
}
