/* Cartesian topologies. Ranks fill a grid in row-major order, and are never reordered. */
#include "api/mpi/core.h"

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

/* Sets call->comm. */
static bool check_cartesian(struct dp_mpi_call *call, MPI_Comm comm)
{
    return dp_mpi_comm(call, comm) &&
           (call->comm->grid ||
            dp_mpi_fail(call, MPI_ERR_TOPOLOGY, "the communicator has no Cartesian topology"));
}

/* An array with an item for each axis of call->comm. */
static bool check_per_axis(struct dp_mpi_call *call, int room, const int *items, const char *name)
{
    const int count = call->comm->grid->axis_count;
    if (room < count)
        return dp_mpi_fail(call, MPI_ERR_ARG, "maxdims is %d, and the grid has %d dimensions", room, count);
    return dp_mpi_list(call, count, items, name);
}

/* A grid that fits in call->comm. Sets `rank` to the caller's in it, or MPI_UNDEFINED. */
static bool place_in_grid(struct dp_mpi_call *call, int ndims, const int dims[], const int periods[],
                          int *rank)
{
    if (ndims < 0)
        return dp_mpi_fail(call, MPI_ERR_DIMS, "ndims is %d", ndims);
    if (!dp_mpi_list(call, ndims, dims, "dims") || !dp_mpi_list(call, ndims, periods, "periods"))
        return false;
    const struct dp_comm *communicator = call->comm->communicator;
    int64_t size = 1;
    for (int axis = 0; axis < ndims; axis++) {
        if (dims[axis] <= 0)
            return dp_mpi_fail(call, MPI_ERR_DIMS, "dims[%d] is %d", axis, dims[axis]);
        size *= dims[axis];
        if (size > communicator->size)
            return dp_mpi_fail(call, MPI_ERR_ARG, "the grid needs more than the communicator's %d ranks",
                               communicator->size);
    }
    *rank = communicator->rank < size ? communicator->rank : MPI_UNDEFINED;
    return true;
}

/* Splits call->comm. Returns the new communicator's grid, with room for `axis_count` axes and none in it yet,
 * or null if this rank is left out. */
static struct dp_mpi_grid *split_for_grid(struct dp_mpi_call *call, int colour, int axis_count,
                                          MPI_Comm *handle)
{
    struct dp_mpi_comm *comm =
        dp_mpi_comm_derive(call, dp_comm_split(call->comm->communicator, colour, 0), handle);
    if (!comm)
        return NULL;
    comm->grid = dp_alloc(&call->self->heap, grid_bytes(axis_count));
    return comm->grid;
}

int PMPI_Cart_create(MPI_Comm comm_old, int ndims, const int dims[], const int periods[], int reorder,
                     MPI_Comm *comm_cart)
{
    (void)reorder;
    struct dp_mpi_call call = DP_MPI_CALL(Cart_create);
    int rank;
    if (dp_mpi_comm(&call, comm_old) && place_in_grid(&call, ndims, dims, periods, &rank) &&
        dp_mpi_pointer(&call, comm_cart, "comm_cart")) {
        struct dp_mpi_grid *grid =
            split_for_grid(&call, rank == MPI_UNDEFINED ? MPI_UNDEFINED : 0, ndims, comm_cart);
        for (int axis = 0; grid && axis < ndims; axis++)
            grid->axes[grid->axis_count++] = (struct axis){dims[axis], periods[axis] != 0};
    } else if (comm_cart) {
        *comm_cart = MPI_COMM_NULL; /* as in MPICH */
    }
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Cart_create);

int PMPI_Cart_map(MPI_Comm comm, int ndims, const int dims[], const int periods[], int *newrank)
{
    struct dp_mpi_call call = DP_MPI_CALL(Cart_map);
    if (dp_mpi_comm(&call, comm) && dp_mpi_pointer(&call, newrank, "newrank"))
        place_in_grid(&call, ndims, dims, periods, newrank);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Cart_map);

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
    return any_remains || rank == 0 ? subgrid : MPI_UNDEFINED;
}

int PMPI_Cart_sub(MPI_Comm comm, const int remain_dims[], MPI_Comm *newcomm)
{
    struct dp_mpi_call call = DP_MPI_CALL(Cart_sub);
    if (check_cartesian(&call, comm) &&
        dp_mpi_list(&call, call.comm->grid->axis_count, remain_dims, "remain_dims") &&
        dp_mpi_pointer(&call, newcomm, "newcomm")) {
        const struct dp_mpi_grid *whole = call.comm->grid;
        const int subgrid = subgrid_of(whole, remain_dims, call.comm->communicator->rank);
        struct dp_mpi_grid *part = split_for_grid(&call, subgrid, whole->axis_count, newcomm);
        for (int axis = 0; part && axis < whole->axis_count; axis++)
            if (remain_dims[axis])
                part->axes[part->axis_count++] = whole->axes[axis];
    }
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Cart_sub);

int PMPI_Topo_test(MPI_Comm comm, int *status)
{
    struct dp_mpi_call call = DP_MPI_CALL(Topo_test);
    if (dp_mpi_comm(&call, comm) && dp_mpi_pointer(&call, status, "status"))
        *status = call.comm->grid ? MPI_CART : MPI_UNDEFINED;
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Topo_test);

int PMPI_Cartdim_get(MPI_Comm comm, int *ndims)
{
    struct dp_mpi_call call = DP_MPI_CALL(Cartdim_get);
    if (check_cartesian(&call, comm) && dp_mpi_pointer(&call, ndims, "ndims"))
        *ndims = call.comm->grid->axis_count;
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Cartdim_get);

int PMPI_Cart_get(MPI_Comm comm, int maxdims, int dims[], int periods[], int coords[])
{
    struct dp_mpi_call call = DP_MPI_CALL(Cart_get);
    if (check_cartesian(&call, comm) && check_per_axis(&call, maxdims, dims, "dims") &&
        check_per_axis(&call, maxdims, periods, "periods") &&
        check_per_axis(&call, maxdims, coords, "coords")) {
        const struct dp_mpi_grid *grid = call.comm->grid;
        for (int axis = 0; axis < grid->axis_count; axis++) {
            dims[axis] = grid->axes[axis].length;
            periods[axis] = grid->axes[axis].is_periodic;
            coords[axis] = coordinate_of(grid, axis, call.comm->communicator->rank);
        }
    }
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Cart_get);

static bool find_rank(struct dp_mpi_call *call, const int coords[], int *rank)
{
    const struct dp_mpi_grid *grid = call->comm->grid;
    int found = 0;
    for (int axis = 0; axis < grid->axis_count; axis++) {
        int64_t coordinate = coords[axis];
        if (!wrap(grid->axes[axis], &coordinate))
            return dp_mpi_fail(call, MPI_ERR_ARG,
                               "coords[%d] is %d, in a dimension of %d that is not periodic", axis,
                               coords[axis], grid->axes[axis].length);
        found = found * grid->axes[axis].length + (int)coordinate;
    }
    *rank = found;
    return true;
}

int PMPI_Cart_rank(MPI_Comm comm, const int coords[], int *rank)
{
    struct dp_mpi_call call = DP_MPI_CALL(Cart_rank);
    if (check_cartesian(&call, comm) && dp_mpi_list(&call, call.comm->grid->axis_count, coords, "coords") &&
        dp_mpi_pointer(&call, rank, "rank"))
        find_rank(&call, coords, rank);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Cart_rank);

int PMPI_Cart_coords(MPI_Comm comm, int rank, int maxdims, int coords[])
{
    struct dp_mpi_call call = DP_MPI_CALL(Cart_coords);
    if (!check_cartesian(&call, comm) || !check_per_axis(&call, maxdims, coords, "coords"))
        return dp_mpi_return(&call);
    if (rank < 0 || rank >= call.comm->communicator->size)
        dp_mpi_fail(&call, MPI_ERR_RANK, "there is no rank %d in a grid of %d", rank,
                    call.comm->communicator->size);
    else
        for (int axis = 0; axis < call.comm->grid->axis_count; axis++)
            coords[axis] = coordinate_of(call.comm->grid, axis, rank);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Cart_coords);

static int neighbour(const struct dp_mpi_comm *comm, int axis, int64_t distance)
{
    const int here = coordinate_of(comm->grid, axis, comm->communicator->rank);
    int64_t there = here + distance;
    if (!wrap(comm->grid->axes[axis], &there))
        return MPI_PROC_NULL;
    return comm->communicator->rank + ((int)there - here) * stride_of(comm->grid, axis);
}

int PMPI_Cart_shift(MPI_Comm comm, int direction, int disp, int *rank_source, int *rank_dest)
{
    struct dp_mpi_call call = DP_MPI_CALL(Cart_shift);
    if (!check_cartesian(&call, comm) || !dp_mpi_pointer(&call, rank_source, "rank_source") ||
        !dp_mpi_pointer(&call, rank_dest, "rank_dest"))
        return dp_mpi_return(&call);
    if (direction < 0 || direction >= call.comm->grid->axis_count) {
        dp_mpi_fail(&call, MPI_ERR_ARG, "there is no direction %d in a grid of %d dimensions", direction,
                    call.comm->grid->axis_count);
    } else {
        *rank_source = neighbour(call.comm, direction, -(int64_t)disp);
        *rank_dest = neighbour(call.comm, direction, disp);
    }
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Cart_shift);
