/* Cartesian topologies, against coordinates worked out by hand. */
#include "support/require.h"

static void check_dims(int nodes, int count, int *dims, const int *expected)
{
    MPI_Dims_create(nodes, count, dims);
    for (int i = 0; i < count; i++)
        REQUIRE_EQUAL(dims[i], expected[i]);
}

static void dimensions_are_balanced(void)
{
    check_dims(6, 2, (int[]){0, 0}, (int[]){3, 2});
    check_dims(7, 2, (int[]){0, 0}, (int[]){7, 1});
    check_dims(6, 3, (int[]){0, 3, 0}, (int[]){2, 3, 1});
    check_dims(6, 2, (int[]){2, 3}, (int[]){2, 3});
    check_dims(1, 3, (int[]){0, 0, 0}, (int[]){1, 1, 1});
    check_dims(16384, 3, (int[]){0, 0, 0}, (int[]){32, 32, 16});
    check_dims(1000003, 2, (int[]){0, 0}, (int[]){1000003, 1});
#ifdef DOPPEL_MPI_H /* ties, broken as MPICH breaks them */
    check_dims(5616, 4, (int[4]){0}, (int[]){13, 9, 8, 6});
    check_dims(98784, 5, (int[5]){0}, (int[]){14, 14, 9, 8, 7});
#endif
}

static int topology_of(MPI_Comm comm)
{
    int topology;
    MPI_Topo_test(comm, &topology);
    return topology;
}

/* The first dimension is periodic, and the second is not. */
static void check_grid(MPI_Comm grid, int rows, int columns)
{
    const int rank = rank_in(grid), row = rank / columns, column = rank % columns;
    int count, dims[2], periods[2], coords[2], found, source, destination;
    REQUIRE_EQUAL(topology_of(grid), MPI_CART);
    MPI_Cartdim_get(grid, &count);
    REQUIRE_EQUAL(count, 2);
    MPI_Cart_get(grid, 2, dims, periods, coords);
    REQUIRE(dims[0] == rows && dims[1] == columns && periods[0] && !periods[1]);
    REQUIRE(coords[0] == row && coords[1] == column);

    for (int other = 0; other < rows * columns; other++) {
        MPI_Cart_coords(grid, other, 2, coords);
        REQUIRE(coords[0] == other / columns && coords[1] == other % columns);
        coords[0] -= 3 * rows;
        MPI_Cart_rank(grid, coords, &found);
        REQUIRE_EQUAL(found, other);
    }
    for (int step = -5; step <= 5; step++) {
        MPI_Cart_shift(grid, 0, step, &source, &destination);
        REQUIRE_EQUAL(source, (row - step + 5 * rows) % rows * columns + column);
        REQUIRE_EQUAL(destination, (row + step + 5 * rows) % rows * columns + column);
        MPI_Cart_shift(grid, 1, step, &source, &destination);
        REQUIRE_EQUAL(source, column - step >= 0 && column - step < columns ? rank - step : MPI_PROC_NULL);
        REQUIRE_EQUAL(destination,
                      column + step >= 0 && column + step < columns ? rank + step : MPI_PROC_NULL);
    }
}

/* The line through this rank along one axis has `length` ranks, `stride` apart. */
static void check_line(MPI_Comm grid, int axis, int length, int stride)
{
    MPI_Comm line;
    MPI_Cart_sub(grid, (int[]){axis == 0, axis == 1}, &line);
    const int rank = rank_in(grid);
    int found_length, is_periodic, position, first;
    MPI_Cart_get(line, 1, &found_length, &is_periodic, &position);
    REQUIRE(found_length == length && size_of(line) == length && !is_periodic == (axis == 1));
    REQUIRE_EQUAL(position, rank / stride % length);
    MPI_Allreduce(&rank, &first, 1, MPI_INT, MPI_MIN, line);
    REQUIRE_EQUAL(first, rank - position * stride);
    MPI_Comm_free(&line);
}

static void try_grid(int rows, int columns)
{
    const int rank = rank_in(MPI_COMM_WORLD), dims[] = {rows, columns}, periods[] = {1, 0};
    int mapped;
    MPI_Comm grid, copy;
    MPI_Cart_map(MPI_COMM_WORLD, 2, dims, periods, &mapped);
    MPI_Cart_create(MPI_COMM_WORLD, 2, dims, periods, 0, &grid);
    REQUIRE_EQUAL(grid == MPI_COMM_NULL, rank >= rows * columns);
    if (grid == MPI_COMM_NULL)
        return;
    REQUIRE(rank_in(grid) == rank && mapped == rank);
    check_line(grid, 0, rows, columns);
    check_line(grid, 1, columns, 1);

    MPI_Comm_split(grid, 0, 0, &copy);
    REQUIRE_EQUAL(topology_of(copy), MPI_UNDEFINED);
    MPI_Comm_free(&copy);
    MPI_Comm_dup(grid, &copy);
    MPI_Comm_free(&grid);
    check_grid(copy, rows, columns);
    MPI_Comm_free(&copy);
}

static void no_dimensions_make_one_rank(void)
{
    int none = 0, count;
    MPI_Comm point;
    MPI_Cart_create(MPI_COMM_WORLD, 0, &none, &none, 0, &point);
    REQUIRE_EQUAL(point != MPI_COMM_NULL, rank_in(MPI_COMM_WORLD) == 0);
    if (point == MPI_COMM_NULL)
        return;
    MPI_Cartdim_get(point, &count);
    REQUIRE(count == 0 && size_of(point) == 1);
    MPI_Comm_free(&point);
}

static void a_grid_that_is_too_large_is_null(void)
{
#ifdef DOPPEL_MPI_H
    MPI_Comm grid = MPI_COMM_WORLD;
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    REQUIRE(MPI_Cart_create(MPI_COMM_SELF, 1, (int[]){2}, (int[]){0}, 0, &grid) != MPI_SUCCESS);
    REQUIRE(grid == MPI_COMM_NULL);
#endif
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    dimensions_are_balanced();
    const int size = size_of(MPI_COMM_WORLD);
    for (int rows = 1; rows <= size && rows <= 4; rows++)
        try_grid(rows, size / rows);
    no_dimensions_make_one_rank();
    a_grid_that_is_too_large_is_null();
    return finish();
}
