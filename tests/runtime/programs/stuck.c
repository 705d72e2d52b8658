/* Deadlocks in the way that its argument names. Each "stuck:" comment marks a line that a report
 * must give. */
#include <doppel/doppel.h>
#include <mpi.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

enum { LARGE = 1 << 20 };

static int rank, size, word;

/* Summed so that no MPI call is a tail call, which would take its caller's line. */
static int errors;

static void receive(int source, int tag, MPI_Comm comm)
{
    errors += MPI_Recv(&word, 1, MPI_INT, source, tag, comm, MPI_STATUS_IGNORE); /* stuck: receive */
}

static void ring(void)
{
    receive((rank + 1) % size, 7, WORLD);
}

static void ring_with_a_typo(void)
{
    receive((rank + size - 1) % size, rank == 13 ? 8 : 7, WORLD);
}

static void star(void)
{
    receive(rank == 0 ? MPI_ANY_SOURCE : 0, rank == 0 ? MPI_ANY_TAG : rank, WORLD);
}

static void scattered(void)
{
    receive(rank * rank % size, 0, WORLD);
}

static void sends(void)
{
    static char data[LARGE];
    errors += MPI_Send(data, LARGE, MPI_CHAR, 1 - rank, 3, WORLD); /* stuck: send */
}

static void wrong_tag(void)
{
    if (rank == 0)
        MPI_Send(&word, 1, MPI_INT, 1, 5, WORLD);
    else
        receive(0, 6, WORLD);
}

static void barrier(void)
{
    if (rank == 2)
        MPI_Probe(1, 4, WORLD, MPI_STATUS_IGNORE);
    errors += MPI_Barrier(WORLD);
}

static void reversed(void)
{
    MPI_Comm comm;
    MPI_Comm_split(WORLD, 0, -rank, &comm);
    if (rank == 0)
        MPI_Comm_set_name(comm, "backwards");
    receive(rank, 1, comm);
}

static void any(void)
{
    MPI_Request requests[6];
    int index;
    MPI_Issend(&word, 1, MPI_INT, 1 - rank, 9, WORLD, &requests[0]);
    for (int i = 1; i < (rank == 0 ? 2 : 6); i++)
        MPI_Irecv(NULL, 0, MPI_INT, 1 - rank, i, WORLD, &requests[i]);
    MPI_Waitany(rank == 0 ? 2 : 6, requests, &index, MPI_STATUS_IGNORE);
}

/* The sender's credit does not cover it, and the parent sleeps. */
static void flood_parent(void)
{
    static char data[8 * LARGE];
    errors += doppel_send(doppel_connect_task(0),
                          doppel_declare("flood", 1, "byte data[8388608]", sizeof data), data);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {{"ring", ring},   {"typo", ring_with_a_typo}, {"star", star},       {"scattered", scattered},
                {"sends", sends}, {"tag", wrong_tag},         {"barrier", barrier}, {"reversed", reversed},
                {"any", any},     {"parent", flood_parent}};
    if (argc > 2 && strcmp(argv[1], "spawn") == 0) {
        doppel_spawn(argv[0], (const char *[]){argv[2], NULL}, NULL, 2, NULL);
        doppel_sleep(DOPPEL_FOREVER);
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    for (size_t i = 0; argc > 1 && i < sizeof ways / sizeof *ways; i++)
        if (strcmp(argv[1], ways[i].name) == 0)
            ways[i].run();
    MPI_Finalize();
    return errors;
}
