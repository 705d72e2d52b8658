/* A profiler sees each of the program's calls once, and none of the library's own. */
#include "support/require.h"

static int sends, barriers, duplicates;

int MPI_Send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    sends++;
    return PMPI_Send(buf, count, datatype, dest, tag, comm);
}

int MPI_Barrier(MPI_Comm comm)
{
    barriers++;
    return PMPI_Barrier(comm);
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *newcomm)
{
    duplicates++;
    return PMPI_Comm_dup(comm, newcomm);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm copy, part;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_split(copy, 0, 0, &part);
    MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, part);
    MPI_Bcast(&argc, 1, MPI_INT, 0, part);
    MPI_Comm_free(&part);
    MPI_Comm_free(&copy);
    finish();
    REQUIRE(sends == 1 && barriers == 1 && duplicates == 1);
    return 0;
}
