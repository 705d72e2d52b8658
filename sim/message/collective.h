/* Collectives over a team. Each call starts one and returns at once; blocking forms finish it straight away:
 *
 *     dp_collective_finish(dp_barrier(team));
 *
 * Every member starts the same collectives in the same order. A collective keeps its team and types alive. */
#pragma once

#include "message/endpoint.h"
#include "message/operator.h"

struct dp_collective;

/* Done when the collective is, and truncated if any of its receives was. */
struct dp_request *dp_collective_request(struct dp_collective *collective);

/* Waits for the collective, if need be, and frees it. False if a message was longer than its buffer. */
bool dp_collective_finish(struct dp_collective *collective);

/* As the `mine` of a collective: this rank's part already lies where the result goes. */
#define DP_IN_PLACE ((struct dp_buffer){0})

struct dp_collective *dp_barrier(struct dp_team *team);
struct dp_collective *dp_broadcast(struct dp_team *team, struct dp_buffer buffer, int root);

/* `result` gives the count and type on every rank; in dp_reduce its memory is used only at the root. */
struct dp_collective *dp_reduce(struct dp_team *team, struct dp_buffer mine, struct dp_buffer result,
                                const struct dp_operator *op, int root);
struct dp_collective *dp_allreduce(struct dp_team *team, struct dp_buffer mine, struct dp_buffer result,
                                   const struct dp_operator *op);

/* `each` is the place of member 0's part; those of the others follow it. */
struct dp_collective *dp_gather(struct dp_team *team, struct dp_buffer mine, struct dp_buffer each, int root);
struct dp_collective *dp_allgather(struct dp_team *team, struct dp_buffer mine, struct dp_buffer each);
