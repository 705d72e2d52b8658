/* Tagged messages between the ranks of a job: matching with wildcards, in each sender's order, eager or by
 * rendezvous, within the receiver's credit. Nothing moves except inside these calls. */
#pragma once

#include "message/datatype.h"
#include "message/team.h"

enum { DP_ANY_SOURCE = -1, DP_ANY_TAG = -2 };

/* Collective over the job. They nest: the first join opens the rank's port, and the last leave closes it once
 * every rank has left. A failure ends the job. */
void dp_endpoint_join(struct dp_process *self);
void dp_endpoint_leave(struct dp_process *self);

/* Whom a message goes to, or which messages a receive takes. The team outlives the request. */
struct dp_envelope {
    struct dp_team *team;
    enum dp_lane lane;
    int peer; /* in the team */
    int tag;  /* 0 to INT_MAX; negative tags below DP_ANY_TAG are the library's own */
};

/* What a receive or a probe found. */
struct dp_receipt {
    int source, tag;
    size_t size;       /* bytes stored; for a probe, bytes sent */
    bool is_truncated; /* the message was longer than the buffer */
    bool is_cancelled;
};

/* An operation under way. The caller owns its memory and keeps it, the buffer and the buffer's type in place
 * until it is done. */
struct dp_request {
    /* Set by the caller before the start, or null. Runs once, when the request is done, possibly inside the
     * start. It may start requests and free this one, but not wait. */
    void (*on_done)(struct dp_request *request);

    bool is_done;
    struct dp_receipt receipt;
};

enum dp_send_mode {
    DP_SEND_STANDARD,   /* done once the buffer may be used again */
    DP_SEND_SYNCHRONOUS /* and a receive has matched it */
};

void dp_send_start(struct dp_request *request, struct dp_envelope to, struct dp_buffer buffer,
                   enum dp_send_mode mode);
void dp_receive_start(struct dp_request *request, struct dp_envelope from, struct dp_buffer buffer);

/* Moves messages on until the request is done. */
void dp_wait(struct dp_process *self, struct dp_request *request);

/* Moves messages on without blocking. True if anything happened. */
bool dp_progress(struct dp_process *self);

/* Moves messages on, blocking until something may have happened. Callers look again. */
void dp_progress_wait(struct dp_process *self, double deadline);

/* Start and wait, in one call. */
void dp_send(struct dp_envelope to, struct dp_buffer buffer);
struct dp_receipt dp_receive(struct dp_envelope from, struct dp_buffer buffer);
