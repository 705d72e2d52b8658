/* Collectives in which every rank gets a part from every rank. */
#include "api/mpi/collective.h"

static struct dp_coll_schedule *allgather(struct dp_mpi_call *call, const void *sendbuf, int sendcount,
                                          MPI_Datatype sendtype, void *recvbuf, int recvcount,
                                          MPI_Datatype recvtype)
{
    struct dp_comm *communicator = call->comm->communicator;
    struct dp_buffer mine, each;
    if (!dp_mpi_buffer_or_in_place(call, true, sendbuf, sendcount, sendtype, &mine) ||
        !dp_mpi_buffer(call, recvbuf, recvcount, recvtype, &each) || !dp_mpi_distinct(call, mine, each) ||
        !dp_mpi_distinct(call, mine,
                         dp_buffer_slice(each, (ptrdiff_t)communicator->rank * recvcount, each.count)))
        return NULL;
    return dp_allgather(communicator, mine, each);
}

int PMPI_Allgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, int recvcount,
                   MPI_Datatype recvtype, MPI_Comm comm)
{
    struct dp_mpi_call call = DP_MPI_CALL(Allgather);
    if (dp_mpi_comm(&call, comm))
        dp_mpi_complete(&call, allgather(&call, sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype));
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Allgather);

int PMPI_Iallgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, int recvcount,
                    MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
    struct dp_mpi_call call = DP_MPI_CALL(Iallgather);
    if (dp_mpi_comm_and_request(&call, comm, request))
        dp_mpi_hand_over(&call, allgather(&call, sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype),
                         request);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Iallgather);

static struct dp_coll_schedule *allgatherv(struct dp_mpi_call *call, const void *sendbuf, int sendcount,
                                           MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                                           const int displs[], MPI_Datatype recvtype)
{
    const struct dp_mpi_layout all = {
        .base = recvbuf, .counts = recvcounts, .displacements = displs, .type = recvtype};
    struct dp_comm *communicator = call->comm->communicator;
    struct dp_coll_schedule *collective = NULL;
    struct dp_buffer mine, *parts = NULL;
    if (dp_mpi_buffer_or_in_place(call, true, sendbuf, sendcount, sendtype, &mine) &&
        dp_mpi_parts(call, &all, &parts) && dp_mpi_distinct(call, mine, parts[communicator->rank]))
        collective = dp_allgather_parts(communicator, mine, parts);
    dp_free(parts);
    return collective;
}

int PMPI_Allgatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                    const int recvcounts[], const int displs[], MPI_Datatype recvtype, MPI_Comm comm)
{
    struct dp_mpi_call call = DP_MPI_CALL(Allgatherv);
    if (dp_mpi_comm(&call, comm))
        dp_mpi_complete(
            &call, allgatherv(&call, sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype));
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Allgatherv);

int PMPI_Iallgatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                     const int recvcounts[], const int displs[], MPI_Datatype recvtype, MPI_Comm comm,
                     MPI_Request *request)
{
    struct dp_mpi_call call = DP_MPI_CALL(Iallgatherv);
    if (dp_mpi_comm_and_request(&call, comm, request))
        dp_mpi_hand_over(
            &call, allgatherv(&call, sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype),
            request);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Iallgatherv);

static struct dp_coll_schedule *alltoall(struct dp_mpi_call *call, const void *sendbuf, int sendcount,
                                         MPI_Datatype sendtype, void *recvbuf, int recvcount,
                                         MPI_Datatype recvtype)
{
    struct dp_buffer outgoing, incoming;
    if (!dp_mpi_buffer_or_in_place(call, true, sendbuf, sendcount, sendtype, &outgoing) ||
        !dp_mpi_buffer(call, recvbuf, recvcount, recvtype, &incoming) ||
        !dp_mpi_distinct(call, outgoing, incoming))
        return NULL;
    return dp_alltoall(call->comm->communicator, outgoing, incoming);
}

int PMPI_Alltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, int recvcount,
                  MPI_Datatype recvtype, MPI_Comm comm)
{
    struct dp_mpi_call call = DP_MPI_CALL(Alltoall);
    if (dp_mpi_comm(&call, comm))
        dp_mpi_complete(&call, alltoall(&call, sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype));
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Alltoall);

int PMPI_Ialltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, int recvcount,
                   MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
    struct dp_mpi_call call = DP_MPI_CALL(Ialltoall);
    if (dp_mpi_comm_and_request(&call, comm, request))
        dp_mpi_hand_over(&call, alltoall(&call, sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype),
                         request);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Ialltoall);

static struct dp_coll_schedule *alltoall_parts(struct dp_mpi_call *call, const struct dp_mpi_layout *sent,
                                               const struct dp_mpi_layout *received)
{
    struct dp_comm *communicator = call->comm->communicator;
    struct dp_buffer *outgoing = NULL, *incoming = NULL;
    bool is_good = (sent->base == MPI_IN_PLACE || dp_mpi_parts(call, sent, &outgoing)) &&
                   dp_mpi_parts(call, received, &incoming);
    for (int rank = 0; is_good && outgoing && rank < communicator->size; rank++)
        is_good = dp_mpi_distinct(call, outgoing[rank], incoming[rank]);
    struct dp_coll_schedule *collective =
        is_good ? dp_alltoall_parts(communicator, outgoing, incoming) : NULL;
    dp_free(outgoing);
    dp_free(incoming);
    return collective;
}

static struct dp_coll_schedule *alltoallv(struct dp_mpi_call *call, const void *sendbuf,
                                          const int sendcounts[], const int sdispls[], MPI_Datatype sendtype,
                                          void *recvbuf, const int recvcounts[], const int rdispls[],
                                          MPI_Datatype recvtype)
{
    const struct dp_mpi_layout sent = {
        .base = sendbuf, .counts = sendcounts, .displacements = sdispls, .type = sendtype};
    const struct dp_mpi_layout received = {
        .base = recvbuf, .counts = recvcounts, .displacements = rdispls, .type = recvtype};
    return alltoall_parts(call, &sent, &received);
}

int PMPI_Alltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[], MPI_Datatype sendtype,
                   void *recvbuf, const int recvcounts[], const int rdispls[], MPI_Datatype recvtype,
                   MPI_Comm comm)
{
    struct dp_mpi_call call = DP_MPI_CALL(Alltoallv);
    if (dp_mpi_comm(&call, comm))
        dp_mpi_complete(&call, alltoallv(&call, sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts,
                                         rdispls, recvtype));
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Alltoallv);

int PMPI_Ialltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[], MPI_Datatype sendtype,
                    void *recvbuf, const int recvcounts[], const int rdispls[], MPI_Datatype recvtype,
                    MPI_Comm comm, MPI_Request *request)
{
    struct dp_mpi_call call = DP_MPI_CALL(Ialltoallv);
    if (dp_mpi_comm_and_request(&call, comm, request))
        dp_mpi_hand_over(
            &call,
            alltoallv(&call, sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls, recvtype),
            request);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Ialltoallv);

static struct dp_coll_schedule *alltoallw(struct dp_mpi_call *call, const void *sendbuf,
                                          const int sendcounts[], const int sdispls[],
                                          const MPI_Datatype sendtypes[], void *recvbuf,
                                          const int recvcounts[], const int rdispls[],
                                          const MPI_Datatype recvtypes[])
{
    const struct dp_mpi_layout sent = {.base = sendbuf,
                                       .counts = sendcounts,
                                       .displacements = sdispls,
                                       .has_types = true,
                                       .types = sendtypes};
    const struct dp_mpi_layout received = {.base = recvbuf,
                                           .counts = recvcounts,
                                           .displacements = rdispls,
                                           .has_types = true,
                                           .types = recvtypes};
    return alltoall_parts(call, &sent, &received);
}

int PMPI_Alltoallw(const void *sendbuf, const int sendcounts[], const int sdispls[],
                   const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[], const int rdispls[],
                   const MPI_Datatype recvtypes[], MPI_Comm comm)
{
    struct dp_mpi_call call = DP_MPI_CALL(Alltoallw);
    if (dp_mpi_comm(&call, comm))
        dp_mpi_complete(&call, alltoallw(&call, sendbuf, sendcounts, sdispls, sendtypes, recvbuf, recvcounts,
                                         rdispls, recvtypes));
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Alltoallw);

int PMPI_Ialltoallw(const void *sendbuf, const int sendcounts[], const int sdispls[],
                    const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                    const int rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm, MPI_Request *request)
{
    struct dp_mpi_call call = DP_MPI_CALL(Ialltoallw);
    if (dp_mpi_comm_and_request(&call, comm, request))
        dp_mpi_hand_over(&call,
                         alltoallw(&call, sendbuf, sendcounts, sdispls, sendtypes, recvbuf, recvcounts,
                                   rdispls, recvtypes),
                         request);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Ialltoallw);
