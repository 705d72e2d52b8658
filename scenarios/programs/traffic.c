/* One pattern of messages and no computation, for studies of networks and protocols. Plain MPI.
 *
 *     traffic PATTERN BYTES ROUNDS
 *
 *     neighbours  each rank swaps BYTES with the ranks before and after it
 *     alltoall    each rank sends BYTES to every other
 *     allreduce   all sum a vector of BYTES
 *     ladder      pairs bounce messages of 1 KiB, 2 KiB, 4 KiB and so on up to BYTES
 */
#include <limits.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LOWEST_RUNG = 1024 };

static int rank, ranks;

static void neighbours(void *out, void *in, int bytes)
{
    const int before = (rank + ranks - 1) % ranks, after = (rank + 1) % ranks;
    MPI_Sendrecv(out, bytes, MPI_BYTE, after, 0, in, bytes, MPI_BYTE, before, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Sendrecv(out, bytes, MPI_BYTE, before, 0, in, bytes, MPI_BYTE, after, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

static void alltoall(void *out, void *in, int bytes)
{
    MPI_Alltoall(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, MPI_COMM_WORLD);
}

static void allreduce(void *out, void *in, int bytes)
{
    MPI_Allreduce(out, in, bytes / (int)sizeof(double), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void ladder(void *out, void *in, int bytes)
{
    const int partner = (rank ^ 1) < ranks ? rank ^ 1 : MPI_PROC_NULL;
    for (long rung = LOWEST_RUNG; rung <= bytes; rung *= 2) {
        if (rank % 2 == 0)
            MPI_Send(out, (int)rung, MPI_BYTE, partner, 0, MPI_COMM_WORLD);
        MPI_Recv(in, (int)rung, MPI_BYTE, partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank % 2 == 1)
            MPI_Send(out, (int)rung, MPI_BYTE, partner, 0, MPI_COMM_WORLD);
    }
}

static const struct pattern {
    const char *name;
    void (*round)(void *out, void *in, int bytes);
    bool has_a_part_for_each_rank;
} patterns[] = {
    {"neighbours", neighbours, false},
    {"alltoall", alltoall, true},
    {"allreduce", allreduce, false},
    {"ladder", ladder, false},
};

static void require(bool holds, const char *complaint)
{
    if (!holds) {
        fprintf(stderr, "traffic: %s\n", complaint);
        MPI_Abort(MPI_COMM_WORLD, 2);
        abort();
    }
}

static const struct pattern *pattern_called(const char *name)
{
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        if (strcmp(name, patterns[i].name) == 0)
            return &patterns[i];
    return NULL;
}

static int count_from(const char *text)
{
    char *end;
    const long count = strtol(text, &end, 10);
    require(!*end && count > 0 && count <= INT_MAX, "BYTES and ROUNDS are whole numbers above zero");
    return (int)count;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const struct pattern *pattern = argc == 4 ? pattern_called(argv[1]) : NULL;
    require(pattern != NULL, "usage: traffic neighbours|alltoall|allreduce|ladder BYTES ROUNDS");
    const int bytes = count_from(argv[2]), rounds = count_from(argv[3]);
    const size_t parts = pattern->has_a_part_for_each_rank ? (size_t)ranks : 1;
    void *out = calloc(parts, (size_t)bytes), *in = calloc(parts, (size_t)bytes);
    require(out && in, "out of memory");
    for (int round = 0; round < rounds; round++)
        pattern->round(out, in, bytes);
    free(out);
    free(in);
    MPI_Finalize();
    return 0;
}
