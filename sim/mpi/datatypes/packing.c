/* The packed form of data: making it, reading it, and counting what a status says of it. */
#include "mpi/datatypes/datatypes.h"

bool dp_mpi_packed(struct dp_mpi_call *call, const void *packed, int64_t size, int64_t position,
                   size_t needed)
{
    if (!dp_mpi_not_negative(call, size, DP_MPI_ERR_COUNT, "the size of the packed buffer"))
        return false;
    if (position < 0 || position > size)
        return dp_mpi_fail(call, DP_MPI_ERR_ARG,
                           "position %" PRId64 " is outside a buffer of %" PRId64 " bytes", position, size);
    if (needed > (size_t)(size - position))
        return dp_mpi_fail(call, DP_MPI_ERR_TRUNCATE,
                           "the data takes %zu bytes, and the packed buffer has %" PRId64 " left", needed,
                           size - position);
    return needed == 0 || (packed && packed != DP_MPI_IN_PLACE) ||
           dp_mpi_fail(call, DP_MPI_ERR_BUFFER, "the packed buffer is null or MPI_IN_PLACE");
}

static struct dp_buffer take_packed(const void *packed, int64_t *position, size_t size)
{
    const struct dp_buffer taken = dp_buffer_slice(dp_bytes(packed, 0), *position, size);
    *position += (int64_t)size;
    return taken;
}

void dp_mpi_pack(struct dp_mpi_call *call, struct dp_buffer items, void *packed, int64_t size,
                 int64_t *position)
{
    if (dp_mpi_packed(call, packed, size, *position, dp_buffer_size(items)))
        dp_buffer_copy(take_packed(packed, position, dp_buffer_size(items)), items);
}

void dp_mpi_unpack(struct dp_mpi_call *call, const void *packed, int64_t size, int64_t *position,
                   struct dp_buffer items)
{
    if (dp_mpi_packed(call, packed, size, *position, dp_buffer_size(items)))
        dp_buffer_copy(items, take_packed(packed, position, dp_buffer_size(items)));
}

int64_t dp_mpi_pack_size(int64_t count, const struct dp_type *type)
{
    int64_t size;
    return __builtin_mul_overflow(count, type->size, &size) ? DP_MPI_UNDEFINED : size;
}

int64_t dp_mpi_count_items(const struct dp_mpi_status *status, const struct dp_type *type)
{
    const size_t size = dp_mpi_status_size(status);
    if (type->size == 0)
        return 0;
    return size % type->size ? DP_MPI_UNDEFINED : (int64_t)(size / type->size);
}

int64_t dp_mpi_count_elements(const struct dp_mpi_status *status, const struct dp_type *type)
{
    size_t elements;
    return dp_type_count_scalars(type, dp_mpi_status_size(status), &elements) ? (int64_t)elements
                                                                              : DP_MPI_UNDEFINED;
}

void dp_mpi_status_set_elements(struct dp_mpi_call *call, struct dp_mpi_status *status,
                                const struct dp_mpi_recipe *recipe, int64_t count)
{
    size_t size;
    if (dp_type_measure_scalars(recipe->layout, (size_t)count, &size))
        dp_mpi_status_set_size(status, size);
    else
        dp_mpi_fail(call, DP_MPI_ERR_COUNT, "no message of this datatype holds %" PRId64 " elements", count);
}
