/* The messages of scenarios/programs/halo.c on bare SimGrid mailboxes, with no MPI above them.
 *
 * Usage: mailboxes PLATFORM RANKS STEPS BYTES     RANKS is a power of two */
#include <simgrid/actor.h>
#include <simgrid/comm.h>
#include <simgrid/engine.h>
#include <simgrid/host.h>
#include <simgrid/mailbox.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DIRECTIONS = 4, MOST_ROUNDS = 20, BOXES = DIRECTIONS + MOST_ROUNDS, HEADER = 32 };

static int size, steps, columns, started;
static size_t bytes;
static sg_mailbox_t (*boxes)[BOXES];

static sg_comm_t start_send(int to, int box, const void *data, size_t length)
{
    return sg_mailbox_put_async(boxes[to][box], memcpy(malloc(length), data, length), (long)length + HEADER);
}

static void receive(int rank, int box, void *data, size_t length)
{
    void *payload = sg_mailbox_get(boxes[rank][box]);
    memcpy(data, payload, length);
    free(payload);
}

static void reduce(int rank, char *data)
{
    for (int round = 0; 1 << round < size; round++) {
        sg_comm_t send = start_send(rank ^ 1 << round, DIRECTIONS + round, data, sizeof(long));
        receive(rank, DIRECTIONS + round, data, sizeof(long));
        sg_comm_wait(send);
    }
}

static void run_rank(int argc, char **argv)
{
    (void)argc, (void)argv;
    const int rank = started++, row_start = rank - rank % columns;
    const int neighbours[DIRECTIONS] = {row_start + (rank + 1) % columns,
                                        row_start + (rank + columns - 1) % columns, (rank + columns) % size,
                                        (rank + size - columns) % size};
    char *data = calloc(1 + DIRECTIONS, bytes);
    for (int step = 1; step <= steps; step++) {
        sg_comm_t transfers[2 * DIRECTIONS];
        void *payloads[DIRECTIONS];
        for (int d = 0; d < DIRECTIONS; d++)
            transfers[d] = sg_mailbox_get_async(boxes[rank][d ^ 1], &payloads[d]);
        for (int d = 0; d < DIRECTIONS; d++)
            transfers[DIRECTIONS + d] = start_send(neighbours[d], d, data, bytes);
        for (int i = 0; i < 2 * DIRECTIONS; i++)
            sg_comm_wait(transfers[i]);
        for (size_t d = 0; d < DIRECTIONS; d++) {
            memcpy(data + (1 + d) * bytes, payloads[d], bytes);
            free(payloads[d]);
        }
        if (step % 10 == 0 || step == steps)
            reduce(rank, data);
    }
    free(data);
}

int main(int argc, char **argv)
{
    simgrid_init(&argc, argv);
    if (argc != 5)
        return EXIT_FAILURE;
    simgrid_load_platform(argv[1]);
    size = atoi(argv[2]);
    steps = atoi(argv[3]);
    bytes = (size_t)atoi(argv[4]);
    for (int c = 1; c * c <= size; c++)
        columns = size % c == 0 ? c : columns;
    boxes = calloc((size_t)size, sizeof *boxes);
    for (int rank = 0; rank < size; rank++) {
        char name[32];
        for (int box = 0; box < DIRECTIONS || 1 << (box - DIRECTIONS) < size; box++) {
            snprintf(name, sizeof name, "%d/%d", rank, box);
            boxes[rank][box] = sg_mailbox_by_name(name);
        }
        snprintf(name, sizeof name, "node-%d", rank);
        sg_actor_start(sg_actor_init("rank", sg_host_by_name(name)), run_rank, 0, NULL);
    }
    simgrid_run();
    return EXIT_SUCCESS;
}
