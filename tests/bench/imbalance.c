/* Steps of a kernel and an allreduce, with the work shared out in one of several ways. Prints the mean time
 * of a step in microseconds. Usage: imbalance balanced|one-rank|tenth-steps|one-ranks-tenth-steps TERMS STEPS
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void step(double terms)
{
    double sum = 0;
    for (int i = 1; i <= (int)terms; i++)
        sum += 1.0 / i;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static double work_of(const char *shape, int is_chosen_rank, int is_tenth_step)
{
    if (strcmp(shape, "one-rank") == 0)
        return is_chosen_rank ? 1.5 : 1;
    if (strcmp(shape, "tenth-steps") == 0)
        return is_tenth_step ? 3 : 1;
    return strcmp(shape, "one-ranks-tenth-steps") == 0 && is_chosen_rank && is_tenth_step ? 3 : 1;
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const int terms = atoi(argv[2]), steps = atoi(argv[3]);
    step(terms);
    const double start = MPI_Wtime();
    for (int i = 0; i < steps; i++)
        step(terms * work_of(argv[1], rank == size / 3, i % 10 == 9));
    if (rank == 0)
        printf("%.3f\n", (MPI_Wtime() - start) / steps * 1e6);
    return MPI_Finalize();
}
