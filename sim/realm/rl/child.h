/* A live rank's process, from the launcher's side. */
#pragma once

#include "realm/machine.h"

#include <signal.h>
#include <sys/types.h>

/* One of a child's output streams. */
struct dp_child_stream {
    int source; /* -1 once it has closed */
    struct dp_writer *writer;
    bool has_ended_line; /* since the launcher last cleared this */
    bool is_paused;      /* until the writer's output queue has room */
};

struct dp_child {
    pid_t pid;
    int control;
    int lifeline; /* when this closes, as on the launcher's death, the kernel kills the child and its own */
    struct dp_child_stream streams[2];
};

struct dp_child_config {
    const struct dp_start *start;
    bool has_peers;
    int segment;
    const sigset_t *signal_mask;
};

/* Returns once the program is loaded, or has failed to load. */
bool dp_child_start(struct dp_child *child, const struct dp_child_config *config, struct dp_error *error);

/* To the child and whatever it has started. */
void dp_child_signal(const struct dp_child *child, int signal);

/* Closes the descriptors of a child that has ended, after passing on the rest of its output. */
void dp_child_close(struct dp_child *child);

/* Passes on some of what is ready. False if nothing was; at the end of the stream, `source` is closed. */
bool dp_child_stream_pump(struct dp_child_stream *stream);
