/* A collective is a plan: this rank's steps, written down in order and then run as messages come and go. So
 * an algorithm reads like blocking code, and serves the nonblocking form too.
 *
 * Sends and receives overlap until a wait. A local step waits for all that came before it. Two members must
 * plan the messages between them in the same order, and choose algorithms only from what all members know. */
#pragma once

#include "message/collective.h"

struct dp_collective *dp_plan_new(struct dp_comm *communicator, enum dp_collective_kind kind);

/* Starts running the steps, and returns the plan. */
struct dp_collective *dp_plan_start(struct dp_collective *plan);

const struct dp_comm *dp_plan_comm(const struct dp_collective *plan);
const struct dp_params *dp_plan_params(const struct dp_collective *plan);

/* Members that relay data need it whole, so a message of the wrong size spoils a plan, and every plan that it
 * then sends to. This declares that nothing is relayed: a message may then be shorter than its buffer. */
void dp_plan_relays_nothing(struct dp_collective *plan);

void dp_plan_send(struct dp_collective *plan, int to, struct dp_buffer buffer);
void dp_plan_receive(struct dp_collective *plan, int from, struct dp_buffer buffer);
void dp_plan_wait(struct dp_collective *plan);

/* A send, a receive and a wait. */
void dp_plan_exchange(struct dp_collective *plan, int to, struct dp_buffer outgoing, int from,
                      struct dp_buffer incoming);

/* Plans nothing if `from` is DP_IN_PLACE or the same as `to`. */
void dp_plan_copy(struct dp_collective *plan, struct dp_buffer to, struct dp_buffer from);

/* right = left OP right. A plan has one operator. */
void dp_plan_combine(struct dp_collective *plan, const struct dp_operator *op, struct dp_buffer left,
                     struct dp_buffer right);

/* Any other local step. */
typedef void dp_local_work(const struct dp_collective *plan, struct dp_buffer to, struct dp_buffer from,
                           int number);
void dp_plan_work(struct dp_collective *plan, dp_local_work *work, struct dp_buffer to, struct dp_buffer from,
                  int number);

/* Memory that lasts as long as the plan, and is not zeroed. If there is none the job ends, because the other
 * members could never finish. */
void *dp_plan_memory(struct dp_collective *plan, size_t count, size_t item_size);

/* Such memory for `count` packed parts of `size` bytes, or laid out like `model` as an operator needs it. */
struct dp_buffer dp_plan_packed(struct dp_collective *plan, int count, size_t size);
struct dp_buffer dp_plan_buffer_like(struct dp_collective *plan, struct dp_buffer model);
