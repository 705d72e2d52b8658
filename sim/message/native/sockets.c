/* Sockets name the two ends of a conversation, and hold no connection of their own. A port is an entry in the
 * job's directory that names a task, and so is each task's card: its host and its name. */
#include "message/native.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A client looks for its port again after this long, and twice as long each time. */
static const double FIRST_PAUSE = 1e-4, LONGEST_PAUSE = 0.05;

struct entry {
    char text[DP_HOST_NAME_SIZE + DP_LONGEST_NAME + 2];
};

static struct entry key_of_port(const char *host, int port)
{
    struct entry key;
    snprintf(key.text, sizeof key.text, "port/%d/%s", port, host);
    return key;
}

static struct entry key_of_card(int task)
{
    struct entry key;
    snprintf(key.text, sizeof key.text, "card/%d", task);
    return key;
}

static doppel_socket *add_socket(struct dp_native *native, struct dp_link *list, doppel_socket model)
{
    doppel_socket *socket = DP_NEW(native->heap, doppel_socket);
    *socket = model;
    dp_list_append(list, &socket->link);
    return socket;
}

/* Null if there is none. */
static doppel_socket *find_socket(const struct dp_link *list, enum doppel_side side, int port)
{
    DP_LIST_EACH (link, list) {
        doppel_socket *socket = DP_CONTAINER_OF(link, doppel_socket, link);
        if (socket->side == side && socket->port == port)
            return socket;
    }
    return NULL;
}

static doppel_socket *socket_to(struct dp_native *native, struct dp_peer *peer, enum doppel_side side,
                                int port)
{
    doppel_socket *socket = find_socket(&peer->sockets, side, port);
    return socket ? socket
                  : add_socket(native, &peer->sockets,
                               (doppel_socket){.side = side, .peer = peer, .port = port});
}

static doppel_socket *reopen(doppel_socket *socket)
{
    socket->is_closed = socket->was_turned_away = false;
    return socket;
}

/* ---- Servers ---- */

bool dp_native_serves(const struct dp_native *native, int port)
{
    return find_socket(&native->listeners, DOPPEL_SERVER, port) != NULL;
}

static bool claim(struct dp_native *native, int port)
{
    const struct entry key = key_of_port(dp_native_host(native), port);
    char task[16];
    snprintf(task, sizeof task, "%d", native->task);
    return dp_ask(native->self, (struct dp_control){.kind = DP_CONTROL_CLAIM, .key = key.text, .text = task})
        .result;
}

doppel_socket *dp_socket_listen(struct dp_native *native, int first, int last)
{
    for (int port = first; port <= last; port++)
        if (!dp_native_serves(native, port) && claim(native, port))
            return add_socket(native, &native->listeners,
                              (doppel_socket){.side = DOPPEL_SERVER, .port = port});
    if (first == last)
        dp_native_fail(native, DOPPEL_ERROR, "port %d is taken on %s", first, dp_native_host(native));
    else
        dp_native_fail(native, DOPPEL_ERROR, "ports %d to %d are all taken on %s", first, last,
                       dp_native_host(native));
    return NULL;
}

int dp_socket_close(struct dp_native *native, doppel_socket *socket)
{
    if (socket->side == DOPPEL_FILE)
        return dp_file_close(native, socket);
    socket->is_closed = true;
    if (!socket->peer) {
        const struct entry key = key_of_port(dp_native_host(native), socket->port);
        dp_tell(native->self, (struct dp_control){.kind = DP_CONTROL_WITHDRAW, .key = key.text});
        dp_list_remove(&socket->link);
    }
    return 0;
}

/* ---- Clients ---- */

/* Negative if nobody serves there. A program started bare has no directory, so it asks itself first. */
static int server_of(struct dp_native *native, const char *host, int port)
{
    if (strcmp(host, dp_native_host(native)) == 0 && dp_native_serves(native, port))
        return native->task;
    const struct entry key = key_of_port(host, port);
    const char *task = dp_look_up(native->self, key.text);
    return task ? (int)strtol(task, NULL, 10) : -1;
}

doppel_socket *dp_socket_connect(struct dp_native *native, const char *host, int port, double deadline)
{
    double pause = FIRST_PAUSE;
    int task;
    while ((task = server_of(native, host, port)) < 0) {
        const double now = dp_native_now(native);
        if (now >= deadline) {
            dp_native_fail(native, DOPPEL_GONE, "nobody serves on port %d of %s", port, host);
            return NULL;
        }
        const double next_try = fmin(now + pause, deadline);
        while (dp_native_wait(native, next_try))
            continue;
        pause = fmin(2 * pause, LONGEST_PAUSE);
    }
    return reopen(socket_to(native, dp_peer_watch(native, task), DOPPEL_CLIENT, port));
}

doppel_socket *dp_socket_to_task(struct dp_native *native, int task)
{
    return reopen(socket_to(native, dp_peer_watch(native, task), DOPPEL_DIRECT, 0));
}

/* ---- Messages ---- */

int dp_socket_check(struct dp_native *native, const doppel_socket *socket)
{
    if (socket->was_turned_away)
        return dp_native_fail(native, DOPPEL_GONE, "task %d has closed port %d", socket->peer->task,
                              socket->port);
    return dp_peer_check(native, socket->peer);
}

struct dp_native_head dp_socket_head(const struct dp_native *native, const doppel_socket *socket,
                                     enum dp_native_kind kind)
{
    struct dp_native_head head = {
        .kind = (uint8_t)kind, .side = (uint8_t)socket->side, .port = (uint16_t)socket->port};
    if (socket->peer && !dp_list_is_empty(&native->listeners))
        head.sender_port = (uint16_t)DP_CONTAINER_OF(native->listeners.next, doppel_socket, link)->port;
    return head;
}

doppel_socket *dp_socket_of_message(struct dp_native *native, struct dp_peer *sender,
                                    struct dp_native_head head)
{
    const enum doppel_side side = head.side == DOPPEL_CLIENT   ? DOPPEL_SERVER
                                  : head.side == DOPPEL_SERVER ? DOPPEL_CLIENT
                                                               : DOPPEL_DIRECT;
    doppel_socket *socket = socket_to(native, sender, side, head.port);
    socket->peer_port = head.sender_port;
    return socket;
}

/* ---- Cards ---- */

void dp_native_set_name(struct dp_native *native, const char *name)
{
    const struct entry key = key_of_card(native->task);
    native->card = dp_format(native->heap, "%s\n%s", dp_native_host(native), name);
    dp_tell(native->self,
            (struct dp_control){.kind = DP_CONTROL_REPLACE, .key = key.text, .text = native->card});
}

static int read_card(struct dp_native *native, struct dp_peer *peer)
{
    if (!peer->is_connected && peer->state == DP_PEER_AWAITED)
        dp_peer_reach(native, peer, DP_FOREVER);
    const struct entry key = key_of_card(peer->task);
    const char *card = peer->task == native->task ? native->card : dp_look_up(native->self, key.text);
    if (!card)
        return dp_native_fail(native, DOPPEL_GONE, "no task %d has ever taken messages", peer->task);
    const char *name = strchr(card, '\n') + 1;
    if (!peer->host)
        peer->host = dp_format(native->heap, "%.*s", (int)(name - 1 - card), card);
    if (!peer->name || strcmp(peer->name, name) != 0)
        peer->name = dp_copy_text(native->heap, name);
    return 0;
}

int dp_socket_describe(struct dp_native *native, const doppel_socket *socket, struct doppel_socket_info *info)
{
    struct dp_peer *peer = socket->peer;
    if (peer && read_card(native, peer) < 0)
        return native->error.code;
    *info = (struct doppel_socket_info){
        .side = socket->side,
        .port = socket->side == DOPPEL_SERVER ? socket->port : 0,
        .peer_task = peer ? peer->task : -1,
        .peer_port = socket->side == DOPPEL_CLIENT ? socket->port : socket->peer_port,
        .peer_host = peer ? peer->host : "",
        .peer_name = peer           ? peer->name
                     : socket->path ? socket->path
                                    : "",
    };
    return 0;
}
