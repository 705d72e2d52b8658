/* Timers and threads in simulated time. Timers that are due together fire in the order in which they were
 * set.
 *
 * Whatever will surely lead to something holds the scheduler: a thread that is not blocked, a timer, a flow.
 * When the last hold goes, the simulation has stalled. */
#pragma once

#include "realm/sg/bridge/bridge.h"

#include <stdint.h>

/* Zeroed, it is not set. */
struct dp_timer {
    void (*fire)(struct dp_timer *timer); /* in the engine */
    bool is_background;                   /* it does not hold the scheduler */
    double time;
    uint64_t order;
    size_t position; /* in the queue, from 1 */
};

struct dp_scheduler {
    struct dp_bridge *bridge;
    struct dp_timer **queue; /* a binary heap */
    size_t count, capacity;
    uint64_t next_order;
    double wake_time; /* of the bridge's timer */
    size_t holds;
    struct dp_timer stall;     /* set when the last hold goes; the owner gives its `fire` */
    struct dp_thread *current; /* null in the engine */
};

/* A line of execution on a host, with a stack of its own. */
struct dp_thread {
    /* Set by the owner. `on_end` comes last, even if `body` never ran, and must not free the thread. */
    void (*body)(struct dp_thread *thread);
    void (*on_end)(struct dp_thread *thread);

    struct dp_scheduler *scheduler;
    int host;
    struct dp_actor *actor;
    struct dp_timer timer;
    enum { DP_THREAD_NEW, DP_THREAD_READY, DP_THREAD_BLOCKED, DP_THREAD_WORKING, DP_THREAD_ENDED } state;
    bool is_killed;
};

void dp_scheduler_init(struct dp_scheduler *scheduler, void (*on_stall)(struct dp_timer *timer));

/* The bridge's timer has rung. */
void dp_scheduler_fire_timers(struct dp_scheduler *scheduler);

/* Forgets every timer. */
void dp_scheduler_clear(struct dp_scheduler *scheduler);

void dp_scheduler_hold(struct dp_scheduler *scheduler);
void dp_scheduler_release(struct dp_scheduler *scheduler);

/* Sets or moves it. A time that is past means now, and an infinite one never. */
void dp_timer_set(struct dp_scheduler *scheduler, struct dp_timer *timer, double time);
void dp_timer_cancel(struct dp_scheduler *scheduler, struct dp_timer *timer);

/* None of these three switches to the thread: it runs later, at the same simulated time. */
void dp_thread_start(struct dp_scheduler *scheduler, struct dp_thread *thread, int host);
void dp_thread_wake(struct dp_thread *thread);
void dp_thread_kill(struct dp_thread *thread);

/* In the thread itself. After any of these, a body that finds `is_killed` must return. */

/* Until it is woken, or `deadline`. */
void dp_thread_block(struct dp_thread *thread, double deadline);
void dp_thread_execute(struct dp_thread *thread, double flops);

/* False if the disk is out of reach. */
bool dp_thread_use_disk(struct dp_thread *thread, struct dp_disk *disk, double bytes, bool writes);
