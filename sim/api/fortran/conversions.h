/* What the generated bindings need to turn Fortran's arguments into C's. They are linked into the program, so
 * they use nothing but public calls. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Starts to define a call under gfortran's names for it and for its profiling twin. */
#define BINDING(result, name, parameters)                                            \
    result pmpi_##name##_ parameters;                                                \
    result mpi_##name##_ parameters __attribute__((weak, alias("pmpi_" #name "_"))); \
    result pmpi_##name##_ parameters

/* The common block of mpif.h. Only the addresses of its variables mean anything. */
extern struct sentinels {
    int bottom, in_place, unweighted;
    int status_ignore[MPI_F_STATUS_SIZE], statuses_ignore[MPI_F_STATUS_SIZE];
} doppel_mpi_;

/* Every handle of Doppel's is an int that is cast to a pointer. */
#define HANDLE_FROM(type, integer) ((type)(intptr_t)(integer))
#define INTEGER_FROM(handle) ((int)(intptr_t)(handle))

/* Declares `handles`, which the caller frees. */
#define HANDLES_FROM(type, handles, integers, length) \
    type *handles = allocate(length, sizeof(type));   \
    for (int i = 0; i < (length); i++)                \
    (handles)[i] = HANDLE_FROM(type, (integers)[i])

#define HANDLES_TO(integers, handles, length) \
    for (int i = 0; i < (length); i++)        \
    (integers)[i] = INTEGER_FROM((handles)[i])

/* A negative count is for the call itself to refuse. */
static inline void *allocate(int count, size_t size)
{
    void *memory = calloc(count > 0 ? (size_t)count : 1, size);
    if (!memory) {
        fprintf(stderr, "doppel: no memory for %d handles\n", count);
        PMPI_Abort(MPI_COMM_WORLD, MPI_ERR_NO_MEM);
        abort();
    }
    return memory;
}

static inline bool is_in_place(const void *buffer)
{
    return buffer == &doppel_mpi_.in_place;
}

static inline void *buffer_from(void *buffer)
{
    if (is_in_place(buffer))
        return MPI_IN_PLACE;
    return buffer == &doppel_mpi_.bottom ? MPI_BOTTOM : buffer;
}

/* A status has the same layout in both languages. */
static inline MPI_Status *status_from(int *status)
{
    const bool is_ignored = status == doppel_mpi_.status_ignore || status == doppel_mpi_.statuses_ignore;
    return is_ignored ? MPI_STATUS_IGNORE : (MPI_Status *)status;
}

/* C passes the address of a datatype's handle, where Fortran finds its integer. */
static inline MPI_User_function *operator_from(MPI_User_function *function)
{
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a handle must begin with its integer");
    return function;
}

/* 0 for what is not a communicator. */
static inline int size_of(int comm)
{
    int size = 0;
    PMPI_Comm_size(HANDLE_FROM(MPI_Comm, comm), &size);
    return size;
}

static inline void pad(char *string, size_t length, const char *text)
{
    memset(string, ' ', length);
    memcpy(string, text, strnlen(text, length));
}
