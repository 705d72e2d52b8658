/* Counts to 30 with a checkpoint every 10 steps. Unless it has restarted, its last rank gives up half way, as
 * its second argument says. */
#include "support/require.h"

#include <string.h>
#include <veloc.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int size, step = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const int rank = rank_in(MPI_COMM_WORLD);
    REQUIRE(argc == 3 && VELOC_Init(MPI_COMM_WORLD, argv[1]) == VELOC_SUCCESS);
    VELOC_Mem_protect(0, &step, 1, sizeof step);
    const int version = VELOC_Restart_test("quitter", 0);
    REQUIRE(version <= 0 || VELOC_Restart("quitter", version) == VELOC_SUCCESS);
    while (step < 30) {
        MPI_Barrier(MPI_COMM_WORLD);
        if (++step % 10 == 0)
            REQUIRE(VELOC_Checkpoint("quitter", step) == VELOC_SUCCESS);
        if (step != 15 || rank != size - 1)
            continue;
        if (strcmp(argv[2], "always") == 0 || (version <= 0 && strcmp(argv[2], "abort") == 0))
            MPI_Abort(MPI_COMM_WORLD, 9);
        if (version <= 0 && strcmp(argv[2], "crash") == 0)
            abort();
        if (version <= 0)
            exit(3);
    }
    if (rank == 0)
        printf("from %d to %d\n", version, step);
    VELOC_Finalize(1);
    MPI_Finalize();
    return 0;
}
