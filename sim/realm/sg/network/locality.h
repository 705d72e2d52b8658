/* What it costs that two tasks of one host are not in one processor socket. */
#pragma once

#include "realm/sg/world.h"

struct dp_distance {
    double latency;  /* added to each frame */
    double slowdown; /* of each copy */
};

/* A spawned task has no placement, and counts as being in the first socket. */
static inline int dp_task_package(const struct dp_task *task)
{
    const struct dp_rank_placement *rank_placements = task->process.job->rank_placements;
    return rank_placements ? rank_placements[task->process.rank].socket : 0;
}

/* A task that is free to move between sockets is taken to be in the wrong one. */
static inline struct dp_distance dp_distance_between(const struct dp_params *params, int package, int other)
{
    if (package == other && package != DP_NO_SOCKET)
        return (struct dp_distance){.slowdown = 1};
    return (struct dp_distance){params->sim_cross_socket_latency, params->sim_cross_socket_slowdown};
}
