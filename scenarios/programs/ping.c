/* Ping over remote calls: rank 0 serves on a port, and every other rank calls it.
 *
 *     ping [CALLS]
 */
#include <doppel/doppel.h>
#include <stdio.h>
#include <stdlib.h>

enum { PORT = 4000, PATIENCE = 30, PROBE_SIZE = 1 << 20 };

static doppel_type *ping, *pong;

static bool on_ping(struct doppel_message *call, void *calls_left)
{
    const int next = *(int *)call->payload + 1;
    doppel_answer(call, pong, &next);
    --*(int *)calls_left;
    return true;
}

static int serve(int calls_left)
{
    doppel_set_name("the server");
    doppel_add_handler(ping, on_ping, &calls_left);
    if (!doppel_listen(PORT, PORT))
        return EXIT_FAILURE;
    while (calls_left > 0)
        if (doppel_handle(PATIENCE) < 0)
            return EXIT_FAILURE;
    return EXIT_SUCCESS;
}

static int call(int calls)
{
    doppel_socket *server = doppel_connect(doppel_host(0), PORT, PATIENCE);
    struct doppel_socket_info info;
    struct doppel_path path;
    if (!server || doppel_describe(server, &info) < 0 ||
        doppel_probe(server, PROBE_SIZE, PATIENCE, &path) < 0)
        return EXIT_FAILURE;

    int count = 0;
    for (int i = 0; i < calls; i++) {
        struct doppel_message *answer;
        if (doppel_call(server, ping, &count, pong, PATIENCE, &answer) < 0)
            return EXIT_FAILURE;
        count = *(int *)answer->payload;
        doppel_release(answer);
    }
    printf("rank %d: %d pongs from %s at %s:%d, latency %.1f us, bandwidth %.0f MB/s\n", doppel_rank(), count,
           info.peer_name, info.peer_host, info.peer_port, path.latency * 1e6, path.bandwidth / 1e6);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    const int calls = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 10;
    if (calls < 1 || doppel_size() < 2) {
        fputs("usage: ping [CALLS], with two or more ranks\n", stderr);
        return 2;
    }
    ping = doppel_declare("ping", 1, "int", sizeof(int));
    pong = doppel_declare("pong", 1, "int", sizeof(int));
    return doppel_rank() == 0 ? serve(calls * (doppel_size() - 1)) : call(calls);
}
