/* A token ring that closes over its dead. Each rank holds the token for a moment and passes it to the next
 * that is alive. When a rank is lost, its predecessor sends the token again, and copies are told by their hop
 * count.
 *
 *     ring [HOPS [SECONDS_PER_HOP]]
 */
#include <doppel/doppel.h>
#include <stdio.h>
#include <stdlib.h>

struct ring {
    doppel_type *token;
    int hops; /* of the newest token that we have passed on */
    int last_hop;
    double seconds_per_hop;
    bool *is_gone; /* by rank */
    int successor;
};

static void pass_on(struct ring *ring)
{
    while (ring->is_gone[ring->successor])
        ring->successor = (ring->successor + 1) % doppel_size();
    doppel_send(doppel_connect_task(ring->successor), ring->token, &ring->hops);
}

static bool on_token(struct doppel_message *message, void *context)
{
    struct ring *ring = context;
    const int hops = *(int *)message->payload;
    if (hops < ring->hops)
        return true;
    doppel_sleep(ring->seconds_per_hop);
    ring->hops = hops + 1;
    if (ring->hops == ring->last_hop)
        printf("the token made %d hops\n", ring->hops);
    else
        pass_on(ring);
    return true;
}

/* The last holder leaves, and that ends the game for all. */
static void on_event(const struct doppel_event *event, void *context)
{
    struct ring *ring = context;
    ring->is_gone[event->task] = true;
    if (event->kind == DOPPEL_PEER_LEFT) {
        ring->hops = ring->last_hop;
    } else if (event->task == ring->successor) {
        printf("rank %d closes the ring over rank %d\n", doppel_rank(), event->task);
        pass_on(ring);
    }
}

/* A send to a rank that is gone is made good by its event. */
static void on_error(const struct doppel_error *error, void *unused)
{
    (void)unused;
    if (error->code != DOPPEL_GONE) {
        fprintf(stderr, "ring: %s\n", error->text);
        exit(EXIT_FAILURE);
    }
}

int main(int argc, char **argv)
{
    struct ring ring = {.token = doppel_declare("token", 1, "int hops", sizeof(int)),
                        .last_hop = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 100,
                        .seconds_per_hop = argc > 2 ? strtod(argv[2], NULL) : 0,
                        .is_gone = calloc((size_t)doppel_size(), sizeof(bool)),
                        .successor = (doppel_rank() + 1) % doppel_size()};
    doppel_on_error(on_error, NULL);
    doppel_on_event(DOPPEL_PEER_LEFT | DOPPEL_PEER_LOST, on_event, &ring);
    doppel_add_handler(ring.token, on_token, &ring);
    if (doppel_rank() == 0)
        pass_on(&ring);
    while (ring.hops < ring.last_hop)
        doppel_handle(DOPPEL_FOREVER);
    free(ring.is_gone);
    return EXIT_SUCCESS;
}
