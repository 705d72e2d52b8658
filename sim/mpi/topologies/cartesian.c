#include "mpi/topologies/topologies.h"

struct axis {
    int length;
    bool is_periodic;
};

struct dp_mpi_grid {
    int axis_count;
    struct axis axes[];
};

static size_t grid_bytes(int axis_count)
{
    return sizeof(struct dp_mpi_grid) + (size_t)axis_count * sizeof(struct axis);
}

struct dp_mpi_grid *dp_mpi_grid_copy(struct dp_heap *heap, const struct dp_mpi_grid *grid)
{
    if (!grid)
        return NULL;
    const size_t size = grid_bytes(grid->axis_count);
    return memcpy(dp_alloc(heap, size), grid, size);
}

/* How far apart in rank neighbours along an axis are. */
static int stride_of(const struct dp_mpi_grid *grid, int axis)
{
    int stride = 1;
    for (int later = axis + 1; later < grid->axis_count; later++)
        stride *= grid->axes[later].length;
    return stride;
}

static int coordinate_of(const struct dp_mpi_grid *grid, int axis, int rank)
{
    return rank / stride_of(grid, axis) % grid->axes[axis].length;
}

/* Brings a coordinate onto its axis. False if it lies beyond an end that does not wrap round. */
static bool wrap(struct axis axis, int64_t *coordinate)
{
    if (axis.is_periodic)
        *coordinate = (*coordinate % axis.length + axis.length) % axis.length;
    return *coordinate >= 0 && *coordinate < axis.length;
}

bool dp_mpi_is_cartesian(struct dp_mpi_call *call)
{
    return call->comm->grid ||
           dp_mpi_fail(call, DP_MPI_ERR_TOPOLOGY, "the communicator has no Cartesian topology");
}

/* An array with an item for each axis of call->comm. */
static bool check_per_axis(struct dp_mpi_call *call, int room, const int *items, const char *name)
{
    const int count = call->comm->grid->axis_count;
    if (room < count)
        return dp_mpi_fail(call, DP_MPI_ERR_ARG, "maxdims is %d, and the grid has %d dimensions", room,
                           count);
    return dp_mpi_array(call, count, items, name);
}

bool dp_mpi_cart_map(struct dp_mpi_call *call, int ndims, const int dims[], int *rank)
{
    const struct dp_comm *communicator = call->comm->communicator;
    int64_t size = 1;
    for (int axis = 0; axis < ndims; axis++) {
        if (dims[axis] <= 0)
            return dp_mpi_fail(call, DP_MPI_ERR_DIMS, "dims[%d] is %d", axis, dims[axis]);
        size *= dims[axis];
        if (size > communicator->size)
            return dp_mpi_fail(call, DP_MPI_ERR_ARG, "the grid needs more than the communicator's %d ranks",
                               communicator->size);
    }
    *rank = communicator->rank < size ? communicator->rank : DP_MPI_UNDEFINED;
    return true;
}

/* Splits call->comm. Returns the new communicator's grid, with room for `axis_count` axes and none in it yet,
 * or null if this rank is left out. */
static struct dp_mpi_grid *split_for_grid(struct dp_mpi_call *call, int colour, int axis_count,
                                          struct dp_mpi_comm **made)
{
    dp_mpi_comm_split(call, colour, 0, made);
    if (!*made)
        return NULL;
    return (*made)->grid = dp_alloc(&call->self->heap, grid_bytes(axis_count));
}

void dp_mpi_cart_create(struct dp_mpi_call *call, int ndims, const int dims[], const int periods[],
                        struct dp_mpi_comm **made)
{
    int rank;
    if (!dp_mpi_cart_map(call, ndims, dims, &rank))
        return;
    struct dp_mpi_grid *grid =
        split_for_grid(call, rank == DP_MPI_UNDEFINED ? DP_MPI_UNDEFINED : 0, ndims, made);
    for (int axis = 0; grid && axis < ndims; axis++)
        grid->axes[grid->axis_count++] = (struct axis){dims[axis], periods[axis] != 0};
}

/* Ranks share a subgrid if they agree on the axes that are dropped. With no axis left, there is one grid of
 * one rank, as from MPI_Cart_create with no dimensions. */
static int subgrid_of(const struct dp_mpi_grid *grid, const int remains[], int rank)
{
    int subgrid = 0;
    bool any_remains = false;
    for (int axis = 0; axis < grid->axis_count; axis++)
        if (remains[axis])
            any_remains = true;
        else
            subgrid = subgrid * grid->axes[axis].length + coordinate_of(grid, axis, rank);
    return any_remains || rank == 0 ? subgrid : DP_MPI_UNDEFINED;
}

void dp_mpi_cart_sub(struct dp_mpi_call *call, const int remains[], struct dp_mpi_comm **made)
{
    const struct dp_mpi_grid *whole = call->comm->grid;
    if (!dp_mpi_array(call, whole->axis_count, remains, "remain_dims"))
        return;
    const int subgrid = subgrid_of(whole, remains, call->comm->communicator->rank);
    struct dp_mpi_grid *part = split_for_grid(call, subgrid, whole->axis_count, made);
    for (int axis = 0; part && axis < whole->axis_count; axis++)
        if (remains[axis])
            part->axes[part->axis_count++] = whole->axes[axis];
}

void dp_mpi_cartdim_get(struct dp_mpi_call *call, int *ndims)
{
    *ndims = call->comm->grid->axis_count;
}

void dp_mpi_cart_get(struct dp_mpi_call *call, int room, int dims[], int periods[], int coords[])
{
    if (!check_per_axis(call, room, dims, "dims") || !check_per_axis(call, room, periods, "periods") ||
        !check_per_axis(call, room, coords, "coords"))
        return;
    const struct dp_mpi_grid *grid = call->comm->grid;
    for (int axis = 0; axis < grid->axis_count; axis++) {
        dims[axis] = grid->axes[axis].length;
        periods[axis] = grid->axes[axis].is_periodic;
        coords[axis] = coordinate_of(grid, axis, call->comm->communicator->rank);
    }
}

static bool find_rank(struct dp_mpi_call *call, const int coords[], int *rank)
{
    const struct dp_mpi_grid *grid = call->comm->grid;
    int found = 0;
    for (int axis = 0; axis < grid->axis_count; axis++) {
        int64_t coordinate = coords[axis];
        if (!wrap(grid->axes[axis], &coordinate))
            return dp_mpi_fail(call, DP_MPI_ERR_ARG,
                               "coords[%d] is %d, in a dimension of %d that is not periodic", axis,
                               coords[axis], grid->axes[axis].length);
        found = found * grid->axes[axis].length + (int)coordinate;
    }
    *rank = found;
    return true;
}

void dp_mpi_cart_rank(struct dp_mpi_call *call, const int coords[], int *rank)
{
    if (dp_mpi_array(call, call->comm->grid->axis_count, coords, "coords"))
        find_rank(call, coords, rank);
}

void dp_mpi_cart_coords(struct dp_mpi_call *call, int rank, int room, int coords[])
{
    const int size = call->comm->communicator->size;
    if (!check_per_axis(call, room, coords, "coords"))
        return;
    if (rank < 0 || rank >= size)
        dp_mpi_fail(call, DP_MPI_ERR_RANK, "there is no rank %d in a grid of %d", rank, size);
    else
        for (int axis = 0; axis < call->comm->grid->axis_count; axis++)
            coords[axis] = coordinate_of(call->comm->grid, axis, rank);
}

static int neighbour(const struct dp_mpi_comm *comm, int axis, int64_t distance)
{
    const int here = coordinate_of(comm->grid, axis, comm->communicator->rank);
    int64_t there = here + distance;
    if (!wrap(comm->grid->axes[axis], &there))
        return DP_MPI_PROC_NULL;
    return comm->communicator->rank + ((int)there - here) * stride_of(comm->grid, axis);
}

void dp_mpi_cart_shift(struct dp_mpi_call *call, int axis, int distance, int *source, int *destination)
{
    if (axis < 0 || axis >= call->comm->grid->axis_count) {
        dp_mpi_fail(call, DP_MPI_ERR_ARG, "there is no direction %d in a grid of %d dimensions", axis,
                    call->comm->grid->axis_count);
        return;
    }
    *source = neighbour(call->comm, axis, -(int64_t)distance);
    *destination = neighbour(call->comm, axis, distance);
}
