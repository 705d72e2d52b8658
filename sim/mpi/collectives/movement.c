/* The collectives that only move data, and the checks that all share. */
#include "mpi/collectives/collectives.h"

void dp_mpi_run(struct dp_mpi_call *call, struct dp_coll_schedule *collective,
                struct dp_mpi_request **request)
{
    if (request) {
        dp_coll_start(collective);
        *request = dp_mpi_collective_request(call, collective);
    } else if (dp_coll_run_once(collective) == DP_STATUS_TRUNCATED) {
        dp_mpi_fail(call, DP_MPI_ERR_TRUNCATE, "the amount of data sent is not the amount to be received");
    }
}

bool dp_mpi_root(struct dp_mpi_call *call, int root)
{
    const int size = call->comm->communicator->size;
    return (root >= 0 && root < size) ||
           dp_mpi_fail(call, DP_MPI_ERR_ROOT, "the root is %d, but the ranks are 0 to %d", root, size - 1);
}

bool dp_mpi_not_in_place(struct dp_mpi_call *call, struct dp_buffer mine)
{
    return !dp_is_in_place(mine) ||
           dp_mpi_fail(call, DP_MPI_ERR_BUFFER, "only the root may give MPI_IN_PLACE");
}

bool dp_mpi_distinct(struct dp_mpi_call *call, struct dp_buffer mine, struct dp_buffer other)
{
    if (mine.base != other.base || mine.type != other.type || dp_buffer_size(mine) == 0 || other.count == 0)
        return true;
    return dp_mpi_fail(call, DP_MPI_ERR_BUFFER,
                       "the send and receive buffers are the same: use MPI_IN_PLACE");
}

void dp_mpi_barrier(struct dp_mpi_call *call, struct dp_mpi_request **request)
{
    dp_mpi_run(call, dp_barrier(call->comm->communicator), request);
}

void dp_mpi_bcast(struct dp_mpi_call *call, struct dp_buffer buffer, int root,
                  struct dp_mpi_request **request)
{
    dp_mpi_run(call, dp_broadcast(call->comm->communicator, buffer, root), request);
}

static struct dp_buffer part_of(struct dp_buffer each, int rank)
{
    return dp_buffer_slice(each, rank * (ptrdiff_t)each.count, each.count);
}

static bool check_rooted(struct dp_mpi_call *call, struct dp_buffer mine, struct dp_buffer each, int root)
{
    return call->comm->communicator->rank == root ? dp_mpi_distinct(call, mine, part_of(each, root))
                                                  : dp_mpi_not_in_place(call, mine);
}

static bool check_rooted_parts(struct dp_mpi_call *call, struct dp_buffer mine,
                               const struct dp_buffer parts[], int root)
{
    return call->comm->communicator->rank == root ? dp_mpi_distinct(call, mine, parts[root])
                                                  : dp_mpi_not_in_place(call, mine);
}

void dp_mpi_gather(struct dp_mpi_call *call, struct dp_buffer mine, struct dp_buffer each, int root,
                   struct dp_mpi_request **request)
{
    if (check_rooted(call, mine, each, root))
        dp_mpi_run(call, dp_gather(call->comm->communicator, mine, each, root), request);
}

void dp_mpi_gatherv(struct dp_mpi_call *call, struct dp_buffer mine, const struct dp_buffer parts[], int root,
                    struct dp_mpi_request **request)
{
    if (check_rooted_parts(call, mine, parts, root))
        dp_mpi_run(call, dp_gather_parts(call->comm->communicator, mine, parts, root), request);
}

void dp_mpi_scatter(struct dp_mpi_call *call, struct dp_buffer each, struct dp_buffer mine, int root,
                    struct dp_mpi_request **request)
{
    if (check_rooted(call, mine, each, root))
        dp_mpi_run(call, dp_scatter(call->comm->communicator, mine, each, root), request);
}

void dp_mpi_scatterv(struct dp_mpi_call *call, const struct dp_buffer parts[], struct dp_buffer mine,
                     int root, struct dp_mpi_request **request)
{
    if (check_rooted_parts(call, mine, parts, root))
        dp_mpi_run(call, dp_scatter_parts(call->comm->communicator, mine, parts, root), request);
}

void dp_mpi_allgather(struct dp_mpi_call *call, struct dp_buffer mine, struct dp_buffer each,
                      struct dp_mpi_request **request)
{
    struct dp_comm *communicator = call->comm->communicator;
    if (dp_mpi_distinct(call, mine, each) && dp_mpi_distinct(call, mine, part_of(each, communicator->rank)))
        dp_mpi_run(call, dp_allgather(communicator, mine, each), request);
}

void dp_mpi_allgatherv(struct dp_mpi_call *call, struct dp_buffer mine, const struct dp_buffer parts[],
                       struct dp_mpi_request **request)
{
    struct dp_comm *communicator = call->comm->communicator;
    if (dp_mpi_distinct(call, mine, parts[communicator->rank]))
        dp_mpi_run(call, dp_allgather_parts(communicator, mine, parts), request);
}

void dp_mpi_alltoall(struct dp_mpi_call *call, struct dp_buffer outgoing, struct dp_buffer incoming,
                     struct dp_mpi_request **request)
{
    if (dp_mpi_distinct(call, outgoing, incoming))
        dp_mpi_run(call, dp_alltoall(call->comm->communicator, outgoing, incoming), request);
}

void dp_mpi_alltoallv(struct dp_mpi_call *call, const struct dp_buffer outgoing[],
                      const struct dp_buffer incoming[], struct dp_mpi_request **request)
{
    struct dp_comm *communicator = call->comm->communicator;
    for (int rank = 0; outgoing && rank < communicator->size; rank++)
        if (!dp_mpi_distinct(call, outgoing[rank], incoming[rank]))
            return;
    dp_mpi_run(call, dp_alltoall_parts(communicator, outgoing, incoming), request);
}
