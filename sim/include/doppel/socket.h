/* Sockets carry messages, once and in order. There is no accept: a server opens a port, and each message
 * comes with a socket that reaches its sender.
 *
 * Sockets belong to the library, which closes them at exit. There is one for each peer and port, so they can
 * be compared with ==. */
#pragma once

#include <doppel/error.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct doppel_socket doppel_socket;

/* Serves on the first port from `first` to `last` (1 to 65535) that is free on this host. */
doppel_socket *doppel_listen(int first, int last);

/* Waits up to `timeout` for the port to be opened. */
doppel_socket *doppel_connect(const char *host, int port, double timeout);

/* Reaches a task by its id, with no port. */
doppel_socket *doppel_connect_task(int task);

/* A file or a pipe, for mode "r" or "w". One is read only by a doppel_receive that names it. */
doppel_socket *doppel_open_file(const char *path, const char *mode);

/* Frees a server's port, or completes a file. Messages that have been sent still arrive. */
int doppel_close(doppel_socket *socket);

enum doppel_side {
    DOPPEL_SERVER, /* a port of ours, or the way back to one of its clients */
    DOPPEL_CLIENT, /* the way to a peer's port */
    DOPPEL_DIRECT, /* the way to a task */
    DOPPEL_FILE
};

struct doppel_socket_info {
    enum doppel_side side; /* ours */
    int port;              /* ours, on the server's side; otherwise 0 */

    int peer_task; /* -1 for a listening socket or a file */
    int peer_port; /* the one that we connected to; otherwise the first that the peer serves on, or 0 */
    const char *peer_host; /* "" if there is no peer */
    const char *peer_name; /* a file's is its path */
};

/* The strings last until the process ends. */
int doppel_describe(doppel_socket *socket, struct doppel_socket_info *info);

/* What peers know this process as, in place of "task N". At most 255 bytes. */
int doppel_set_name(const char *name);

struct doppel_path {
    double latency;   /* seconds, one way */
    double bandwidth; /* bytes per second */
};

/* Measures the path to a peer with a few empty messages and one of `size` bytes. The peer answers from within
 * any call that waits. */
int doppel_probe(doppel_socket *socket, size_t size, double timeout, struct doppel_path *path);

#ifdef __cplusplus
}
#endif
