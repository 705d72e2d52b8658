/* The table that turns handles into objects, and handles as integers. */
#include "api/mpi/internal.h"

uintptr_t dp_mpi_handle_new(struct dp_mpi *mpi, enum dp_mpi_kind kind, void *object)
{
    struct dp_mpi_handles *handles = &mpi->handles;
    if (handles->first_free == handles->count) {
        const uint32_t index = handles->count;
        if (index == DP_MPI_SLOT_LIMIT)
            dp_abort(mpi->self, MPI_ERR_NO_MEM,
                     "%s: %d requests and other objects exist at once, which is the limit", mpi->self->call,
                     DP_MPI_SLOT_LIMIT);
        DP_APPEND(&mpi->self->heap, handles->slots, handles->count,
                  (struct dp_mpi_slot){.handle = index, .next_free = index + 1});
    }
    struct dp_mpi_slot *slot = &handles->slots[handles->first_free];
    handles->first_free = slot->next_free;

    /* The count of uses wraps round to 1, which keeps the handle a positive int and above the ABI's. */
    uint32_t handle = slot->handle + DP_MPI_SLOT_LIMIT;
    if (handle > INT32_MAX)
        handle = handle % DP_MPI_SLOT_LIMIT + DP_MPI_SLOT_LIMIT;
    *slot = (struct dp_mpi_slot){.object = object, .handle = handle, .kind = kind};
    return handle;
}

void dp_mpi_handle_free(struct dp_mpi *mpi, uintptr_t handle)
{
    struct dp_mpi_handles *handles = &mpi->handles;
    const uint32_t index = (uint32_t)(handle % DP_MPI_SLOT_LIMIT);
    DP_ASSERT(index < handles->count);
    struct dp_mpi_slot *slot = &handles->slots[index];
    DP_ASSERT(slot->object && slot->handle == handle);
    slot->object = NULL;
    slot->next_free = handles->first_free;
    handles->first_free = index;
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
