/* veloc_calls CONFIG CASE: checks what VeloC's calls return and do. */
#include "include/veloc.h"

#include "support/require.h"

#include <stdint.h>

#define SUCCEEDS(call) REQUIRE_EQUAL(call, VELOC_SUCCESS)
#define FAILS(call) REQUIRE_EQUAL(call, VELOC_FAILURE)

static const char *config;
static int rank, numbers[3];

static void set(int first, int second, int third)
{
    memcpy(numbers, (int[]){first + rank, second + rank, third + rank}, sizeof numbers);
}

static bool are(int first, int second, int third)
{
    return numbers[0] == first + rank && numbers[1] == second + rank && numbers[2] == third + rank;
}

static void protect_numbers(void)
{
    for (int i = 2; i >= 0; i--)
        SUCCEEDS(VELOC_Mem_protect(i - 1, &numbers[i], 1, sizeof(int)));
}

static void open_with_numbers(void)
{
    SUCCEEDS(VELOC_Init(MPI_COMM_WORLD, config));
    protect_numbers();
}

static void require_closed(void)
{
    char path[VELOC_MAX_NAME];
    FAILS(VELOC_Mem_protect(0, numbers, 1, 1));
    FAILS(VELOC_Route_file("a", path));
    FAILS(VELOC_Checkpoint("a", 1));
    FAILS(VELOC_Checkpoint_finished());
    FAILS(VELOC_Restart_test("a", 0));
    FAILS(VELOC_Recover_mem());
    FAILS(VELOC_Finalize(1));
}

static void misuse(void)
{
    require_closed();
    SUCCEEDS(VELOC_Init(MPI_COMM_WORLD, config));
    SUCCEEDS(VELOC_Init(MPI_COMM_WORLD, "ignored"));
    FAILS(VELOC_Checkpoint("empty", 1));
    FAILS(VELOC_Mem_unprotect(5));
    FAILS(VELOC_Mem_protect(0, NULL, 1, 1));
    FAILS(VELOC_Mem_protect(0, numbers, SIZE_MAX, 2));
    protect_numbers();
    char name[129] = {0};
    memset(name, 'n', 128);
    const char *const bad_names[] = {"", "a-b", "../a", name, NULL};
    for (size_t i = 0; i < sizeof bad_names / sizeof *bad_names; i++) {
        FAILS(VELOC_Checkpoint(bad_names[i], 1));
        FAILS(VELOC_Restart_test(bad_names[i], 0));
    }
    SUCCEEDS(VELOC_Checkpoint(name + 1, 1));
    FAILS(VELOC_Checkpoint("a", -1));
    FAILS(VELOC_Checkpoint("a", 1 + rank));
    FAILS(VELOC_Checkpoint_mem());
    FAILS(VELOC_Checkpoint_end(1));
    FAILS(VELOC_Recover_mem());
    FAILS(VELOC_Restart("a", 1));
    SUCCEEDS(VELOC_Checkpoint_begin("a", 1));
    FAILS(VELOC_Checkpoint_begin("a", 2));
    FAILS(VELOC_Checkpoint_wait());
    FAILS(VELOC_Restart_test("a", 0));
    FAILS(VELOC_Checkpoint_selective(7, NULL, 0));
    FAILS(VELOC_Checkpoint_selective(VELOC_CKPT_SOME, NULL, 1));
    SUCCEEDS(VELOC_Checkpoint_mem());
    SUCCEEDS(VELOC_Checkpoint_end(1));
    SUCCEEDS(VELOC_Finalize(1));
    require_closed();
}

static void versions(void)
{
    open_with_numbers();
    REQUIRE_EQUAL(VELOC_Restart_test("a.b", 0), -2);
    SUCCEEDS(VELOC_Checkpoint("a.b", 0));
    REQUIRE_EQUAL(VELOC_Restart_test("a.b", 0), 0);
    for (int version = 30; version > 0; version -= 10) {
        set(version, 0, 0);
        SUCCEEDS(VELOC_Checkpoint("a.b", version));
    }
    SUCCEEDS(VELOC_Checkpoint("aXb", 99));
    REQUIRE_EQUAL(VELOC_Restart_test("a.b", 0), 30);
    REQUIRE_EQUAL(VELOC_Restart_test("a.b", 20), 20);
    REQUIRE_EQUAL(VELOC_Restart_test("a.b", 19), 10);
    SUCCEEDS(VELOC_Restart("a.b", 20));
    REQUIRE(are(20, 0, 0));

    SUCCEEDS(VELOC_Checkpoint_begin("a.b", 40));
    SUCCEEDS(VELOC_Checkpoint_mem());
    REQUIRE_EQUAL(VELOC_Checkpoint_end(rank != 1), rank == 1 ? VELOC_SUCCESS : VELOC_FAILURE);
    SUCCEEDS(VELOC_Checkpoint_begin("a.b", 30));
    SUCCEEDS(VELOC_Checkpoint_mem());
    SUCCEEDS(VELOC_Checkpoint_end(0));
    REQUIRE_EQUAL(VELOC_Restart_test("a.b", 0), 30);
    SUCCEEDS(VELOC_Restart("a.b", 30));
    REQUIRE(are(30, 0, 0));

    SUCCEEDS(VELOC_Checkpoint("a.b", 50));
    while (VELOC_Checkpoint_finished() == 0)
        continue;
    REQUIRE_EQUAL(VELOC_Checkpoint_finished(), 1);
    SUCCEEDS(VELOC_Finalize(1));
}

static void selections(void)
{
    open_with_numbers();
    SUCCEEDS(VELOC_Mem_protect(9, NULL, 0, 8));
    set(10, 20, 30);
    SUCCEEDS(VELOC_Checkpoint("a", 1));
    SUCCEEDS(VELOC_Checkpoint_begin("a", 2));
    SUCCEEDS(VELOC_Checkpoint_mem());
    SUCCEEDS(VELOC_Checkpoint_selective(VELOC_CKPT_SOME, (int[]){1, -1}, 2));
    SUCCEEDS(VELOC_Checkpoint_end(1));
    SUCCEEDS(VELOC_Checkpoint_begin("a", 3));
    SUCCEEDS(VELOC_Checkpoint_selective(VELOC_CKPT_REST, (int[]){1, -1}, 2));
    SUCCEEDS(VELOC_Checkpoint_end(1));
    set(0, 0, 0);
    SUCCEEDS(VELOC_Restart("a", 2));
    REQUIRE(are(10, 0, 30));
    set(0, 0, 0);
    SUCCEEDS(VELOC_Restart("a", 3));
    REQUIRE(are(0, 20, 0));

    set(0, 0, 0);
    SUCCEEDS(VELOC_Restart_begin("a", 1));
    REQUIRE_EQUAL(VELOC_Recover_size(-1), sizeof(int));
    REQUIRE_EQUAL(VELOC_Recover_size(44), 0);
    SUCCEEDS(VELOC_Recover_selective(VELOC_RECOVER_SOME, (int[]){1, 44}, 2));
    REQUIRE(are(0, 0, 30));
    SUCCEEDS(VELOC_Mem_protect(1, &numbers[2], 1, 1));
    FAILS(VELOC_Recover_mem());
    SUCCEEDS(VELOC_Mem_unprotect(1));
    FAILS(VELOC_Recover_mem());
    REQUIRE(are(0, 0, 30));
    SUCCEEDS(VELOC_Recover_selective(VELOC_RECOVER_REST, (int[]){1}, 1));
    REQUIRE(are(10, 20, 30));
    int larger[] = {0, 77};
    SUCCEEDS(VELOC_Mem_protect(1, larger, 2, sizeof(int)));
    SUCCEEDS(VELOC_Recover_mem());
    REQUIRE(larger[0] == 30 + rank && larger[1] == 77);
    SUCCEEDS(VELOC_Restart_end(1));
    SUCCEEDS(VELOC_Finalize(1));
}

static void named_regions(void)
{
    open_with_numbers();
    SUCCEEDS(VELOC_Region_protect(5, &numbers[1], 1, sizeof(int), "own"));
    SUCCEEDS(VELOC_Region_protect(6, &numbers[2], 1, sizeof(int), "own"));
    SUCCEEDS(VELOC_Region_unprotect(6, "own"));
    FAILS(VELOC_Region_unprotect(6, "own"));
    set(10, 20, 30);
    SUCCEEDS(VELOC_Checkpoint("own", 1));
    set(0, 0, 0);
    SUCCEEDS(VELOC_Restart("own", 1));
    REQUIRE(are(0, 20, 0));
    SUCCEEDS(VELOC_Region_clear("own"));
    set(40, 50, 60);
    SUCCEEDS(VELOC_Checkpoint("own", 2));
    set(0, 0, 0);
    SUCCEEDS(VELOC_Restart("own", 2));
    REQUIRE(are(40, 50, 60));
    SUCCEEDS(VELOC_Mem_clear());
    FAILS(VELOC_Checkpoint("own", 3));
    SUCCEEDS(VELOC_Finalize(1));
}

static void many_regions(void)
{
    enum { COUNT = 700, STEP = 211 };
    char *bytes = malloc((size_t)COUNT * STEP);
    SUCCEEDS(VELOC_Init(MPI_COMM_WORLD, config));
    for (int i = 0; i < COUNT; i++)
        SUCCEEDS(VELOC_Mem_protect(i * 37 % COUNT, bytes + (size_t)i * STEP, STEP, 1));
    for (int i = 0; i < COUNT * STEP; i++)
        bytes[i] = (char)(i % 101);
    SUCCEEDS(VELOC_Checkpoint("a", 1));
    memset(bytes, 0, (size_t)COUNT * STEP);
    SUCCEEDS(VELOC_Restart("a", 1));
    for (int i = 0; i < COUNT * STEP; i++)
        REQUIRE_EQUAL(bytes[i], i % 101);
    SUCCEEDS(VELOC_Finalize(1));
    free(bytes);
}

static void regions_one_by_one(void)
{
    enum { COUNT = 100000 };
    static int values[COUNT];
    SUCCEEDS(VELOC_Init(MPI_COMM_WORLD, config));
    for (int id = COUNT - 1; id >= 0; id--) {
        values[id] = id;
        SUCCEEDS(VELOC_Mem_protect(id, &values[id], 1, sizeof *values));
    }
    SUCCEEDS(VELOC_Checkpoint("a", 1));
    memset(values, 0, sizeof values);
    SUCCEEDS(VELOC_Restart_begin("a", 1));
    for (int id = 0; id < COUNT; id++) {
        REQUIRE_EQUAL(VELOC_Recover_size(id), sizeof *values);
        SUCCEEDS(VELOC_Recover_selective(VELOC_RECOVER_SOME, &id, 1));
        REQUIRE_EQUAL(values[id], id);
        SUCCEEDS(VELOC_Mem_unprotect(id));
    }
    SUCCEEDS(VELOC_Finalize(1));
}

static void alone(void)
{
    SUCCEEDS(VELOC_Init_single(4000000000u + (unsigned)rank, config));
    protect_numbers();
    for (int version = 1; version <= 1 + rank; version++) {
        set(version, 0, 0);
        SUCCEEDS(VELOC_Checkpoint("a", version));
    }
    MPI_Barrier(MPI_COMM_WORLD);
    SUCCEEDS(VELOC_Cleanup("a"));
    set(0, 0, 0);
    REQUIRE_EQUAL(VELOC_Restart_test("a", 0), 1 + rank);
    SUCCEEDS(VELOC_Restart("a", 1 + rank));
    REQUIRE(are(1 + rank, 0, 0));
    SUCCEEDS(VELOC_Finalize(1));
}

static void halves(void)
{
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    SUCCEEDS(VELOC_Init(half, config));
    MPI_Comm_free(&half);
    protect_numbers();
    const char *name = rank % 2 ? "odd" : "even";
    set(1, 2, 3);
    SUCCEEDS(VELOC_Checkpoint(name, 1 + rank % 2));
    set(0, 0, 0);
    SUCCEEDS(VELOC_Restart(name, VELOC_Restart_test(name, 0)));
    REQUIRE(are(1, 2, 3));
    SUCCEEDS(VELOC_Finalize(1));
}

static void one_id(void)
{
    SUCCEEDS(VELOC_Init_single(7, config));
    protect_numbers();
    SUCCEEDS(VELOC_Checkpoint("a", 1));
    MPI_Barrier(MPI_COMM_WORLD);
}

static void never_finalized(void)
{
    open_with_numbers();
    SUCCEEDS(VELOC_Checkpoint("a", 1));
}

static void alone_and_never_finalized(void)
{
    enum { SIZE = 8 << 20 };
    SUCCEEDS(VELOC_Init_single((unsigned)rank, config));
    void *memory = calloc(SIZE, 1);
    SUCCEEDS(VELOC_Mem_protect(0, memory, SIZE, 1));
    SUCCEEDS(VELOC_Checkpoint("a", 1));
    free(memory);
}

/* The live store copies in another way when memory and file are a few bytes out of step. */
static void alignments(void)
{
    enum { SIZE = 300001, PAGE = 4096, SHIFTS = 56 };
    unsigned char *memory = aligned_alloc(PAGE, (size_t)(SIZE / PAGE + 2) * PAGE);
    SUCCEEDS(VELOC_Init(MPI_COMM_WORLD, config));
    for (int shift = 0; shift < SHIFTS; shift += 5) {
        unsigned char *saved = memory + shift, *restored = memory + SHIFTS - shift;
        for (int i = 0; i < SIZE; i++)
            saved[i] = (unsigned char)((i + shift + rank) % 251);
        SUCCEEDS(VELOC_Mem_protect(0, saved, SIZE, 1));
        SUCCEEDS(VELOC_Checkpoint("a", shift));
        memset(memory, 0xff, SIZE + SHIFTS + 1);
        SUCCEEDS(VELOC_Mem_protect(0, restored, SIZE, 1));
        SUCCEEDS(VELOC_Restart("a", shift));
        for (int i = 0; i < SIZE; i++)
            REQUIRE(restored[i] == (i + shift + rank) % 251);
        REQUIRE(restored[-1] == 0xff && restored[SIZE] == 0xff);
    }
    SUCCEEDS(VELOC_Finalize(1));
    free(memory);
}

/* What tests/fixtures/checkpoint/veloc-sample holds. */
static void sample(void)
{
    int32_t step;
    double field[64];
    char tag[13], expected[32];
    SUCCEEDS(VELOC_Init(MPI_COMM_WORLD, config));
    VELOC_Mem_protect(7, tag, sizeof tag, 1);
    VELOC_Mem_protect(0, &step, 1, sizeof step);
    VELOC_Mem_protect(1, field, 64, sizeof *field);
    for (int version = VELOC_Restart_test("sample", 0); version > 0;
         version = VELOC_Restart_test("sample", version - 1)) {
        SUCCEEDS(VELOC_Restart("sample", version));
        REQUIRE_EQUAL(step, 100 * version + rank);
        for (int i = 0; i < 64; i++)
            REQUIRE(field[i] == 1000.0 * rank + version + i / 4.0);
        snprintf(expected, sizeof expected, "rank%d-ver%03d", rank, version);
        REQUIRE(memcmp(tag, expected, sizeof tag) == 0);
        SUCCEEDS(VELOC_Checkpoint("again", version));
        if (rank == 0)
            printf("verified %d\n", version);
    }
    SUCCEEDS(VELOC_Finalize(1));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"misuse", misuse},
                 {"versions", versions},
                 {"selections", selections},
                 {"named_regions", named_regions},
                 {"many_regions", many_regions},
                 {"alignments", alignments},
                 {"regions_one_by_one", regions_one_by_one},
                 {"alone", alone},
                 {"halves", halves},
                 {"one_id", one_id},
                 {"never_finalized", never_finalized},
                 {"alone_and_never_finalized", alone_and_never_finalized},
                 {"sample", sample}};
    MPI_Init(&argc, &argv);
    rank = rank_in(MPI_COMM_WORLD);
    config = argv[1];
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(cases[i].name, argv[2]) == 0) {
            cases[i].run();
            return finish();
        }
    }
    return EXIT_FAILURE;
}
