/* Two ranks swap long messages. A limit on the size of files leaves the second no memory to share, so it
 * sends over TCP while the first sends through shared memory. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { SIZE = 4 << 20, FILE_LIMIT = 65536 };
static char out[SIZE], in[SIZE];

/* A barrier in which no message moves, so that neither hears from the other before it connects. */
static void meet(int rank)
{
    static const char *const marks[] = {"joined-0", "joined-1"};
    FILE *mark = fopen(marks[rank], "w");
    if (!mark || fclose(mark) != 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
    while (access(marks[!rank], F_OK) != 0)
        usleep(1000);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1 && setrlimit(RLIMIT_FSIZE, &(struct rlimit){FILE_LIMIT, FILE_LIMIT}) != 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
    memset(out, 1, SIZE);
    meet(rank);
    MPI_Request request;
    MPI_Isend(out, SIZE, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, &request);
    MPI_Recv(in, SIZE, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return memcmp(in, out, SIZE) != 0;
}
