/* Bugs that a plain run does not show, each with a mended twin, for `doppel explore` to tell apart.
 * Usage: planted BUG buggy|mended [CONFIG], on four ranks */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <veloc.h>

enum { STEPS = 12, CHECKPOINT_EVERY = 3, DATA = 0, STOP = 1 };

static int rank, size;
static bool is_mended;

static long receive(int source, int tag, MPI_Status *status)
{
    long value;
    MPI_Recv(&value, 1, MPI_LONG, source, tag, MPI_COMM_WORLD, status);
    return value;
}

static void post(long value, int destination, int tag)
{
    MPI_Send(&value, 1, MPI_LONG, destination, tag, MPI_COMM_WORLD);
}

/* Takes results to come in the order of their ranks. */
static long arrival_order(void)
{
    long answer = 0;
    usleep(1000 * (unsigned)rank);
    if (rank > 0)
        post(rank, 0, DATA);
    for (int source = 1; rank == 0 && source < size; source++)
        answer = 10 * answer + receive(is_mended ? source : MPI_ANY_SOURCE, DATA, MPI_STATUS_IGNORE);
    return answer;
}

/* Both ranks of a pair send before they receive. */
static long buffering(void)
{
    if (!is_mended || rank % 2 == 0)
        post(rank, rank ^ 1, DATA);
    const long answer = receive(rank ^ 1, DATA, MPI_STATUS_IGNORE);
    if (is_mended && rank % 2 == 1)
        post(rank, rank ^ 1, DATA);
    return answer;
}

/* Takes a message to have come because one that was sent later, by another rank, has. */
static long overtaken(void)
{
    if (rank == 1) {
        post(7, 0, DATA);
        post(0, 2, STOP);
    } else if (rank == 2) {
        post(receive(1, STOP, MPI_STATUS_IGNORE), 0, STOP);
    } else if (rank == 0) {
        MPI_Status first;
        const long sum = receive(MPI_ANY_SOURCE, MPI_ANY_TAG, &first);
        if (!is_mended && first.MPI_TAG == STOP)
            abort();
        return sum + receive(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_STATUS_IGNORE);
    }
    return 0;
}

static long recovery(const char *bug, const char *config)
{
    const bool forgets_state = !is_mended && strcmp(bug, "unprotected") == 0;
    const bool repeats_step = !is_mended && strcmp(bug, "repeated-step") == 0;
    const bool forgets_second = !is_mended && strcmp(bug, "second-restart") == 0;
    long step = 0, state = rank, total = 0;
    VELOC_Init(MPI_COMM_WORLD, config);
    VELOC_Mem_protect(0, &step, 1, sizeof step);
    VELOC_Mem_protect(1, &state, 1, sizeof state);
    if (!forgets_state)
        VELOC_Mem_protect(2, &total, 1, sizeof total);
    const int version = VELOC_Restart_test("planted", 0);
    if (version > 0) {
        if (VELOC_Restart("planted", version) != VELOC_SUCCESS)
            MPI_Abort(MPI_COMM_WORLD, 3);
        step -= repeats_step;
        if (forgets_second)
            VELOC_Mem_unprotect(2);
    }
    while (step < STEPS) {
        usleep(100000);
        long sum;
        MPI_Allreduce(&state, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
        state = (31 * state + sum) % 1000003;
        total += state;
        if (++step % CHECKPOINT_EVERY == 0)
            VELOC_Checkpoint("planted", (int)step);
    }
    VELOC_Finalize(1);
    return total;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    is_mended = strcmp(argv[2], "mended") == 0;
    long answer;
    if (strcmp(argv[1], "arrival-order") == 0)
        answer = arrival_order();
    else if (strcmp(argv[1], "buffering") == 0)
        answer = buffering();
    else if (strcmp(argv[1], "overtaken") == 0)
        answer = overtaken();
    else
        answer = recovery(argv[1], argv[3]);
    if (rank == 0)
        printf("answer %ld\n", answer);
    MPI_Finalize();
    return 0;
}
