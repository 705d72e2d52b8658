/* Uses the variables of libc's that an executable keeps copies of, across turns of other ranks. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int constructions, sum = 100;

__attribute__((constructor)) static void construct(void)
{
    constructions++;
}

static const char *last_setting(void)
{
    size_t count = 0;
    while (environ[count])
        count++;
    return environ[count - 1];
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int option; (option = getopt(argc, argv, "a:e:")) != -1; usleep(1000)) {
        if (option == 'a')
            sum += (int)strtol(optarg, NULL, 10) + rank;
        else
            setenv("FURTHER", optarg, 1);
    }
    char input[16] = "nothing";
    const int words = fscanf(stdin, "%15s", input);
    fprintf(stdout, "%d: built %d, sum %d, then %s,", rank, constructions, sum, argv[optind]);
    usleep(1000);
    fprintf(stdout, " %s, read %s\n", last_setting(), words == 1 ? input : "nothing");
    fprintf(stderr, "process %d\n", (int)getpid());
    return MPI_Finalize();
}
