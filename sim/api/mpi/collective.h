/* What the collective calls share. For each operation, one function checks the arguments and starts it, or
 * gives null; the blocking call then completes it, and the nonblocking call hands it over to a request. */
#pragma once

#include "api/mpi/internal.h"

/* The checks that open a nonblocking call. The request is MPI_REQUEST_NULL until it is handed
 * a collective. */
static inline bool dp_mpi_comm_and_request(struct dp_mpi_call *call, MPI_Comm comm, MPI_Request *request)
{
    if (request)
        *request = MPI_REQUEST_NULL;
    return dp_mpi_comm(call, comm) && dp_mpi_pointer(call, request, "request");
}

/* Both do nothing with a null collective. */
void dp_mpi_complete(struct dp_mpi_call *call, struct dp_coll_schedule *collective);
void dp_mpi_hand_over(struct dp_mpi_call *call, struct dp_coll_schedule *collective, MPI_Request *request);

bool dp_mpi_root(struct dp_mpi_call *call, int root);

/* As dp_mpi_buffer, but if it is `allowed`, MPI_IN_PLACE gives DP_IN_PLACE whatever the count and type. */
bool dp_mpi_buffer_or_in_place(struct dp_mpi_call *call, bool allowed, const void *base, MPI_Count count,
                               MPI_Datatype type, struct dp_buffer *buffer);

/* MPI_ERR_BUFFER if the same data is given both to send and to receive. */
bool dp_mpi_distinct(struct dp_mpi_call *call, struct dp_buffer mine, struct dp_buffer other);

/* The arguments that place a part for each rank: displacements are in items of `type`, or in bytes if each
 * part has a type of its own. */
struct dp_mpi_layout {
    const void *base;
    const int *counts, *displacements;
    MPI_Datatype type;
    bool has_types;
    const MPI_Datatype *types;
};

/* Checks a layout, and lists its parts. Whatever the outcome, the caller frees `*parts`, which
 * starts null. */
bool dp_mpi_parts(struct dp_mpi_call *call, const struct dp_mpi_layout *layout, struct dp_buffer **parts);
