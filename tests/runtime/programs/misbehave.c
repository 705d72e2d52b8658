/* Ends in the way that its first argument names. The second, if any, is the rank that does it (default 1). */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void pause_for(double seconds)
{
    nanosleep(&(struct timespec){(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)}, NULL);
}

/* Rank 0 reads the first line of standard input, which tells it apart before MPI_Init. */
static void leave_before_init(void)
{
    if (getchar() != EOF)
        exit(0);
}

static void chatter(int rank)
{
    for (int line = 0; line < 50; line++) {
        printf("<%d", rank);
        fflush(stdout);
        MPI_Barrier(MPI_COMM_WORLD);
        printf(":%d>\n", rank);
    }
    printf("unfinished");
}

int main(int argc, char **argv)
{
    const char *how = argc > 1 ? argv[1] : "";
    const int culprit = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 1;
    if (strcmp(how, "no-init") == 0)
        leave_before_init();
    int rank, length;
    char host[MPI_MAX_PROCESSOR_NAME];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Get_processor_name(host, &length);

    if (strcmp(how, "where") == 0)
        printf("%d@%s %s\n", rank, host, getenv("GREETING") ? getenv("GREETING") : "");
    if (strcmp(how, "chatter") == 0)
        chatter(rank);
    if (strcmp(how, "linger") == 0) {
        printf("%d\n", (int)getpid());
        pause_for(1e6);
    }
    if (rank == culprit) {
        if (strcmp(how, "exit") == 0)
            exit(7);
        if (strcmp(how, "no-finalize") == 0)
            exit(0);
        if (strcmp(how, "abort") == 0)
            MPI_Abort(MPI_COMM_WORLD, 42);
        if (strcmp(how, "abort-256") == 0)
            MPI_Abort(MPI_COMM_WORLD, 256);
        if (strcmp(how, "signal") == 0)
            abort();
        if (strcmp(how, "stall") == 0)
            MPI_Recv(&length, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();

    if (strcmp(how, "late") == 0 && rank == 0) {
        pause_for(0.3);
        puts("last words");
    }
    return strcmp(how, "late") == 0 && rank > 0 ? 10 + rank : 0;
}
