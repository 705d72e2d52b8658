/* What `doppel calibrate` measures, live and then in simulation. It prints lines of "NAME BYTES SECONDS".
 *
 * Usage: probe messages EFFORT BYTES...     on two ranks, moving about EFFORT bytes for each figure
 *        probe checkpoints CONFIG BYTES
 *        probe processor | overheads | nothing
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <veloc.h>

enum { BURST = 2, VERSIONS = 7, PAGE = 4096 };

static int rank;
static char *out, *in;

static void require(int holds, const char *what)
{
    if (!holds) {
        printf("failure to %s\n", what);
        fflush(stdout);
        MPI_Abort(MPI_COMM_WORLD, 2);
        exit(2);
    }
}

static void report(const char *name, int bytes, double seconds)
{
    if (rank == 0)
        printf("%s %d %.6g\n", name, bytes, seconds);
}

static double start_together(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Wtime();
}

/* Each pattern returns how many messages' time it took. */

static int bounce(int bytes)
{
    for (int turn = 0; turn < 2; turn++) {
        if (turn == rank)
            MPI_Send(out, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(in, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return 2;
}

static int swap_with(int peer, int bytes)
{
    MPI_Request requests[2 * BURST];
    for (int i = 0; i < BURST; i++)
        MPI_Irecv(in + (size_t)i * bytes, bytes, MPI_BYTE, peer, i, MPI_COMM_WORLD, &requests[i]);
    for (int i = 0; i < BURST; i++)
        MPI_Isend(out, bytes, MPI_BYTE, peer, i, MPI_COMM_WORLD, &requests[BURST + i]);
    MPI_Waitall(2 * BURST, requests, MPI_STATUSES_IGNORE);
    return BURST;
}

static int swap(int bytes)
{
    return swap_with(1 - rank, bytes);
}

static int copy(int bytes)
{
    return swap_with(rank, bytes);
}

static int reduce(int bytes)
{
    MPI_Allreduce(out, in, bytes / (int)sizeof(double), MPI_DOUBLE, MPI_SUM, MPI_COMM_SELF);
    return 1;
}

static void time_pattern(const char *name, int (*pattern)(int bytes), int bytes, double effort)
{
    for (int warming = 0; warming < 2; warming++)
        pattern(bytes);
    const double start = start_together();
    int messages = 0;
    while (messages < effort / (bytes + 8192) + 2)
        messages += pattern(bytes);
    report(name, bytes, (MPI_Wtime() - start) / messages);
}

/* malloc would put two buffers of 2^n bytes a few bytes out of step within their pages. AMD's Zen 3 copies
 * between such buffers ten times as slowly, and the fit would spread that over the sizes nearby. */
static char *touched(size_t bytes)
{
    char *memory = aligned_alloc(PAGE, (bytes + PAGE - 1) / PAGE * PAGE);
    require(memory != NULL, "allocate its buffers");
    return memset(memory, 1, bytes);
}

static void time_messages(double effort, int bytes)
{
    out = touched(bytes);
    in = touched((size_t)BURST * bytes);
    time_pattern("bounce", bounce, bytes, effort);
    time_pattern("swap", swap, bytes, effort);
    time_pattern("copy", copy, bytes, effort);
    free(out);
    free(in);
}

static int nap(int bytes)
{
    (void)bytes;
    return nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL) == 0;
}

static void time_overheads(void)
{
    static double values[2];
    out = (char *)&values[0];
    in = (char *)&values[1];
    time_pattern("reduce", reduce, sizeof(double), 1e8);
    time_pattern("nap", nap, 0, 1e6);
}

static void time_checkpoints(const char *config, int bytes)
{
    out = touched(bytes);
    require(VELOC_Init(MPI_COMM_WORLD, config) == VELOC_SUCCESS, "set up its checkpoints");
    VELOC_Mem_protect(0, out, bytes, 1);
    double start = start_together();
    for (int version = 1; version <= VERSIONS; version++)
        require(VELOC_Checkpoint("probe", version) == VELOC_SUCCESS, "take a checkpoint");
    report("checkpoint", bytes, (MPI_Wtime() - start) / VERSIONS);
    start = start_together();
    for (int i = 0; i < VERSIONS; i++)
        require(VELOC_Restart("probe", VELOC_Restart_test("probe", 0)) == VELOC_SUCCESS,
                "restore a checkpoint");
    report("restore", bytes, (MPI_Wtime() - start) / VERSIONS);
    VELOC_Finalize(1);
    free(out);
}

/* A multiplication and an addition for each item of a vector that stays in the cache. */
static void time_processor(void)
{
    enum { ITEMS = 4096, PASSES = 40000 };
    static double vector[ITEMS];
    const double start = MPI_Wtime();
    for (int pass = 0; pass < PASSES; pass++) {
        for (int i = 0; i < ITEMS; i++)
            vector[i] = vector[i] * 0.5 + 1;
        __asm__ volatile("" : : "r"(vector) : "memory");
    }
    report("flop", 0, (MPI_Wtime() - start) / (2.0 * ITEMS * PASSES));
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char *task = argc > 1 ? argv[1] : "";
    if (strcmp(task, "messages") == 0)
        for (int i = 3; i < argc; i++)
            time_messages(atof(argv[2]), atoi(argv[i]));
    else if (strcmp(task, "checkpoints") == 0 && argc == 4)
        time_checkpoints(argv[2], atoi(argv[3]));
    else if (strcmp(task, "processor") == 0)
        time_processor();
    else if (strcmp(task, "overheads") == 0)
        time_overheads();
    else
        require(strcmp(task, "nothing") == 0, "tell what to measure");
    return MPI_Finalize();
}
