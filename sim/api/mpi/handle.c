/* The table that turns handles into objects, and handles as integers. */
#include "api/mpi/internal.h"

void dp_mpi_add_slot(struct dp_mpi *mpi)
{
    struct dp_mpi_handles *handles = &mpi->handles;
    const uint32_t index = handles->count;
    if (index == DP_MPI_SLOT_LIMIT)
        dp_abort(mpi->self, MPI_ERR_NO_MEM,
                 "%s: %d requests and other objects exist at once, which is the limit", mpi->self->call,
                 DP_MPI_SLOT_LIMIT);
    DP_APPEND(&mpi->self->heap, handles->slots, handles->count,
              (struct dp_mpi_slot){.handle = index, .next_free = index + 1});
}

#define CONVERSIONS(to_integer, from_integer, type, parameter) \
    int PMPI_##to_integer(type parameter)                      \
    {                                                          \
        return (int)(intptr_t)parameter;                       \
    }                                                          \
    type PMPI_##from_integer(int parameter)                    \
    {                                                          \
        return (type)(intptr_t)parameter;                      \
    }                                                          \
    DP_MPI_ALIAS(to_integer);                                  \
    DP_MPI_ALIAS(from_integer)

#define ALL_CONVERSIONS(kind, type, parameter)                  \
    CONVERSIONS(kind##_toint, kind##_fromint, type, parameter); \
    CONVERSIONS(kind##_c2f, kind##_f2c, type, parameter)

ALL_CONVERSIONS(Comm, MPI_Comm, comm);
ALL_CONVERSIONS(Group, MPI_Group, group);
ALL_CONVERSIONS(Type, MPI_Datatype, datatype);
ALL_CONVERSIONS(Op, MPI_Op, op);
ALL_CONVERSIONS(Request, MPI_Request, request);
ALL_CONVERSIONS(Message, MPI_Message, message);
ALL_CONVERSIONS(Info, MPI_Info, info);
ALL_CONVERSIONS(Errhandler, MPI_Errhandler, errhandler);
