/* The heat equation on a square plate whose top edge is held at 100 degrees and whose other edges at 0, by
 * explicit finite differences. Each rank owns a strip of rows and checkpoints it with VeloC. The answer is
 * the same to the last bit on any number of ranks, and whatever fails.
 *
 * Usage: heat CONFIG SIDE STEPS CHECKPOINT_EVERY SECONDS_PER_STEP
 *
 * Each step also sleeps for SECONDS_PER_STEP, which lets a small grid stand for a large one. */
#include <inttypes.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <veloc.h>

static const double HOT_EDGE = 100;
static const double DIFFUSION = 0.2; /* stable up to 0.25 */

/* `rows` by `side` cells, inside a border that holds the plate's edges and the neighbours' nearest rows. */
struct strip {
    int side, first_row, rows;
    int above, below; /* ranks */
    double *cells, *next;
};

static void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "heat: %s\n", what);
        MPI_Abort(MPI_COMM_WORLD, 2);
        abort();
    }
}

static double number_from(const char *text, double least)
{
    char *end;
    const double value = strtod(text, &end);
    require(end > text && !*end && value >= least && value <= 1e9,
            "an argument is not a number in its range");
    return value;
}

static size_t cell_count(const struct strip *strip)
{
    return (size_t)(strip->rows + 2) * (size_t)(strip->side + 2);
}

static double *row_of(const struct strip *strip, double *cells, int row)
{
    return cells + (size_t)row * (size_t)(strip->side + 2);
}

static struct strip make_strip(int side, int rank, int ranks)
{
    require(side >= ranks, "there are more ranks than rows");
    const int first = (int)((int64_t)side * rank / ranks), end = (int)((int64_t)side * (rank + 1) / ranks);
    struct strip strip = {.side = side,
                          .first_row = first,
                          .rows = end - first,
                          .above = rank > 0 ? rank - 1 : MPI_PROC_NULL,
                          .below = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL};
    strip.cells = calloc(cell_count(&strip), sizeof(double));
    strip.next = calloc(cell_count(&strip), sizeof(double));
    require(strip.cells && strip.next, "out of memory");
    for (int column = 1; rank == 0 && column <= side; column++)
        strip.cells[column] = strip.next[column] = HOT_EDGE;
    return strip;
}

static void exchange_borders(struct strip *strip)
{
    const int width = strip->side + 2;
    MPI_Request requests[4];
    MPI_Irecv(row_of(strip, strip->cells, 0), width, MPI_DOUBLE, strip->above, 0, MPI_COMM_WORLD,
              &requests[0]);
    MPI_Irecv(row_of(strip, strip->cells, strip->rows + 1), width, MPI_DOUBLE, strip->below, 0,
              MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(row_of(strip, strip->cells, 1), width, MPI_DOUBLE, strip->above, 0, MPI_COMM_WORLD,
              &requests[2]);
    MPI_Isend(row_of(strip, strip->cells, strip->rows), width, MPI_DOUBLE, strip->below, 0, MPI_COMM_WORLD,
              &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

static void diffuse(struct strip *strip)
{
    for (int row = 1; row <= strip->rows; row++) {
        const double *up = row_of(strip, strip->cells, row - 1), *here = row_of(strip, strip->cells, row),
                     *down = row_of(strip, strip->cells, row + 1);
        double *next = row_of(strip, strip->next, row);
        for (int x = 1; x <= strip->side; x++)
            next[x] = here[x] + DIFFUSION * (up[x] + down[x] + here[x - 1] + here[x + 1] - 4 * here[x]);
    }
    double *const old = strip->cells;
    strip->cells = strip->next;
    strip->next = old;
}

static void protect(struct strip *strip, int *step)
{
    VELOC_Mem_protect(0, step, 1, sizeof *step);
    VELOC_Mem_protect(1, strip->cells, cell_count(strip), sizeof(double));
}

/* Sums of integers, unlike sums of doubles, do not depend on how the rows are shared out. */
static void print_answer(const struct strip *strip, int rank)
{
    enum { NANODEGREES, DIGEST };
    uint64_t mine[2] = {0, 0}, all[2];
    for (int row = 1; row <= strip->rows; row++) {
        for (int x = 1; x <= strip->side; x++) {
            const double degrees = row_of(strip, strip->cells, row)[x];
            const uint64_t position =
                (uint64_t)(strip->first_row + row) * (uint64_t)strip->side + (uint64_t)x;
            uint64_t bits;
            memcpy(&bits, &degrees, sizeof bits);
            mine[NANODEGREES] += (uint64_t)(degrees * 1e9);
            mine[DIGEST] += bits * (2 * position + 1);
        }
    }
    MPI_Allreduce(mine, all, 2, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("mean temperature %.9f, digest %016" PRIx64 "\n",
               (double)all[NANODEGREES] / 1e9 / strip->side / strip->side, all[DIGEST]);
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    require(argc == 6, "usage: heat CONFIG SIDE STEPS CHECKPOINT_EVERY SECONDS_PER_STEP");
    const int steps = (int)number_from(argv[3], 0), every = (int)number_from(argv[4], 1);
    const double seconds = number_from(argv[5], 0);
    const struct timespec work = {(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};
    struct strip strip = make_strip((int)number_from(argv[2], 1), rank, ranks);
    int step = 0;

    require(VELOC_Init(MPI_COMM_WORLD, argv[1]) == VELOC_SUCCESS, "cannot set up checkpoints");
    const int version = VELOC_Restart_test("heat", 0);
    if (version > 0) {
        protect(&strip, &step);
        require(VELOC_Restart("heat", version) == VELOC_SUCCESS, "cannot restart");
        if (rank == 0)
            printf("resumed at step %d\n", step);
    }
    while (step < steps) {
        exchange_borders(&strip);
        diffuse(&strip);
        nanosleep(&work, NULL);
        if (++step % every == 0 && step < steps) {
            protect(&strip, &step); /* the two grids take turns */
            require(VELOC_Checkpoint("heat", step) == VELOC_SUCCESS, "cannot checkpoint");
        }
    }
    print_answer(&strip, rank);

    VELOC_Finalize(1);
    free(strip.cells);
    free(strip.next);
    MPI_Finalize();
    return 0;
}
