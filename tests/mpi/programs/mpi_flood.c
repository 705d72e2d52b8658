/* Long queues, and a receiver that is flooded. Usage: mpi_flood [MESSAGES [MOST_BYTES]], where the second is
 * how much one sender may get rid of before any of it is received. */
#include "messaging_rig.h"

enum { BYTES = 1000, FLOOD = 1, LAST = 2 };

static int count;
static long most_bytes;
static MPI_Request *requests;

static long bytes_gone(void)
{
    long bytes = 0;
    for (int i = 0, is_done; i < count; i++) {
        MPI_Request_get_status(requests[i], &is_done, MPI_STATUS_IGNORE);
        bytes += is_done ? BYTES : 0;
    }
    return bytes;
}

/* The receiver wants the last message first, so flow control must not hold that one back. */
static void flood(void)
{
    unsigned char *data = message_named(0, (size_t)count + BYTES), got[BYTES];
    if (leads()) {
        for (int i = 0; i < count; i++)
            MPI_Isend(data + i, BYTES, MPI_BYTE, partner(), FLOOD, WORLD, &requests[i]);
        MPI_Ssend(NULL, 0, MPI_BYTE, partner(), LAST, WORLD);
        const long gone = most_bytes ? bytes_gone() : 0;
        EXPECT(gone <= most_bytes && gone >= most_bytes / 4);
        MPI_Barrier(WORLD);
        MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    } else {
        MPI_Recv(NULL, 0, MPI_BYTE, partner(), LAST, WORLD, MPI_STATUS_IGNORE);
        MPI_Barrier(WORLD);
        for (int i = 0; i < count; i++) {
            MPI_Recv(got, BYTES, MPI_BYTE, partner(), FLOOD, WORLD, MPI_STATUS_IGNORE);
            EXPECT(memcmp(got, data + i, BYTES) == 0);
        }
    }
    free(data);
}

/* Nothing comes back for acknowledgements to ride on. */
static void stream_to_one(void)
{
    int *next = zeroed((size_t)size * sizeof *next);
    for (int i = 0; rank != 0 && i < count; i++)
        MPI_Send(&i, 1, MPI_INT, 0, FLOOD, WORLD);
    for (int i = 0, number; rank == 0 && i < count * (size - 1); i++) {
        MPI_Status status;
        MPI_Recv(&number, 1, MPI_INT, MPI_ANY_SOURCE, FLOOD, WORLD, &status);
        EXPECT(number == next[status.MPI_SOURCE]++);
    }
    free(next);
}

/* Both windows fill at once, and each message matches the far end of a long queue. */
static void exchange_backwards(int receives_first)
{
    int *numbers = zeroed(2 * (size_t)count * sizeof *numbers);
    for (int phase = 0; phase < 2; phase++) {
        for (int i = 0; i < count && phase == receives_first; i++) {
            numbers[i] = i;
            MPI_Isend(&numbers[i], 1, MPI_INT, partner(), i, WORLD, &requests[i]);
        }
        for (int i = count - 1; i >= 0 && phase != receives_first; i--)
            MPI_Irecv(&numbers[count + i], 1, MPI_INT, i % 2 ? partner() : MPI_ANY_SOURCE, i, WORLD,
                      &requests[count + i]);
        MPI_Barrier(WORLD);
    }
    MPI_Waitall(2 * count, requests, MPI_STATUSES_IGNORE);
    EXPECT(memcmp(numbers, numbers + count, (size_t)count * sizeof *numbers) == 0);
    free(numbers);
}

static void many_receives_wait(void)
{
    exchange_backwards(1);
}

static void many_messages_wait(void)
{
    exchange_backwards(0);
}

int main(int argc, char **argv)
{
    begin(&argc, &argv);
    count = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 3000;
    most_bytes = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    requests = zeroed(2 * (size_t)count * sizeof *requests);

    /* The second flood shows that the credit came back. */
    void (*const cases[])(void) = {flood, flood, stream_to_one, many_receives_wait, many_messages_wait};
    run_in_turn(cases, COUNT_OF(cases));
    free(requests);
    return end();
}
