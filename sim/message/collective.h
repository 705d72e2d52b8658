/* Collectives over a communicator. Each call starts one and returns at once; blocking forms finish it
 * straight away:
 *
 *     dp_collective_finish(dp_barrier(communicator));
 *
 * Every member starts the same collectives in the same order, and several may be under way at once. A
 * collective keeps its communicator and types alive. Lists of parts or counts are read only during the call.
 */
#pragma once

#include "message/endpoint.h"
#include "message/operator.h"

struct dp_collective;

/* Done when the collective is, and truncated if the members turned out to disagree on a size. */
struct dp_request *dp_collective_request(struct dp_collective *collective);

/* Waits for the collective, if need be, and frees it. False if it was truncated. */
bool dp_collective_finish(struct dp_collective *collective);

/* As the `mine` of a collective: this rank's part already lies where the result goes. */
#define DP_IN_PLACE ((struct dp_buffer){0})

static inline bool dp_is_in_place(struct dp_buffer mine)
{
    return !mine.type;
}

struct dp_collective *dp_barrier(struct dp_comm *communicator);
struct dp_collective *dp_broadcast(struct dp_comm *communicator, struct dp_buffer buffer, int root);

/* `result` gives the count and type on every rank; in dp_reduce its memory is used only at the root. */
struct dp_collective *dp_reduce(struct dp_comm *communicator, struct dp_buffer mine, struct dp_buffer result,
                                const struct dp_operator *op, int root);
struct dp_collective *dp_allreduce(struct dp_comm *communicator, struct dp_buffer mine,
                                   struct dp_buffer result, const struct dp_operator *op);

/* Over the members up to this one, or those before it. The latter leaves member 0's `result` alone. */
struct dp_collective *dp_scan(struct dp_comm *communicator, struct dp_buffer mine, struct dp_buffer result,
                              const struct dp_operator *op);
struct dp_collective *dp_exclusive_scan(struct dp_comm *communicator, struct dp_buffer mine,
                                        struct dp_buffer result, const struct dp_operator *op);

/* Reduces `all`, and gives member i the next counts[i] items, or an equal share if `counts` is null. `result`
 * may start where `all` does. */
struct dp_collective *dp_reduce_scatter(struct dp_comm *communicator, struct dp_buffer all, const int *counts,
                                        struct dp_buffer result, const struct dp_operator *op);

/* `each` is the place of member 0's part; those of the others follow it. Where there is a root, only the
 * root's `each` is looked at. */
struct dp_collective *dp_gather(struct dp_comm *communicator, struct dp_buffer mine, struct dp_buffer each,
                                int root);
struct dp_collective *dp_scatter(struct dp_comm *communicator, struct dp_buffer mine, struct dp_buffer each,
                                 int root);
struct dp_collective *dp_allgather(struct dp_comm *communicator, struct dp_buffer mine,
                                   struct dp_buffer each);

/* The same for parts of any size and place: `parts` lists one for each member. */
struct dp_collective *dp_gather_parts(struct dp_comm *communicator, struct dp_buffer mine,
                                      const struct dp_buffer *parts, int root);
struct dp_collective *dp_scatter_parts(struct dp_comm *communicator, struct dp_buffer mine,
                                       const struct dp_buffer *parts, int root);
struct dp_collective *dp_allgather_parts(struct dp_comm *communicator, struct dp_buffer mine,
                                         const struct dp_buffer *parts);

/* Every member sends a part to every member. To swap the `incoming` parts in place, all members give
 * DP_IN_PLACE, or a null list, as `outgoing`. */
struct dp_collective *dp_alltoall(struct dp_comm *communicator, struct dp_buffer each_outgoing,
                                  struct dp_buffer each_incoming);
struct dp_collective *dp_alltoall_parts(struct dp_comm *communicator, const struct dp_buffer *outgoing,
                                        const struct dp_buffer *incoming);
