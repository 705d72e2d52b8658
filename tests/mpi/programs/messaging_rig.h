/* What the point-to-point test programs share. Plain MPI, so that any implementation can run them too. */
#pragma once

#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))
#define EXPECT(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))

/* Above every default eager limit. */
enum { LARGE = 300 * 1000 };

static int rank, size;

static inline _Noreturn void give_up(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: rank %d: %s does not hold\n", file, line, rank, condition);
    MPI_Abort(WORLD, 1);
    abort();
}

static inline void begin(int *argc, char ***argv)
{
    MPI_Init(argc, argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
}

static inline int end(void)
{
    MPI_Finalize();
    if (rank == 0)
        puts("ok");
    return 0;
}

/* Ranks pair up, 0 with 1 and so on, and the even one leads. The job's size is even. */
static inline int partner(void)
{
    return rank ^ 1;
}

static inline int leads(void)
{
    return rank % 2 == 0;
}

static inline void run_in_turn(void (*const cases[])(void), int count)
{
    EXPECT(size % 2 == 0);
    for (int i = 0; i < count; i++) {
        cases[i]();
        MPI_Barrier(WORLD);
    }
}

static inline void *zeroed(size_t bytes)
{
    void *memory = calloc(bytes + 1, 1);
    EXPECT(memory);
    return memory;
}

/* Byte `place` of message `name`: never 0, and with no short period. */
static inline unsigned char byte_of(unsigned name, size_t place)
{
    return (unsigned char)(((uint32_t)place + name * 7919u) * 2654435761u >> 24 | 1);
}

static inline unsigned char *message_named(unsigned name, size_t bytes)
{
    unsigned char *data = zeroed(bytes);
    for (size_t i = 0; i < bytes; i++)
        data[i] = byte_of(name, i);
    return data;
}

static inline int is_message(const unsigned char *data, unsigned name, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        if (data[i] != byte_of(name, i))
            return 0;
    return 1;
}

static inline int status_is(const MPI_Status *status, int source, int tag, int bytes)
{
    int count, is_cancelled;
    MPI_Get_count(status, MPI_BYTE, &count);
    MPI_Test_cancelled(status, &is_cancelled);
    return status->MPI_SOURCE == source && status->MPI_TAG == tag && count == bytes && !is_cancelled;
}
