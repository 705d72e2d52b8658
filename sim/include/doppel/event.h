/* Handlers for messages, timers and events. They run one at a time, from doppel_handle, and may make any
 * call. */
#pragma once

#include <doppel/message.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Runs one timer that is due, or else handles the oldest message or event that has a handler. If one is
 * waiting, it gets a turn between two beats of the same timer. */
int doppel_handle(double timeout);

/* True if it has dealt with the message, which is then released. */
typedef bool doppel_handler(struct doppel_message *message, void *context);

/* The newest handler of a type is tried first. A message that all pass on stays queued for doppel_receive. */
int doppel_add_handler(doppel_type *type, doppel_handler *handler, void *context);
int doppel_remove_handler(doppel_type *type, doppel_handler *handler, void *context);

/* Gives the id of a timer that is due after `delay`, and then every `period` unless that is 0. Timers that
 * are due together run in the order in which they were set. Beats that were missed are skipped. */
int doppel_add_timer(double delay, double period, void (*handler)(void *context), void *context);
int doppel_remove_timer(int timer);

enum doppel_event_kind {
    DOPPEL_PEER_JOINED = 1, /* another task takes messages */
    DOPPEL_PEER_LEFT = 2,   /* it has ended */
    DOPPEL_PEER_LOST = 4,   /* it has died under --on-failure continue, or cannot be reached any more */

    /* These are told from within the checkpoint call itself. */
    DOPPEL_CHECKPOINTING = 8, /* protected memory is about to be saved */
    DOPPEL_CHECKPOINTED = 16,
    DOPPEL_RESTORED = 32,

    /* These are told from when the handler is set. */
    DOPPEL_HOST_ADDED = 64,
    DOPPEL_HOST_LEFT = 128 /* it has crashed, or was deleted */
};

struct doppel_event {
    enum doppel_event_kind kind;
    int task;    /* the peer, or this task */
    int status;  /* of a peer that has left: its exit status, or 128 + a signal */
    int version; /* of a checkpoint */
    int host;    /* that was added or has left */
};

/* Sets the one handler of events, for the `kinds` that are joined with |. It hears of peers that came and
 * went before, too. A peer's going comes after all its messages. */
int doppel_on_event(unsigned kinds, void (*handler)(const struct doppel_event *event, void *context),
                    void *context);

#ifdef __cplusplus
}
#endif
