#include "api/mpi/comm_of.h"

#include "api/mpi/arguments.h"

struct dp_comm *dp_mpi_communicator(MPI_Comm comm)
{
    const struct dp_mpi_comm *found = dp_mpi_stage() == DP_MPI_RUNNING ? find_comm(dp_self->mpi, comm) : NULL;
    return found ? found->communicator : NULL;
}
