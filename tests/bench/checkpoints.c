/* checkpoints CONFIG SCRATCH MIB: checkpoints and restarts against a plain write() and read() of the same
 * bytes in the same directory. They take turns, and each line gives the medians for the slowest rank. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>
#include <veloc.h>

/* With scratch_versions = 1, the third checkpoint is the first to find a pruned file. */
enum { WARM_UPS = 2, ROUNDS = 5, MIB = 1 << 20 };

/* Some processors copy slowly between memory and a file that are a few bytes out of step, as at offset 0. */
enum { PLAIN_OFFSET = 1024 };

static char *data, plain_path[4096];
static size_t size;
static int version;

static void require(int holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "checkpoints: %s failed\n", what);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void write_plainly(void)
{
    const int file = open(plain_path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    require(file >= 0 && pwrite(file, data, size, PLAIN_OFFSET) == (ssize_t)size && close(file) == 0,
            "write");
}

static void read_plainly(void)
{
    const int file = open(plain_path, O_RDONLY);
    require(file >= 0 && pread(file, data, size, PLAIN_OFFSET) == (ssize_t)size && close(file) == 0, "read");
}

static void checkpoint(void)
{
    require(VELOC_Checkpoint("bench", version) == VELOC_SUCCESS, "VELOC_Checkpoint");
}

static void restart(void)
{
    require(VELOC_Restart("bench", VELOC_Restart_test("bench", 0)) == VELOC_SUCCESS, "VELOC_Restart");
}

static double largest(double value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return value;
}

static double time_of(void (*action)(void))
{
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    action();
    return largest(MPI_Wtime() - start);
}

static double peak_mebibytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)usage.ru_maxrss / 1024;
}

static int by_value(const void *left, const void *right)
{
    const double one = *(const double *)left, other = *(const double *)right;
    return (one > other) - (one < other);
}

static double median(double *times)
{
    qsort(times + WARM_UPS, ROUNDS, sizeof *times, by_value);
    return times[WARM_UPS + ROUNDS / 2];
}

static void compare(const char *ours, double *our_times, const char *plain, double *plain_times)
{
    const double our_time = median(our_times), plain_time = median(plain_times);
    printf("  %-22s %7.1f ms   %-7s %7.1f ms   ratio %.2f\n", ours, our_time * 1e3, plain, plain_time * 1e3,
           our_time / plain_time);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    require(argc == 4, "reading the arguments CONFIG SCRATCH MIB");
    size = strtoul(argv[3], NULL, 10) * MIB;
    data = malloc(size);
    require(data != NULL, "malloc");
    memset(data, 0xff, size);
    const double memory_before = peak_mebibytes();
    require(VELOC_Init(MPI_COMM_WORLD, argv[1]) == VELOC_SUCCESS, "VELOC_Init");
    require(VELOC_Mem_protect(0, data, size, 1) == VELOC_SUCCESS, "VELOC_Mem_protect");

    double writes[WARM_UPS + ROUNDS], blocks[WARM_UPS + ROUNDS], reads[WARM_UPS + ROUNDS],
        restarts[WARM_UPS + ROUNDS];
    for (int round = 0; round < WARM_UPS + ROUNDS; round++) {
        memset(data, version = round + 1, size);
        /* Plain files are kept, or they alone would get freed pages, which a virtual machine has ready. */
        snprintf(plain_path, sizeof plain_path, "%s/plain.%d.%d", argv[2], rank, round);
        writes[round] = time_of(write_plainly);
        blocks[round] = time_of(checkpoint);
        require(VELOC_Checkpoint_wait() == VELOC_SUCCESS, "VELOC_Checkpoint_wait");
        reads[round] = time_of(read_plainly);
        memset(data, 0, size);
        restarts[round] = time_of(restart);
        require(data[0] == version && memcmp(data, data + 1, size - 1) == 0, "checking the data");
    }
    const double extra_memory = largest(peak_mebibytes() - memory_before);
    if (rank == 0) {
        compare("Checkpoint", blocks, "write()", writes);
        compare("Restart_test + Restart", restarts, "read()", reads);
        printf("  %-22s %7.1f MiB\n", "Extra memory", extra_memory);
    }
    require(VELOC_Finalize(1) == VELOC_SUCCESS, "VELOC_Finalize");
    free(data);
    return MPI_Finalize();
}
