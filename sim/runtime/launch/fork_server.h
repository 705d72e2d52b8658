/* A program that waits with the simulator loaded, and forks each simulation that it is asked for. Loading
 * SimGrid takes ten times as long as a small run. It speaks as a VM does, and runs one job at a time. */
#pragma once

#include "runtime/launch/options.h"

#include <sys/types.h>

/* Tells a program's entry to serve on the descriptor that it holds. */
#define DP_FORK_SERVER_VARIABLE "DOPPEL_FORK_SERVER"

/* All zero is one that holds no program. It dies with the process that started it. */
struct dp_fork_server {
    pid_t pid;
    int socket;
    uint64_t identity; /* of all that decides what the program loads */
    double peak;       /* the memory of its last run, in bytes */
};

/* Starts it afresh unless it has this identity already. `set_up` runs in the new process, before the
 * program. */
void dp_fork_server_open(struct dp_fork_server *fork_server, uint64_t identity, const struct dp_options *job,
                         void (*set_up)(const struct dp_options *job));
void dp_fork_server_close(struct dp_fork_server *fork_server);

/* Runs `command` with the caller's streams, directory and environment, and sets its wait status. False if
 * the fork server never came to start it. */
bool dp_fork_server_run(struct dp_fork_server *fork_server, struct dp_heap *heap, struct dp_words command,
                        int *status);

/* In the program. Returns in each new process, as the caller of dp_fork_server_run was, with its command. */
struct dp_words dp_fork_server_serve(struct dp_heap *heap, int socket);
