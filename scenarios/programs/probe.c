/* What `doppel calibrate` measures, live and then in simulation. Each figure is a line of "NAME BYTES
 * SECONDS". Usage: probe messages EFFORT BYTES...     on two ranks. Each trial moves about EFFORT bytes; 0
 * asks for one short trial probe checkpoints CONFIG BYTES probe processor | nothing */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <veloc.h>

enum { TRIALS = 7, BURST = 2, VERSIONS = 7 };

static int rank;
static char *out, *in;

static void require(int holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "probe: cannot %s\n", what);
        MPI_Abort(MPI_COMM_WORLD, 2);
        exit(2);
    }
}

static int ascending(const void *first, const void *second)
{
    const double one = *(const double *)first, other = *(const double *)second;
    return (one > other) - (one < other);
}

static void report(const char *name, int bytes, double *seconds, size_t count)
{
    qsort(seconds, count, sizeof *seconds, ascending);
    if (rank == 0)
        printf("%s %d %.6g\n", name, bytes, seconds[count / 2]);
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

static void time_pattern(const char *name, int (*pattern)(int bytes), int bytes, double effort)
{
    double seconds[TRIALS];
    const int trials = effort > 0 ? TRIALS : 1;
    pattern(bytes);
    for (int trial = 0; trial < trials; trial++) {
        MPI_Barrier(MPI_COMM_WORLD);
        const double start = MPI_Wtime();
        int messages = 0;
        while (messages < (effort > 0 ? effort : 1e6) / (bytes + 8192) + 2)
            messages += pattern(bytes);
        seconds[trial] = (MPI_Wtime() - start) / messages;
    }
    report(name, bytes, seconds, trials);
}

static char *touched(size_t bytes)
{
    char *memory = malloc(bytes);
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

static void time_checkpoints(const char *config, int bytes)
{
    double saves[VERSIONS], restores[VERSIONS];
    out = touched(bytes);
    require(VELOC_Init(MPI_COMM_WORLD, config) == VELOC_SUCCESS, "set up its checkpoints");
    VELOC_Mem_protect(0, out, bytes, 1);
    for (int i = 0; i < VERSIONS; i++) {
        MPI_Barrier(MPI_COMM_WORLD);
        const double start = MPI_Wtime();
        require(VELOC_Checkpoint("probe", i + 1) == VELOC_SUCCESS, "take a checkpoint");
        saves[i] = MPI_Wtime() - start;
    }
    for (int i = 0; i < VERSIONS; i++) {
        MPI_Barrier(MPI_COMM_WORLD);
        const double start = MPI_Wtime();
        require(VELOC_Restart("probe", VELOC_Restart_test("probe", 0)) == VELOC_SUCCESS,
                "restore a checkpoint");
        restores[i] = MPI_Wtime() - start;
    }
    report("checkpoint", bytes, saves, VERSIONS);
    report("restore", bytes, restores, VERSIONS);
    VELOC_Finalize(1);
    free(out);
}

/* A multiplication and an addition for each item of a vector that stays in the cache. */
static void time_processor(void)
{
    enum { ITEMS = 1024, PASSES = 10000 };
    static double vector[ITEMS];
    double seconds[TRIALS];
    for (int trial = 0; trial < TRIALS; trial++) {
        const double start = MPI_Wtime();
        for (int pass = 0; pass < PASSES; pass++) {
            for (int i = 0; i < ITEMS; i++)
                vector[i] = vector[i] * 0.5 + 1;
            __asm__ volatile("" : : "r"(vector) : "memory");
        }
        seconds[trial] = (MPI_Wtime() - start) / (2.0 * ITEMS * PASSES);
    }
    report("flop", 0, seconds, TRIALS);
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
    else
        require(strcmp(task, "nothing") == 0, "tell what to measure");
    return MPI_Finalize();
}
