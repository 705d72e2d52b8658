/* Checks for programs that use nothing but MPI, and so run under any implementation. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition) require_equal(!!(condition), true, #condition, __FILE__, __LINE__)
#define REQUIRE_EQUAL(actual, expected) require_equal(actual, expected, #actual, __FILE__, __LINE__)
#define REQUIRE_CLASS(call, expected) require_equal(class_of_code(call), expected, #call, __FILE__, __LINE__)

static inline void require_equal(long actual, long expected, const char *what, const char *file, int line)
{
    if (actual == expected)
        return;
    fprintf(stderr, "%s:%d: %s is %ld, not %ld\n", file, line, what, actual, expected);
    exit(EXIT_FAILURE);
}

static inline int class_of_code(int code)
{
    int error_class;
    MPI_Error_class(code, &error_class);
    return error_class;
}

static inline int rank_in(MPI_Comm comm)
{
    int rank;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

static inline int size_of(MPI_Comm comm)
{
    int size;
    MPI_Comm_size(comm, &size);
    return size;
}

/* Ends MPI, and says "ok" once every rank has come this far. */
static inline int finish(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank_in(MPI_COMM_WORLD) == 0)
        puts("ok");
    return MPI_Finalize();
}
