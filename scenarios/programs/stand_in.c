/* Stands for any job that works and checkpoints in turn, for `doppel advise` and for studies. A rank holds
 * 1 KiB, which --checkpoint-size prices as more.
 *
 *     stand_in CONFIG WORK INTERVAL    works for WORK seconds, with a checkpoint after each INTERVAL
 *     stand_in CONFIG time             times a checkpoint, or the restart if it finds one
 *     stand_in CONFIG host             names the host of rank 0
 */
#include <doppel/process.h>
#include <limits.h>
#include <math.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <veloc.h>

static const char NAME[] = "stand_in";

static int rank;

static void require(bool holds, const char *complaint)
{
    if (!holds) {
        fprintf(stderr, "stand_in: %s\n", complaint);
        MPI_Abort(MPI_COMM_WORLD, 1);
        abort();
    }
}

static double number_from(const char *text)
{
    char *end;
    const double value = strtod(text, &end);
    require(end > text && !*end && value > 0 && isfinite(value), "WORK and INTERVAL are numbers above zero");
    return value;
}

/* Returns the version that came back, or 0. */
static int resume(const char *config, char *state, size_t size)
{
    require(VELOC_Init(MPI_COMM_WORLD, config) == VELOC_SUCCESS, "cannot set up checkpoints");
    VELOC_Mem_protect(0, state, size, 1);
    const int version = VELOC_Restart_test(NAME, 0);
    require(version <= 0 || VELOC_Restart(NAME, version) == VELOC_SUCCESS, "the restart failed");
    return version > 0 ? version : 0;
}

static void checkpoint(int version)
{
    require(VELOC_Checkpoint(NAME, version) == VELOC_SUCCESS, "a checkpoint failed");
}

static void print_slowest(const char *what, double seconds)
{
    double most;
    MPI_Reduce(&seconds, &most, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank == 0) {
        printf("%s %.9g\n", what, most);
        fflush(stdout);
    }
}

static void time_checkpoint(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    checkpoint(1);
    const double returned = MPI_Wtime();
    require(VELOC_Checkpoint_wait() == VELOC_SUCCESS, "the flush failed");
    const double flushed = MPI_Wtime();
    print_slowest("blocked", returned - start);
    print_slowest("flushed", flushed - start);
    MPI_Barrier(MPI_COMM_WORLD);
    checkpoint(2); /* a moment for a fault to aim at */
}

static void work(int version, double seconds, double interval)
{
    const double intervals = seconds / interval * (1 - 1e-12); /* or rounding might add one */
    require(intervals < INT_MAX, "that makes too many checkpoints");
    while (version < intervals) {
        const double left = seconds - version * interval;
        doppel_sleep(left < interval ? left : interval);
        checkpoint(++version);
    }
}

static void print_host(void)
{
    char host[MPI_MAX_PROCESSOR_NAME];
    int length;
    MPI_Get_processor_name(host, &length);
    if (rank == 0)
        printf("%s\n", host);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    require(argc == 4 || (argc == 3 && (strcmp(argv[2], "time") == 0 || strcmp(argv[2], "host") == 0)),
            "usage: stand_in CONFIG WORK INTERVAL, stand_in CONFIG time, or stand_in CONFIG host");
    char state[1024] = {0};
    const double start = MPI_Wtime();
    const int version = resume(argv[1], state, sizeof state);
    if (argc == 4)
        work(version, number_from(argv[2]), number_from(argv[3]));
    else if (strcmp(argv[2], "host") == 0)
        print_host();
    else if (version > 0)
        print_slowest("restarted", MPI_Wtime() - start);
    else
        time_checkpoint();
    VELOC_Finalize(1);
    MPI_Finalize();
    return 0;
}
