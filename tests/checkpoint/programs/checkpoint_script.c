/* Runs VeloC calls that its arguments name, on data that shows any mix of ranks, versions or attempts.
 *
 *     checkpoint_script CONFIG STEP...
 *
 * Rank 0 prints a line for each step. A step that starts RANK@ is taken by that rank alone.
 *
 *     save:VERSION[:MARK[:BYTES]]   checkpoint data made from MARK, which defaults to the version
 *     load[:MOST]                   restore the newest version, and check every byte
 *     loop:STEPS[:VERSION]          load, then save each further step: as itself, or always as VERSION
 *     files                         from now on, use a routed file and no regions
 *     quota:BYTES                   live: no file may grow beyond this
 *     name:NAME  size:BYTES  sleep:MS  wait  cleanup  barrier  shell:COMMAND
 */
#include "support/require.h"

#include <stdint.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#include <veloc.h>

static const char *name = "app";
static int rank;
static bool uses_files;
static long base_size = 1000;

static struct {
    int64_t mark, nonce, size;
} head;
static unsigned char *body;

static unsigned char byte_at(int64_t index)
{
    const uint64_t seed = (uint64_t)(head.mark * 1009 + head.nonce) * 64 + (uint64_t)rank;
    return (unsigned char)(((seed << 32) + (uint64_t)index + seed) * 0x9e3779b97f4a7c15u >> 56);
}

static void allocate_body(void)
{
    free(body);
    body = malloc((size_t)head.size);
    REQUIRE(body);
    if (!uses_files)
        REQUIRE_EQUAL(VELOC_Mem_protect(1, body, (size_t)head.size, 1), VELOC_SUCCESS);
}

static bool is_same_on_all(int64_t value)
{
    int64_t bounds[] = {value, -value};
    MPI_Allreduce(MPI_IN_PLACE, bounds, 2, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
    return bounds[0] == -bounds[1];
}

static FILE *open_routed(const char *mode)
{
    char original[64], path[VELOC_MAX_NAME];
    snprintf(original, sizeof original, "state.%d", rank);
    REQUIRE_EQUAL(VELOC_Route_file(original, path), VELOC_SUCCESS);
    FILE *file = fopen(path, mode);
    REQUIRE(file);
    return file;
}

static int save_file(int version)
{
    REQUIRE_EQUAL(VELOC_Checkpoint_wait(), VELOC_SUCCESS);
    REQUIRE_EQUAL(VELOC_Checkpoint_begin(name, version), VELOC_SUCCESS);
    FILE *file = open_routed("ab");
    const bool is_written = fwrite(&head, sizeof head, 1, file) && fwrite(body, (size_t)head.size, 1, file);
    return VELOC_Checkpoint_end(fclose(file) == 0 && is_written);
}

static void save(int version, int64_t mark, long size)
{
    head.mark = mark;
    head.size = size + 37L * (rank % 5);
    allocate_body();
    for (int64_t i = 0; i < head.size; i++)
        body[i] = byte_at(i);
    const int status = uses_files ? save_file(version) : VELOC_Checkpoint(name, version);
    if (rank == 0)
        printf("%s %d mark %d\n", status == VELOC_SUCCESS ? "saved" : "failed", version, (int)mark);
}

static void restore(int version)
{
    REQUIRE_EQUAL(VELOC_Restart_begin(name, version), VELOC_SUCCESS);
    if (uses_files) {
        FILE *file = open_routed("rb");
        REQUIRE(fread(&head, sizeof head, 1, file));
        allocate_body();
        REQUIRE(fread(body, (size_t)head.size, 1, file) && fgetc(file) == EOF);
        fclose(file);
    } else {
        REQUIRE_EQUAL(VELOC_Recover_selective(VELOC_RECOVER_SOME, (int[]){0}, 1), VELOC_SUCCESS);
        REQUIRE_EQUAL(VELOC_Recover_size(1), head.size);
        allocate_body();
        REQUIRE_EQUAL(VELOC_Recover_mem(), VELOC_SUCCESS);
    }
    REQUIRE_EQUAL(VELOC_Restart_end(1), VELOC_SUCCESS);
}

static int64_t load(int most)
{
    const int version = VELOC_Restart_test(name, most);
    REQUIRE(is_same_on_all(version));
    if (version < 0) {
        if (rank == 0)
            printf("nothing %d\n", version);
        return 0;
    }
    restore(version);
    for (int64_t i = 0; i < head.size; i++)
        REQUIRE_EQUAL(body[i], byte_at(i));
    REQUIRE(is_same_on_all(head.mark) && is_same_on_all(head.nonce));
    if (rank == 0)
        printf("loaded %d mark %d\n", version, (int)head.mark);
    return head.mark;
}

static void loop(long steps, long version)
{
    for (int64_t step = load(0) + 1; step <= steps; step++) {
        /* A step that is done again gives other bytes. */
        head.nonce = (int64_t)(MPI_Wtime() * 1e6);
        MPI_Bcast(&head.nonce, 1, MPI_INT64_T, 0, MPI_COMM_WORLD);
        save((int)(version > 0 ? version : step), step, base_size);
    }
}

static void limit_files(rlim_t size)
{
    REQUIRE_EQUAL(setrlimit(RLIMIT_FSIZE, &(struct rlimit){size, size}), 0);
}

static bool is(const char *step, const char *verb)
{
    return strcspn(step, ":") == strlen(verb) && strncmp(step, verb, strlen(verb)) == 0;
}

static long argument(const char *step, int index, long fallback)
{
    while (index-- >= 0 && step)
        step = strchr(step + 1, ':');
    return step ? strtol(step + 1, NULL, 10) : fallback;
}

static void take(const char *step)
{
    const long first = argument(step, 0, 0);
    if (is(step, "save"))
        save((int)first, argument(step, 1, first), argument(step, 2, base_size));
    else if (is(step, "load"))
        load((int)first);
    else if (is(step, "loop"))
        loop(first, argument(step, 1, 0));
    else if (is(step, "files"))
        uses_files = VELOC_Mem_clear() == VELOC_SUCCESS;
    else if (is(step, "name"))
        name = strchr(step, ':') + 1;
    else if (is(step, "size"))
        base_size = first;
    else if (is(step, "sleep"))
        usleep((useconds_t)first * 1000);
    else if (is(step, "wait"))
        printf("wait %d\n", VELOC_Checkpoint_wait());
    else if (is(step, "cleanup"))
        REQUIRE_EQUAL(VELOC_Cleanup(name), VELOC_SUCCESS);
    else if (is(step, "quota"))
        limit_files((rlim_t)first);
    else if (is(step, "barrier"))
        MPI_Barrier(MPI_COMM_WORLD);
    else
        REQUIRE(is(step, "shell") && system(strchr(step, ':') + 1) == 0);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    rank = rank_in(MPI_COMM_WORLD);
    setvbuf(stdout, NULL, _IOLBF, 0);
    VELOC_Init(MPI_COMM_WORLD, argv[1]);
    VELOC_Mem_protect(0, &head, 1, sizeof head);
    for (int i = 2; i < argc; i++) {
        char *rest;
        const long only = strtol(argv[i], &rest, 10);
        if (*rest != '@' || only == rank)
            take(rest + (*rest == '@'));
    }
    if (VELOC_Finalize(1) != VELOC_SUCCESS && rank == 0)
        puts("the last flush failed");
    free(body);
    return finish();
}
