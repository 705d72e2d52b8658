/* A mix of collectives, for accuracy.sh. Usage: collectives ROUNDS DOUBLES */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int size;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (argc != 3)
        return MPI_Abort(MPI_COMM_WORLD, 2);
    const int rounds = atoi(argv[1]), count = atoi(argv[2]);
    double *out = calloc((size_t)count * size, sizeof *out), *in = calloc((size_t)count * size, sizeof *in);
    for (int round = 0; round < rounds; round++) {
        MPI_Allreduce(out, in, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        MPI_Bcast(in, count, MPI_DOUBLE, round % size, MPI_COMM_WORLD);
        MPI_Alltoall(in, count, MPI_DOUBLE, out, count, MPI_DOUBLE, MPI_COMM_WORLD);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    free(out);
    free(in);
    return MPI_Finalize();
}
