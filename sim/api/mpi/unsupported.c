/* Calls that shared utility code refers to even in programs that never make them. They link, and fail. */
#include "api/mpi/internal.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

/* `comm` hears of the failure, if it is a communicator. */
static int refuse(struct dp_mpi_call call, MPI_Comm comm, const char *feature)
{
    call.comm = dp_mpi_find_comm(call.mpi, comm);
    dp_mpi_fail(&call, MPI_ERR_UNSUPPORTED_OPERATION, "Doppel does not support %s", feature);
    return dp_mpi_return(&call);
}

int PMPI_Intercomm_create(MPI_Comm local_comm, int local_leader, MPI_Comm peer_comm, int remote_leader,
                          int tag, MPI_Comm *newintercomm)
{
    return refuse(DP_MPI_CALL(Intercomm_create), local_comm, "intercommunicators");
}
DP_MPI_ALIAS(Intercomm_create);

int PMPI_Intercomm_merge(MPI_Comm intercomm, int high, MPI_Comm *newintracomm)
{
    return refuse(DP_MPI_CALL(Intercomm_merge), intercomm, "intercommunicators");
}
DP_MPI_ALIAS(Intercomm_merge);

int PMPI_Comm_remote_size(MPI_Comm comm, int *size)
{
    return refuse(DP_MPI_CALL(Comm_remote_size), comm, "intercommunicators");
}
DP_MPI_ALIAS(Comm_remote_size);

int PMPI_Comm_remote_group(MPI_Comm comm, MPI_Group *group)
{
    return refuse(DP_MPI_CALL(Comm_remote_group), comm, "intercommunicators");
}
DP_MPI_ALIAS(Comm_remote_group);

int PMPI_Dist_graph_neighbors(MPI_Comm comm, int maxindegree, int sources[], int *sourceweights,
                              int maxoutdegree, int destinations[], int *destweights)
{
    return refuse(DP_MPI_CALL(Dist_graph_neighbors), comm, "graph topologies");
}
DP_MPI_ALIAS(Dist_graph_neighbors);

int PMPI_Win_create(void *base, MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, MPI_Win *win)
{
    return refuse(DP_MPI_CALL(Win_create), comm, "one-sided communication");
}
DP_MPI_ALIAS(Win_create);

int PMPI_Win_create_dynamic(MPI_Info info, MPI_Comm comm, MPI_Win *win)
{
    return refuse(DP_MPI_CALL(Win_create_dynamic), comm, "one-sided communication");
}
DP_MPI_ALIAS(Win_create_dynamic);

int PMPI_Win_allocate(MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, void *baseptr, MPI_Win *win)
{
    return refuse(DP_MPI_CALL(Win_allocate), comm, "one-sided communication");
}
DP_MPI_ALIAS(Win_allocate);

int PMPI_Win_attach(MPI_Win win, void *base, MPI_Aint size)
{
    return refuse(DP_MPI_CALL(Win_attach), MPI_COMM_NULL, "one-sided communication");
}
DP_MPI_ALIAS(Win_attach);

int PMPI_Win_free(MPI_Win *win)
{
    return refuse(DP_MPI_CALL(Win_free), MPI_COMM_NULL, "one-sided communication");
}
DP_MPI_ALIAS(Win_free);

int PMPI_Win_create_keyval(MPI_Win_copy_attr_function *win_copy_attr_fn,
                           MPI_Win_delete_attr_function *win_delete_attr_fn, int *win_keyval,
                           void *extra_state)
{
    return refuse(DP_MPI_CALL(Win_create_keyval), MPI_COMM_NULL, "one-sided communication");
}
DP_MPI_ALIAS(Win_create_keyval);

int PMPI_Win_free_keyval(int *win_keyval)
{
    return refuse(DP_MPI_CALL(Win_free_keyval), MPI_COMM_NULL, "one-sided communication");
}
DP_MPI_ALIAS(Win_free_keyval);

int PMPI_Win_set_attr(MPI_Win win, int win_keyval, void *attribute_val)
{
    return refuse(DP_MPI_CALL(Win_set_attr), MPI_COMM_NULL, "one-sided communication");
}
DP_MPI_ALIAS(Win_set_attr);

int PMPI_Win_get_attr(MPI_Win win, int win_keyval, void *attribute_val, int *flag)
{
    return refuse(DP_MPI_CALL(Win_get_attr), MPI_COMM_NULL, "one-sided communication");
}
DP_MPI_ALIAS(Win_get_attr);

// NOLINTEND(misc-unused-parameters)
