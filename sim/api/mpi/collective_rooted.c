/* Gathers to a root and scatters from one. The arguments for all the parts count only at the root. */
#include "api/mpi/collective.h"

struct items {
    const void *base;
    int count;
    MPI_Datatype type;
};

static bool check_own_part(struct dp_mpi_call *call, struct items own, int root, struct dp_buffer *mine)
{
    const bool is_root = call->comm->communicator->rank == root;
    return dp_mpi_root(call, root) &&
           dp_mpi_buffer_or_in_place(call, is_root, own.base, own.count, own.type, mine);
}

static struct dp_coll_schedule *with_equal_parts(struct dp_mpi_call *call, __typeof__(dp_gather) *start,
                                                 struct items own, struct items all, int root)
{
    struct dp_comm *communicator = call->comm->communicator;
    struct dp_buffer mine, each = {0};
    if (!check_own_part(call, own, root, &mine))
        return NULL;
    if (communicator->rank == root &&
        !(dp_mpi_buffer(call, all.base, all.count, all.type, &each) &&
          dp_mpi_distinct(call, mine, dp_buffer_slice(each, (ptrdiff_t)root * all.count, each.count))))
        return NULL;
    return start(communicator, mine, each, root);
}

static struct dp_coll_schedule *with_listed_parts(struct dp_mpi_call *call,
                                                  __typeof__(dp_gather_parts) *start, struct items own,
                                                  const struct dp_mpi_layout *all, int root)
{
    struct dp_comm *communicator = call->comm->communicator;
    struct dp_coll_schedule *collective = NULL;
    struct dp_buffer mine, *parts = NULL;
    if (check_own_part(call, own, root, &mine) &&
        (communicator->rank != root ||
         (dp_mpi_parts(call, all, &parts) && dp_mpi_distinct(call, mine, parts[root]))))
        collective = start(communicator, mine, parts, root);
    dp_free(parts);
    return collective;
}

static struct dp_coll_schedule *gather(struct dp_mpi_call *call, const void *sendbuf, int sendcount,
                                       MPI_Datatype sendtype, void *recvbuf, int recvcount,
                                       MPI_Datatype recvtype, int root)
{
    return with_equal_parts(call, dp_gather, (struct items){sendbuf, sendcount, sendtype},
                            (struct items){recvbuf, recvcount, recvtype}, root);
}

int PMPI_Gather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, int recvcount,
                MPI_Datatype recvtype, int root, MPI_Comm comm)
{
    struct dp_mpi_call call = DP_MPI_CALL(Gather);
    if (dp_mpi_comm(&call, comm))
        dp_mpi_complete(&call,
                        gather(&call, sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root));
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Gather);

int PMPI_Igather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, int recvcount,
                 MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Request *request)
{
    struct dp_mpi_call call = DP_MPI_CALL(Igather);
    if (dp_mpi_comm_and_request(&call, comm, request))
        dp_mpi_hand_over(
            &call, gather(&call, sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root), request);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Igather);

static struct dp_coll_schedule *gatherv(struct dp_mpi_call *call, const void *sendbuf, int sendcount,
                                        MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                                        const int displs[], MPI_Datatype recvtype, int root)
{
    const struct dp_mpi_layout all = {
        .base = recvbuf, .counts = recvcounts, .displacements = displs, .type = recvtype};
    return with_listed_parts(call, dp_gather_parts, (struct items){sendbuf, sendcount, sendtype}, &all, root);
}

int PMPI_Gatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                 const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root, MPI_Comm comm)
{
    struct dp_mpi_call call = DP_MPI_CALL(Gatherv);
    if (dp_mpi_comm(&call, comm))
        dp_mpi_complete(
            &call, gatherv(&call, sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, root));
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Gatherv);

int PMPI_Igatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root, MPI_Comm comm,
                  MPI_Request *request)
{
    struct dp_mpi_call call = DP_MPI_CALL(Igatherv);
    if (dp_mpi_comm_and_request(&call, comm, request))
        dp_mpi_hand_over(
            &call, gatherv(&call, sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, root),
            request);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Igatherv);

static struct dp_coll_schedule *scatter(struct dp_mpi_call *call, const void *sendbuf, int sendcount,
                                        MPI_Datatype sendtype, void *recvbuf, int recvcount,
                                        MPI_Datatype recvtype, int root)
{
    return with_equal_parts(call, dp_scatter, (struct items){recvbuf, recvcount, recvtype},
                            (struct items){sendbuf, sendcount, sendtype}, root);
}

int PMPI_Scatter(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, int recvcount,
                 MPI_Datatype recvtype, int root, MPI_Comm comm)
{
    struct dp_mpi_call call = DP_MPI_CALL(Scatter);
    if (dp_mpi_comm(&call, comm))
        dp_mpi_complete(&call,
                        scatter(&call, sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root));
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Scatter);

int PMPI_Iscatter(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, int recvcount,
                  MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Request *request)
{
    struct dp_mpi_call call = DP_MPI_CALL(Iscatter);
    if (dp_mpi_comm_and_request(&call, comm, request))
        dp_mpi_hand_over(
            &call, scatter(&call, sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root), request);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Iscatter);

static struct dp_coll_schedule *scatterv(struct dp_mpi_call *call, const void *sendbuf,
                                         const int sendcounts[], const int displs[], MPI_Datatype sendtype,
                                         void *recvbuf, int recvcount, MPI_Datatype recvtype, int root)
{
    const struct dp_mpi_layout all = {
        .base = sendbuf, .counts = sendcounts, .displacements = displs, .type = sendtype};
    return with_listed_parts(call, dp_scatter_parts, (struct items){recvbuf, recvcount, recvtype}, &all,
                             root);
}

int PMPI_Scatterv(const void *sendbuf, const int sendcounts[], const int displs[], MPI_Datatype sendtype,
                  void *recvbuf, int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm)
{
    struct dp_mpi_call call = DP_MPI_CALL(Scatterv);
    if (dp_mpi_comm(&call, comm))
        dp_mpi_complete(&call, scatterv(&call, sendbuf, sendcounts, displs, sendtype, recvbuf, recvcount,
                                        recvtype, root));
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Scatterv);

int PMPI_Iscatterv(const void *sendbuf, const int sendcounts[], const int displs[], MPI_Datatype sendtype,
                   void *recvbuf, int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                   MPI_Request *request)
{
    struct dp_mpi_call call = DP_MPI_CALL(Iscatterv);
    if (dp_mpi_comm_and_request(&call, comm, request))
        dp_mpi_hand_over(
            &call, scatterv(&call, sendbuf, sendcounts, displs, sendtype, recvbuf, recvcount, recvtype, root),
            request);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Iscatterv);
