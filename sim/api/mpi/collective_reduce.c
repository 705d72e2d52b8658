/* Reductions and scans. */
#include "api/mpi/collective.h"

struct operands {
    struct dp_buffer mine, result;
    struct dp_operator op;
};

/* A rank that gets no result may give anything as `recvbuf`. */
static bool check_operands(struct dp_mpi_call *call, bool gets_result, const void *sendbuf, void *recvbuf,
                           int count, MPI_Datatype datatype, MPI_Op op, struct operands *operands)
{
    if (!dp_mpi_buffer_or_in_place(call, gets_result, sendbuf, count, datatype, &operands->mine))
        return false;
    operands->result = operands->mine;
    if (gets_result && !(dp_mpi_buffer(call, recvbuf, count, datatype, &operands->result) &&
                         dp_mpi_distinct(call, operands->mine, operands->result)))
        return false;
    return dp_mpi_operator(call, op, datatype, &operands->op);
}

static struct dp_coll_schedule *reduce(struct dp_mpi_call *call, const void *sendbuf, void *recvbuf,
                                       int count, MPI_Datatype datatype, MPI_Op op, int root)
{
    struct dp_comm *communicator = call->comm->communicator;
    struct operands operands;
    if (!dp_mpi_root(call, root) ||
        !check_operands(call, communicator->rank == root, sendbuf, recvbuf, count, datatype, op, &operands))
        return NULL;
    return dp_reduce(communicator, operands.mine, operands.result, &operands.op, root);
}

int PMPI_Reduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, int root,
                MPI_Comm comm)
{
    struct dp_mpi_call call = DP_MPI_CALL(Reduce);
    if (dp_mpi_comm(&call, comm))
        dp_mpi_complete(&call, reduce(&call, sendbuf, recvbuf, count, datatype, op, root));
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Reduce);

int PMPI_Ireduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, int root,
                 MPI_Comm comm, MPI_Request *request)
{
    struct dp_mpi_call call = DP_MPI_CALL(Ireduce);
    if (dp_mpi_comm_and_request(&call, comm, request))
        dp_mpi_hand_over(&call, reduce(&call, sendbuf, recvbuf, count, datatype, op, root), request);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Ireduce);

static struct dp_coll_schedule *allreduce(struct dp_mpi_call *call, const void *sendbuf, void *recvbuf,
                                          int count, MPI_Datatype datatype, MPI_Op op)
{
    struct operands operands;
    if (!check_operands(call, true, sendbuf, recvbuf, count, datatype, op, &operands))
        return NULL;
    return dp_allreduce(call->comm->communicator, operands.mine, operands.result, &operands.op);
}

int PMPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm)
{
    struct dp_mpi_call call = DP_MPI_CALL(Allreduce);
    if (dp_mpi_comm(&call, comm))
        dp_mpi_complete(&call, allreduce(&call, sendbuf, recvbuf, count, datatype, op));
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Allreduce);

int PMPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                    MPI_Comm comm, MPI_Request *request)
{
    struct dp_mpi_call call = DP_MPI_CALL(Iallreduce);
    if (dp_mpi_comm_and_request(&call, comm, request))
        dp_mpi_hand_over(&call, allreduce(&call, sendbuf, recvbuf, count, datatype, op), request);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Iallreduce);

static struct dp_coll_schedule *scan(struct dp_mpi_call *call, const void *sendbuf, void *recvbuf, int count,
                                     MPI_Datatype datatype, MPI_Op op)
{
    struct operands operands;
    if (!check_operands(call, true, sendbuf, recvbuf, count, datatype, op, &operands))
        return NULL;
    return dp_scan(call->comm->communicator, operands.mine, operands.result, &operands.op);
}

int PMPI_Scan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm)
{
    struct dp_mpi_call call = DP_MPI_CALL(Scan);
    if (dp_mpi_comm(&call, comm))
        dp_mpi_complete(&call, scan(&call, sendbuf, recvbuf, count, datatype, op));
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Scan);

int PMPI_Iscan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm,
               MPI_Request *request)
{
    struct dp_mpi_call call = DP_MPI_CALL(Iscan);
    if (dp_mpi_comm_and_request(&call, comm, request))
        dp_mpi_hand_over(&call, scan(&call, sendbuf, recvbuf, count, datatype, op), request);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Iscan);

static struct dp_coll_schedule *exscan(struct dp_mpi_call *call, const void *sendbuf, void *recvbuf,
                                       int count, MPI_Datatype datatype, MPI_Op op)
{
    struct dp_comm *communicator = call->comm->communicator;

    /* Rank 0 gets no result, but if it alone accepted aliased buffers it would wait for the others
     * for ever. */
    const bool uses_recvbuf = communicator->rank > 0 || sendbuf == MPI_IN_PLACE || sendbuf == recvbuf;
    struct operands operands;
    if (!check_operands(call, uses_recvbuf, sendbuf, recvbuf, count, datatype, op, &operands))
        return NULL;
    return dp_exclusive_scan(communicator, operands.mine, operands.result, &operands.op);
}

int PMPI_Exscan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                MPI_Comm comm)
{
    struct dp_mpi_call call = DP_MPI_CALL(Exscan);
    if (dp_mpi_comm(&call, comm))
        dp_mpi_complete(&call, exscan(&call, sendbuf, recvbuf, count, datatype, op));
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Exscan);

int PMPI_Iexscan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                 MPI_Comm comm, MPI_Request *request)
{
    struct dp_mpi_call call = DP_MPI_CALL(Iexscan);
    if (dp_mpi_comm_and_request(&call, comm, request))
        dp_mpi_hand_over(&call, exscan(&call, sendbuf, recvbuf, count, datatype, op), request);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Iexscan);

/* With null `counts`, every rank gets `my_count` items. */
static struct dp_coll_schedule *scatter_reduction(struct dp_mpi_call *call, const void *sendbuf,
                                                  void *recvbuf, const int *counts, int my_count,
                                                  MPI_Datatype datatype, MPI_Op op)
{
    struct dp_comm *communicator = call->comm->communicator;
    MPI_Count total = counts ? 0 : (MPI_Count)my_count * communicator->size;
    for (int rank = 0; counts && rank < communicator->size; rank++) {
        if (counts[rank] < 0) {
            dp_mpi_fail(call, MPI_ERR_COUNT, "the count for rank %d is %d", rank, counts[rank]);
            return NULL;
        }
        total += counts[rank];
    }
    const bool is_in_place = sendbuf == MPI_IN_PLACE;
    struct operands operands;
    if (!dp_mpi_buffer(call, recvbuf, my_count, datatype, &operands.result) ||
        !dp_mpi_buffer(call, is_in_place ? recvbuf : sendbuf, total, datatype, &operands.mine) ||
        !(is_in_place || dp_mpi_distinct(call, operands.mine, operands.result)) ||
        !dp_mpi_operator(call, op, datatype, &operands.op))
        return NULL;
    return dp_reduce_scatter(communicator, operands.mine, counts, operands.result, &operands.op);
}

static struct dp_coll_schedule *reduce_scatter(struct dp_mpi_call *call, const void *sendbuf, void *recvbuf,
                                               const int recvcounts[], MPI_Datatype datatype, MPI_Op op)
{
    if (!dp_mpi_pointer(call, recvcounts, "recvcounts"))
        return NULL;
    return scatter_reduction(call, sendbuf, recvbuf, recvcounts, recvcounts[call->comm->communicator->rank],
                             datatype, op);
}

int PMPI_Reduce_scatter(const void *sendbuf, void *recvbuf, const int recvcounts[], MPI_Datatype datatype,
                        MPI_Op op, MPI_Comm comm)
{
    struct dp_mpi_call call = DP_MPI_CALL(Reduce_scatter);
    if (dp_mpi_comm(&call, comm))
        dp_mpi_complete(&call, reduce_scatter(&call, sendbuf, recvbuf, recvcounts, datatype, op));
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Reduce_scatter);

int PMPI_Ireduce_scatter(const void *sendbuf, void *recvbuf, const int recvcounts[], MPI_Datatype datatype,
                         MPI_Op op, MPI_Comm comm, MPI_Request *request)
{
    struct dp_mpi_call call = DP_MPI_CALL(Ireduce_scatter);
    if (dp_mpi_comm_and_request(&call, comm, request))
        dp_mpi_hand_over(&call, reduce_scatter(&call, sendbuf, recvbuf, recvcounts, datatype, op), request);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Ireduce_scatter);

int PMPI_Reduce_scatter_block(const void *sendbuf, void *recvbuf, int recvcount, MPI_Datatype datatype,
                              MPI_Op op, MPI_Comm comm)
{
    struct dp_mpi_call call = DP_MPI_CALL(Reduce_scatter_block);
    if (dp_mpi_comm(&call, comm))
        dp_mpi_complete(&call, scatter_reduction(&call, sendbuf, recvbuf, NULL, recvcount, datatype, op));
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Reduce_scatter_block);

int PMPI_Ireduce_scatter_block(const void *sendbuf, void *recvbuf, int recvcount, MPI_Datatype datatype,
                               MPI_Op op, MPI_Comm comm, MPI_Request *request)
{
    struct dp_mpi_call call = DP_MPI_CALL(Ireduce_scatter_block);
    if (dp_mpi_comm_and_request(&call, comm, request))
        dp_mpi_hand_over(&call, scatter_reduction(&call, sendbuf, recvbuf, NULL, recvcount, datatype, op),
                         request);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Ireduce_scatter_block);
