/* Each rank streams numbered messages of every protocol to the next, and checks every word that it receives.
 * Usage: mpi_ordered ROUNDS [RESET_EVERY]
 * With RESET_EVERY, rank 0 resets its own TCP connections that often, behind the library's back. */
#include <mpi.h>
#include <netinet/in.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

enum { BURST = 7, LONGEST = 160000, MOST_DESCRIPTORS = 256 };
static const int lengths[BURST] = {1, 30, 1024, 0, 1025, LONGEST, 8193};
static uint64_t out[BURST][LONGEST], in[BURST][LONGEST];

static uint64_t word_of(int round, int message, int index)
{
    return (uint64_t)round << 40 | (uint64_t)message << 32 | (uint64_t)index;
}

/* Connecting to no address makes Linux reset a connection, and drop what it holds. */
static void reset_connections(void)
{
    for (int descriptor = 3; descriptor < MOST_DESCRIPTORS; descriptor++) {
        struct sockaddr_in peer = {0};
        socklen_t length = sizeof peer;
        if (getpeername(descriptor, (struct sockaddr *)&peer, &length) == 0 && peer.sin_family == AF_INET &&
            connect(descriptor, &(struct sockaddr){.sa_family = AF_UNSPEC}, sizeof(struct sockaddr)) != 0)
            perror("cannot reset a connection");
    }
}

static void check(int round, int message, const MPI_Status *status)
{
    int length, intact = 0;
    MPI_Get_count(status, MPI_UINT64_T, &length);
    while (intact < length && in[message][intact] == word_of(round, message, intact))
        intact++;
    if (length != lengths[message] || intact != length) {
        fprintf(stderr, "round %d, message %d: %d words, %d intact\n", round, message, length, intact);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const int rounds = atoi(argv[1]), reset_every = argc > 2 ? atoi(argv[2]) : 0;
    for (int round = 1; round <= rounds; round++) {
        MPI_Request requests[2 * BURST];
        MPI_Status statuses[2 * BURST];
        for (int message = 0; message < BURST; message++) {
            for (int i = 0; i < lengths[message]; i++)
                out[message][i] = word_of(round, message, i);
            MPI_Irecv(in[message], LONGEST, MPI_UINT64_T, (rank + size - 1) % size, 0, MPI_COMM_WORLD,
                      &requests[message]);
            MPI_Isend(out[message], lengths[message], MPI_UINT64_T, (rank + 1) % size, 0, MPI_COMM_WORLD,
                      &requests[BURST + message]);
        }
        if (rank == 0 && reset_every && round % reset_every == 0)
            reset_connections();
        MPI_Waitall(2 * BURST, requests, statuses);
        for (int message = 0; message < BURST; message++)
            check(round, message, &statuses[message]);
    }
    printf("in order\n");
    MPI_Finalize();
    return 0;
}
