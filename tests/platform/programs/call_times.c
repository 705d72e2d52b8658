/* Prints how long single calls take. Rank 1 receives 5 s after rank 0 has sent. Usage: call_times BYTES */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define TIME(name, call)                              \
    do {                                              \
        const double start = MPI_Wtime();             \
        call;                                         \
        printf(name " %.12f\n", MPI_Wtime() - start); \
    } while (0)

int main(int argc, char **argv)
{
    int rank, found;
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const int size = atoi(argv[1]);
    char *bytes = calloc((size_t)size + 1, 1);
    if (rank == 0) {
        printf("started %.12f\n", MPI_Wtime());
        TIME("clock", (void)0);
        TIME("probe", MPI_Iprobe(1, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE));
        TIME("blocking", MPI_Send(bytes, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD));
        TIME("immediate", MPI_Issend(bytes, size, MPI_BYTE, 1, 1, MPI_COMM_WORLD, &request));
        TIME("test", MPI_Test(&request, &found, MPI_STATUS_IGNORE));
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        sleep(5);
        TIME("receive", MPI_Recv(bytes, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
        sleep(5);
        MPI_Recv(bytes, size, MPI_BYTE, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    free(bytes);
    MPI_Finalize();
    return 0;
}
