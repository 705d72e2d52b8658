/* After SECONDS, starts messages of BYTES all at once. Each receiver prints how long it waited.
 * Usage: transfers SECONDS BYTES FROM:TO... */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, count = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const int size = atoi(argv[2]);
    char *out = calloc((size_t)size + 1, 1), *in = malloc((size_t)size + 1);
    MPI_Request *sends = calloc((size_t)argc, sizeof(MPI_Request));
    usleep((useconds_t)(1e6 * atof(argv[1])));
    const double start = MPI_Wtime();
    for (int i = 3, from, to; i < argc && sscanf(argv[i], "%d:%d", &from, &to) == 2; i++)
        if (rank == from)
            MPI_Isend(out, size, MPI_BYTE, to, 0, MPI_COMM_WORLD, &sends[count++]);
    for (int i = 3, from, to; i < argc && sscanf(argv[i], "%d:%d", &from, &to) == 2; i++) {
        if (rank == to) {
            MPI_Recv(in, size, MPI_BYTE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            printf("%s %.12f\n", argv[i], MPI_Wtime() - start);
        }
    }
    MPI_Waitall(count, sends, MPI_STATUSES_IGNORE);
    free(sends);
    free(in);
    free(out);
    MPI_Finalize();
    return 0;
}
