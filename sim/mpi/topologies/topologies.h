/* Cartesian topologies. Ranks fill a grid in row-major order, and are never reordered. */
#pragma once

#include "mpi/communicators/communicators.h"

/* One block of memory, or null for null. */
struct dp_mpi_grid *dp_mpi_grid_copy(struct dp_heap *heap, const struct dp_mpi_grid *grid);

void dp_mpi_dims_create(struct dp_mpi_call *call, int nnodes, int ndims, int dims[]);
void dp_mpi_cart_create(struct dp_mpi_call *call, int ndims, const int dims[], const int periods[],
                        struct dp_mpi_comm **made);

/* False unless the grid fits in call->comm. */
bool dp_mpi_cart_map(struct dp_mpi_call *call, int ndims, const int dims[], int *rank);

/* A check of call->comm, which the calls below must have passed. They check their own arrays. */
bool dp_mpi_is_cartesian(struct dp_mpi_call *call);

void dp_mpi_cart_sub(struct dp_mpi_call *call, const int remains[], struct dp_mpi_comm **made);
void dp_mpi_cartdim_get(struct dp_mpi_call *call, int *ndims);
void dp_mpi_cart_get(struct dp_mpi_call *call, int room, int dims[], int periods[], int coords[]);
void dp_mpi_cart_rank(struct dp_mpi_call *call, const int coords[], int *rank);
void dp_mpi_cart_coords(struct dp_mpi_call *call, int rank, int room, int coords[]);
void dp_mpi_cart_shift(struct dp_mpi_call *call, int axis, int distance, int *source, int *destination);
