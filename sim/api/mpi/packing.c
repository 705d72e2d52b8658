/* The packed form of data: making it, reading it, and counting what a status says of it. */
#include "api/mpi/datatypes.h"

bool dp_mpi_packed(struct dp_mpi_call *call, const void *packed, MPI_Aint size, MPI_Aint position,
                   size_t needed)
{
    if (!dp_mpi_not_negative(call, size, MPI_ERR_COUNT, "the size of the packed buffer"))
        return false;
    if (position < 0 || position > size)
        return dp_mpi_fail(call, MPI_ERR_ARG, "position %td is outside a buffer of %td bytes", position,
                           size);
    if (needed > (size_t)(size - position))
        return dp_mpi_fail(call, MPI_ERR_TRUNCATE,
                           "the data takes %zu bytes, and the packed buffer has %td left", needed,
                           size - position);
    return needed == 0 || (packed && packed != MPI_IN_PLACE) ||
           dp_mpi_fail(call, MPI_ERR_BUFFER, "the packed buffer is null or MPI_IN_PLACE");
}

static bool check_packed(struct dp_mpi_call *call, const void *packed, int size, const int *position,
                         struct dp_buffer items)
{
    return dp_mpi_pointer(call, position, "position") &&
           dp_mpi_packed(call, packed, size, *position, dp_buffer_size(items));
}

static struct dp_buffer take_packed(const void *packed, int *position, size_t size)
{
    const struct dp_buffer taken = dp_buffer_slice(dp_bytes(packed, 0), *position, size);
    *position += (int)size;
    return taken;
}

int PMPI_Pack(const void *inbuf, int incount, MPI_Datatype datatype, void *outbuf, int outsize, int *position,
              MPI_Comm comm)
{
    struct dp_mpi_call call = DP_MPI_CALL(Pack);
    struct dp_buffer items;
    if (dp_mpi_comm(&call, comm) && dp_mpi_buffer(&call, inbuf, incount, datatype, &items) &&
        check_packed(&call, outbuf, outsize, position, items))
        dp_buffer_copy(take_packed(outbuf, position, dp_buffer_size(items)), items);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Pack);

int PMPI_Unpack(const void *inbuf, int insize, int *position, void *outbuf, int outcount,
                MPI_Datatype datatype, MPI_Comm comm)
{
    struct dp_mpi_call call = DP_MPI_CALL(Unpack);
    struct dp_buffer items;
    if (dp_mpi_comm(&call, comm) && dp_mpi_buffer(&call, outbuf, outcount, datatype, &items) &&
        check_packed(&call, inbuf, insize, position, items))
        dp_buffer_copy(items, take_packed(inbuf, position, dp_buffer_size(items)));
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Unpack);

int PMPI_Pack_size(int incount, MPI_Datatype datatype, MPI_Comm comm, int *size)
{
    struct dp_mpi_call call = DP_MPI_CALL(Pack_size);
    const struct dp_type *type = dp_mpi_comm(&call, comm) ? dp_mpi_layout(&call, datatype) : NULL;
    if (type && dp_mpi_not_negative(&call, incount, MPI_ERR_COUNT, "the count") &&
        dp_mpi_pointer(&call, size, "size") && __builtin_mul_overflow(incount, type->size, size))
        *size = MPI_UNDEFINED;
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Pack_size);

/* The type's layout, or null if an argument is bad. */
static const struct dp_type *check_counting(struct dp_mpi_call *call, const MPI_Status *status,
                                            MPI_Datatype datatype, const void *count)
{
    return dp_mpi_pointer(call, status, "status") && dp_mpi_pointer(call, count, "count")
               ? dp_mpi_layout(call, datatype)
               : NULL;
}

static int count_items(const struct dp_type *type, size_t size)
{
    if (type->size == 0)
        return 0;
    return size % type->size ? MPI_UNDEFINED : dp_mpi_int_or_undefined(size / type->size);
}

int PMPI_Get_count(const MPI_Status *status, MPI_Datatype datatype, int *count)
{
    struct dp_mpi_call call = DP_MPI_CALL(Get_count);
    const struct dp_type *type = check_counting(&call, status, datatype, count);
    if (type)
        *count = count_items(type, dp_mpi_status_size(status));
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Get_count);

static MPI_Count count_elements(const struct dp_type *type, size_t size)
{
    size_t elements;
    return dp_type_count_scalars(type, size, &elements) ? (MPI_Count)elements : MPI_UNDEFINED;
}

int PMPI_Get_elements(const MPI_Status *status, MPI_Datatype datatype, int *count)
{
    struct dp_mpi_call call = DP_MPI_CALL(Get_elements);
    const struct dp_type *type = check_counting(&call, status, datatype, count);
    if (type)
        *count = dp_mpi_int_or_undefined((size_t)count_elements(type, dp_mpi_status_size(status)));
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Get_elements);

int PMPI_Get_elements_x(const MPI_Status *status, MPI_Datatype datatype, MPI_Count *count)
{
    struct dp_mpi_call call = DP_MPI_CALL(Get_elements_x);
    const struct dp_type *type = check_counting(&call, status, datatype, count);
    if (type)
        *count = count_elements(type, dp_mpi_status_size(status));
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Get_elements_x);

static int set_elements(struct dp_mpi_call call, MPI_Status *status, MPI_Datatype datatype, MPI_Count count)
{
    const struct dp_type *type = dp_mpi_layout(&call, datatype);
    if (type && dp_mpi_pointer(&call, status, "status") &&
        dp_mpi_not_negative(&call, count, MPI_ERR_COUNT, "the count")) {
        size_t size;
        if (dp_type_measure_scalars(type, (size_t)count, &size))
            dp_mpi_status_set_size(status, size);
        else
            dp_mpi_fail(&call, MPI_ERR_COUNT, "no message of this datatype holds %lld elements",
                        (long long)count);
    }
    return dp_mpi_return(&call);
}

int PMPI_Status_set_elements(MPI_Status *status, MPI_Datatype datatype, int count)
{
    return set_elements(DP_MPI_CALL(Status_set_elements), status, datatype, count);
}
DP_MPI_ALIAS(Status_set_elements);

int PMPI_Status_set_elements_x(MPI_Status *status, MPI_Datatype datatype, MPI_Count count)
{
    return set_elements(DP_MPI_CALL(Status_set_elements_x), status, datatype, count);
}
DP_MPI_ALIAS(Status_set_elements_x);
