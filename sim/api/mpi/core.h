/* What start-up, errors, groups, communicators and topologies need of each other. */
#pragma once

#include "api/mpi/internal.h"

/* A communicator with one user. It takes over the caller's use of `communicator`. */
struct dp_mpi_comm *dp_mpi_comm_predefined(struct dp_comm *communicator, MPI_Comm handle, const char *name);

/* The same for one made from call->comm, whose error handler it inherits. Null for a null communicator. Sets
 * `*handle` either way. */
struct dp_mpi_comm *dp_mpi_comm_derive(struct dp_mpi_call *call, struct dp_comm *communicator,
                                       MPI_Comm *handle);

/* One block of memory, or null for null. */
struct dp_mpi_grid *dp_mpi_grid_copy(struct dp_heap *heap, const struct dp_mpi_grid *grid);

bool dp_mpi_group(struct dp_mpi_call *call, MPI_Group handle, struct dp_group **group);

/* Takes over the caller's use of `group`. */
MPI_Group dp_mpi_group_handle(struct dp_mpi *mpi, struct dp_group *group);

/* MPI_IDENT, MPI_SIMILAR or MPI_UNEQUAL. */
int dp_mpi_group_likeness(struct dp_heap *heap, const struct dp_group *one, const struct dp_group *other);

/* Neither does anything to a predefined handler. */
void dp_mpi_errhandler_retain(struct dp_mpi *mpi, MPI_Errhandler handle);
void dp_mpi_errhandler_release(struct dp_mpi *mpi, MPI_Errhandler handle);

/* "MPI_ERR_RANK" and the like, or null for a code that is none of the standard's classes. */
const char *dp_mpi_class_name(int code);

/* An array of `count` items, where a count of zero needs no array. */
static inline bool dp_mpi_list(struct dp_mpi_call *call, int count, const void *items, const char *name)
{
    if (count < 0)
        return dp_mpi_fail(call, MPI_ERR_ARG, "the length of %s is %d", name, count);
    return count == 0 || dp_mpi_pointer(call, items, name);
}

/* Ends a call whose one result is `value`. */
static inline int dp_mpi_answer(struct dp_mpi_call *call, int *result, const char *name, int value)
{
    if (dp_mpi_pointer(call, result, name))
        *result = value;
    return dp_mpi_return(call);
}

/* The same for a string, which is cut to fit in `room` bytes, and its length. */
static inline int dp_mpi_answer_string(struct dp_mpi_call *call, char *result, size_t room, int *length,
                                       const char *value)
{
    if (dp_mpi_pointer(call, result, "the string") && dp_mpi_pointer(call, length, "resultlen"))
        *length = dp_mpi_copy_string(result, room, value);
    return dp_mpi_return(call);
}

/* Stores the name of an object, cut to fit and without its trailing spaces. */
static inline void dp_mpi_store_name(char *to, size_t room, const char *name)
{
    int length = dp_mpi_copy_string(to, room, name);
    while (length > 0 && to[length - 1] == ' ')
        to[--length] = '\0';
}
