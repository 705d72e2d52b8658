/* For programs that are killed and restarted many times while they hold resources. Simulated only. */
#pragma once

#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static inline void print_footprint(const char *label)
{
    long mapped = 0, resident = 0;
    FILE *sizes = fopen("/proc/self/statm", "r");
    if (!sizes || fscanf(sizes, "%ld %ld", &mapped, &resident) != 2)
        exit(1);
    const long kilobytes = sysconf(_SC_PAGESIZE) / 1024;
    printf("%s %ld %ld %d\n", label, mapped * kilobytes, resident * kilobytes, fileno(sizes));
    fclose(sizes);
}

/* Each life lasts a second, at the end of which rank 1 dies and takes the job with it. Returns in the life
 * that follows the last restart. Prints the simulator's mapped and resident kilobytes and its lowest free
 * descriptor, a tenth of the way through and at the end. */
static inline void live_and_die(int restarts)
{
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const int life = (int)MPI_Wtime();
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0 && (life == restarts / 10 || life == restarts))
        print_footprint(life == restarts ? "late" : "early");
    MPI_Barrier(MPI_COMM_WORLD);
    if (life == restarts)
        return;
    while (rank != 1)
        sleep(1000);
    usleep((useconds_t)((life + 1.001 - MPI_Wtime()) * 1e6));
    raise(SIGKILL);
}
