/* Datatypes for a part of a multidimensional array: a box, or one process's share of a distribution. */
#include "api/mpi/datatypes.h"

/* Of the `size` indexes along a dimension, `block` in every `period` are taken, starting at `first`. */
struct selection {
    int64_t size, first, block, period;
};

/* Null if it is too large. */
static const struct dp_type *select_along(struct dp_heap *heap, const struct dp_type *element,
                                          struct selection along)
{
    ptrdiff_t extent;
    if (__builtin_mul_overflow(along.size, element->extent, &extent))
        return NULL;

    const int64_t first = along.first < along.size ? along.first : along.size;
    const int64_t periods = (along.size - first) / along.period, last = first + periods * along.period;
    const int64_t left = along.size - last < along.block ? along.size - last : along.block;

    const struct dp_part block = {
        .displacement = first * element->extent, .count = (size_t)along.block, .type = element};
    const struct dp_part parts[] = {
        {.count = 1,
         .type = dp_type_strided(heap, block, (size_t)periods, periods ? along.period * element->extent : 0)},
        {.displacement = last * element->extent, .count = (size_t)left, .type = element},
    };
    if (!parts[0].type)
        return NULL;
    const struct dp_part all = {.count = 1, .type = dp_type_listed(heap, parts, DP_COUNT_OF(parts))};
    dp_type_release(parts[0].type);
    if (!all.type)
        return NULL;
    const struct dp_type *selected = dp_type_resized(heap, all, 0, extent);
    dp_type_release(all.type);
    return selected;
}

static const struct dp_type *select_from_array(struct dp_heap *heap, const struct dp_type *element,
                                               const struct selection *selections, int ndims, int order)
{
    const struct dp_type *type = element;
    dp_type_retain(type);
    for (int i = 0; type && i < ndims; i++) {
        const struct dp_type *inner = type;
        type = select_along(heap, inner, selections[order == MPI_ORDER_C ? ndims - 1 - i : i]);
        dp_type_release(inner);
    }
    return type;
}

static bool check_shape(struct dp_mpi_call *call, int ndims, const int sizes[], int order)
{
    if (ndims < 1)
        return dp_mpi_fail(call, MPI_ERR_DIMS, "an array cannot have %d dimensions", ndims);
    if (order != MPI_ORDER_C && order != MPI_ORDER_FORTRAN)
        return dp_mpi_fail(call, MPI_ERR_ARG, "order %d is neither MPI_ORDER_C nor MPI_ORDER_FORTRAN", order);
    if (!dp_mpi_pointer(call, sizes, "the array of sizes"))
        return false;
    for (int i = 0; i < ndims; i++)
        if (sizes[i] < 1)
            return dp_mpi_fail(call, MPI_ERR_ARG, "dimension %d has size %d", i, sizes[i]);
    return true;
}

static bool select_box(struct dp_mpi_call *call, int size, int subsize, int start,
                       struct selection *selection)
{
    if (subsize < 0 || start < 0 || start > size - subsize)
        return dp_mpi_fail(call, MPI_ERR_ARG, "%d elements from index %d do not lie in a dimension of %d",
                           subsize, start, size);
    *selection = (struct selection){.size = size, .first = start, .block = subsize, .period = size};
    return true;
}

int PMPI_Type_create_subarray(int ndims, const int sizes[], const int subsizes[], const int starts[],
                              int order, MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    struct dp_mpi_call call = DP_MPI_CALL(Type_create_subarray);
    const struct dp_type *element = dp_mpi_layout(&call, oldtype);
    if (!element || !check_shape(&call, ndims, sizes, order) ||
        !dp_mpi_pointer(&call, subsizes, "the array of subsizes") ||
        !dp_mpi_pointer(&call, starts, "the array of starts"))
        return dp_mpi_return(&call);

    const struct dp_mpi_contents contents = {
        .combiner = MPI_COMBINER_SUBARRAY,
        .integers = {{&ndims, 1}, {sizes, ndims}, {subsizes, ndims}, {starts, ndims}, {&order, 1}},
        .types = &oldtype,
        .type_count = 1,
    };
    struct selection *selections = DP_NEW_ARRAY(&call.self->heap, struct selection, ndims);
    bool is_valid = true;
    for (int i = 0; is_valid && i < ndims; i++)
        is_valid = select_box(&call, sizes[i], subsizes[i], starts[i], &selections[i]);
    if (is_valid)
        dp_mpi_derive(&call, select_from_array(&call.self->heap, element, selections, ndims, order),
                      &contents, newtype);
    dp_free(selections);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Type_create_subarray);

static bool check_grid(struct dp_mpi_call *call, int size, int rank, int ndims, const int psizes[])
{
    if (size < 1)
        return dp_mpi_fail(call, MPI_ERR_ARG, "a grid cannot have %d processes", size);
    if (rank < 0 || rank >= size)
        return dp_mpi_fail(call, MPI_ERR_RANK, "rank %d is not in a grid of %d processes", rank, size);
    if (!dp_mpi_pointer(call, psizes, "the array of process counts"))
        return false;
    int64_t product = 1;
    for (int i = 0; i < ndims && product > 0 && product <= size; i++)
        product *= psizes[i];
    return product == size ||
           dp_mpi_fail(call, MPI_ERR_ARG, "the dimensions of the grid do not make %d processes", size);
}

/* Every distribution is a cyclic one, with blocks of the right size. */
static bool select_share(struct dp_mpi_call *call, int size, int distribution, int argument, int processes,
                         int coordinate, struct selection *selection)
{
    const bool is_default = argument == MPI_DISTRIBUTE_DFLT_DARG;
    int64_t block;
    if (distribution == MPI_DISTRIBUTE_NONE)
        block = size;
    else if (distribution == MPI_DISTRIBUTE_BLOCK)
        block = is_default ? (size - 1) / processes + 1 : argument;
    else if (distribution == MPI_DISTRIBUTE_CYCLIC)
        block = is_default ? 1 : argument;
    else
        return dp_mpi_fail(call, MPI_ERR_ARG, "%d is not a distribution", distribution);

    if (block < 1 || (distribution == MPI_DISTRIBUTE_BLOCK && block * processes < size))
        return dp_mpi_fail(call, MPI_ERR_ARG, "blocks of %d on %d processes do not cover a dimension of %d",
                           argument, processes, size);
    *selection = (struct selection){
        .size = size, .first = coordinate * block, .block = block, .period = processes * block};
    return true;
}

int PMPI_Type_create_darray(int size, int rank, int ndims, const int gsizes[], const int distribs[],
                            const int dargs[], const int psizes[], int order, MPI_Datatype oldtype,
                            MPI_Datatype *newtype)
{
    struct dp_mpi_call call = DP_MPI_CALL(Type_create_darray);
    const struct dp_type *element = dp_mpi_layout(&call, oldtype);
    if (!element || !check_shape(&call, ndims, gsizes, order) ||
        !check_grid(&call, size, rank, ndims, psizes) ||
        !dp_mpi_pointer(&call, distribs, "the array of distributions") ||
        !dp_mpi_pointer(&call, dargs, "the array of their arguments"))
        return dp_mpi_return(&call);

    const int grid[] = {size, rank, ndims};
    const struct dp_mpi_contents contents = {
        .combiner = MPI_COMBINER_DARRAY,
        .integers =
            {{grid, 3}, {gsizes, ndims}, {distribs, ndims}, {dargs, ndims}, {psizes, ndims}, {&order, 1}},
        .types = &oldtype,
        .type_count = 1,
    };
    struct selection *selections = DP_NEW_ARRAY(&call.self->heap, struct selection, ndims);
    bool is_valid = true;
    /* The grid is in row-major order, whichever the array is in. */
    for (int i = ndims - 1, place = rank; is_valid && i >= 0; place /= psizes[i--])
        is_valid = select_share(&call, gsizes[i], distribs[i], dargs[i], psizes[i], place % psizes[i],
                                &selections[i]);
    if (is_valid)
        dp_mpi_derive(&call, select_from_array(&call.self->heap, element, selections, ndims, order),
                      &contents, newtype);
    dp_free(selections);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Type_create_darray);
