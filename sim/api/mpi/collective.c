/* The checks that collective calls share, the barrier and the broadcast. */
#include "api/mpi/collective.h"

void dp_mpi_complete(struct dp_mpi_call *call, struct dp_coll_schedule *collective)
{
    if (collective && dp_coll_run_once(collective) == DP_STATUS_TRUNCATED)
        dp_mpi_fail(call, MPI_ERR_TRUNCATE, "the amount of data sent is not the amount to be received");
}

void dp_mpi_hand_over(struct dp_mpi_call *call, struct dp_coll_schedule *collective, MPI_Request *request)
{
    if (!collective)
        return;
    dp_coll_start(collective);
    *request = dp_mpi_collective_request(call, collective);
}

bool dp_mpi_root(struct dp_mpi_call *call, int root)
{
    const int size = call->comm->communicator->size;
    return (root >= 0 && root < size) ||
           dp_mpi_fail(call, MPI_ERR_ROOT, "the root is %d, but the ranks are 0 to %d", root, size - 1);
}

bool dp_mpi_buffer_or_in_place(struct dp_mpi_call *call, bool allowed, const void *base, MPI_Count count,
                               MPI_Datatype type, struct dp_buffer *buffer)
{
    if (base != MPI_IN_PLACE)
        return dp_mpi_buffer(call, base, count, type, buffer);
    *buffer = DP_IN_PLACE;
    return allowed || dp_mpi_fail(call, MPI_ERR_BUFFER, "only the root may give MPI_IN_PLACE");
}

bool dp_mpi_distinct(struct dp_mpi_call *call, struct dp_buffer mine, struct dp_buffer other)
{
    if (mine.base != other.base || mine.type != other.type || dp_buffer_size(mine) == 0 || other.count == 0)
        return true;
    return dp_mpi_fail(call, MPI_ERR_BUFFER, "the send and receive buffers are the same: use MPI_IN_PLACE");
}

static bool place_part(struct dp_mpi_call *call, const struct dp_mpi_layout *layout, int rank,
                       struct dp_buffer *part)
{
    const int count = layout->counts[rank];
    const ptrdiff_t displacement = layout->displacements[rank];

    /* Programs leave the types of empty parts unset. */
    MPI_Datatype type = !layout->has_types ? layout->type : count == 0 ? MPI_BYTE : layout->types[rank];
    if (!dp_mpi_buffer(call, layout->base, count, type, part))
        return false;
    if (layout->has_types)
        part->base = (void *)((uintptr_t)part->base + (uintptr_t)displacement);
    else
        *part = dp_buffer_slice(*part, displacement, part->count);
    return true;
}

bool dp_mpi_parts(struct dp_mpi_call *call, const struct dp_mpi_layout *layout, struct dp_buffer **parts)
{
    if (!dp_mpi_pointer(call, layout->counts, "the array of counts") ||
        !dp_mpi_pointer(call, layout->displacements, "the array of displacements") ||
        (layout->has_types && !dp_mpi_pointer(call, layout->types, "the array of datatypes")))
        return false;
    const int size = call->comm->communicator->size;
    *parts = DP_NEW_ARRAY(&call->self->heap, struct dp_buffer, size);
    for (int rank = 0; rank < size; rank++)
        if (!place_part(call, layout, rank, &(*parts)[rank]))
            return false;
    return true;
}

int PMPI_Barrier(MPI_Comm comm)
{
    struct dp_mpi_call call = DP_MPI_CALL(Barrier);
    if (dp_mpi_comm(&call, comm))
        dp_mpi_complete(&call, dp_barrier(call.comm->communicator));
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Barrier);

int PMPI_Ibarrier(MPI_Comm comm, MPI_Request *request)
{
    struct dp_mpi_call call = DP_MPI_CALL(Ibarrier);
    if (dp_mpi_comm_and_request(&call, comm, request))
        dp_mpi_hand_over(&call, dp_barrier(call.comm->communicator), request);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Ibarrier);

static struct dp_coll_schedule *broadcast(struct dp_mpi_call *call, void *buffer, int count,
                                          MPI_Datatype datatype, int root)
{
    struct dp_buffer message;
    if (!dp_mpi_root(call, root) || !dp_mpi_buffer(call, buffer, count, datatype, &message))
        return NULL;
    return dp_broadcast(call->comm->communicator, message, root);
}

int PMPI_Bcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm)
{
    struct dp_mpi_call call = DP_MPI_CALL(Bcast);
    if (dp_mpi_comm(&call, comm))
        dp_mpi_complete(&call, broadcast(&call, buffer, count, datatype, root));
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Bcast);

int PMPI_Ibcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm, MPI_Request *request)
{
    struct dp_mpi_call call = DP_MPI_CALL(Ibcast);
    if (dp_mpi_comm_and_request(&call, comm, request))
        dp_mpi_hand_over(&call, broadcast(&call, buffer, count, datatype, root), request);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Ibcast);
