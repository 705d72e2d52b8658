/* How a live rank waits: it spins briefly, then sleeps on the descriptors that its transports watch. */
#pragma once

#include "realm/realm.h"

/* Embedded in whatever owns the descriptor. */
struct dp_watcher {
    /* Runs inside any wait, so it only takes note or reads ahead: frames are handed up in a poll. */
    void (*on_ready)(struct dp_watcher *watcher, uint32_t epoll_events);
};

struct dp_waiting {
    int epoll;
    double spin_started, last_reading;
};

bool dp_waiting_open(struct dp_waiting *waiting, struct dp_error *error);

/* Starts to watch `descriptor`, or changes the events. Level-triggered unless they include EPOLLET. */
void dp_rl_watch(struct dp_process *self, int descriptor, uint32_t epoll_events, struct dp_watcher *watcher);
void dp_rl_unwatch(struct dp_process *self, int descriptor);

/* Runs the watchers that are ready now, without blocking. */
void dp_rl_dispatch(struct dp_process *self);

/* The members of dp_realm with the same names. */
bool dp_rl_spin(struct dp_process *self, unsigned attempt);
void dp_rl_wait(struct dp_process *self, double deadline);
void dp_rl_idle(struct dp_process *self);
