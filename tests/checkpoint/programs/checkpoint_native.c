/* checkpoint_native CONFIG STEPS MS_PER_STEP [due]: checkpoints without MPI, after every step or when due. */
#include <doppel/doppel.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void require(int holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "failed: %s\n", what);
        exit(EXIT_FAILURE);
    }
}

int main(int argc, char **argv)
{
    long step = 0, squares = 0;
    require(doppel_checkpoint("native", 1) == -1, "a checkpoint before opening");
    require(doppel_checkpoint_open(argv[1]) == 0, "open");
    require(doppel_checkpoint_open(argv[1]) == -1, "a second open");
    require(doppel_checkpoint_protect(0, &step, sizeof step) == 0, "protect");
    require(doppel_checkpoint_protect(1, &squares, sizeof squares) == 0, "protect");
    require(doppel_checkpoint_protect(2, &argc, sizeof argc) == 0 && doppel_checkpoint_unprotect(2) == 0,
            "unprotect");
    const int version = doppel_checkpoint_latest("native");
    if (version != DOPPEL_NO_CHECKPOINT) {
        require(doppel_checkpoint_stored_size(1) == sizeof squares && doppel_checkpoint_stored_size(2) == -1,
                "stored sizes");
        require(doppel_checkpoint_restore("native", version) == 0, "restore");
        printf("resumed %ld\n", step);
    }
    while (step < strtol(argv[2], NULL, 10)) {
        usleep((useconds_t)strtol(argv[3], NULL, 10) * 1000);
        step++;
        squares += step * step;
        if (argc == 4 || doppel_checkpoint_due())
            require(doppel_checkpoint("native", (int)step) == 0, "checkpoint");
    }
    require(doppel_checkpoint_wait() == 0 && doppel_checkpoint_close() == 0, "close");
    printf("squares %ld\n", squares);
    return 0;
}
