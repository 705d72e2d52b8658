/* Statuses. The private part holds a byte count, and then whether the request was cancelled. */
#include "api/mpi/request.h"

enum { CANCELLED = sizeof(size_t) / sizeof(int) };

size_t dp_mpi_status_size(const MPI_Status *status)
{
    size_t size;
    memcpy(&size, status->MPI_internal, sizeof size);
    return size;
}

void dp_mpi_status_set_size(MPI_Status *status, size_t size)
{
    memcpy(status->MPI_internal, &size, sizeof size);
}

bool dp_mpi_report(struct dp_mpi_call *call, const struct dp_status *outcome, MPI_Status *status)
{
    if (status != MPI_STATUS_IGNORE) {
        status->MPI_SOURCE = outcome->source;
        status->MPI_TAG = outcome->tag;
        status->MPI_internal[CANCELLED] = outcome->code == DP_STATUS_CANCELLED;
        dp_mpi_status_set_size(status, outcome->size);
    }
    return outcome->code != DP_STATUS_TRUNCATED ||
           dp_mpi_fail(call, MPI_ERR_TRUNCATE,
                       "the message from rank %d with tag %d is longer than the buffer's %zu bytes",
                       outcome->source, outcome->tag, outcome->size);
}

int PMPI_Test_cancelled(const MPI_Status *status, int *flag)
{
    struct dp_mpi_call call = DP_MPI_CALL(Test_cancelled);
    if (dp_mpi_pointer(&call, status, "status") && dp_mpi_pointer(&call, flag, "flag"))
        *flag = status->MPI_internal[CANCELLED] != 0;
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Test_cancelled);

int PMPI_Status_set_cancelled(MPI_Status *status, int flag)
{
    struct dp_mpi_call call = DP_MPI_CALL(Status_set_cancelled);
    if (dp_mpi_pointer(&call, status, "status"))
        status->MPI_internal[CANCELLED] = flag != 0;
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Status_set_cancelled);
