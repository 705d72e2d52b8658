/* Which node each rank runs on, and which host stands for each node. */
#pragma once

#include "realm/machine.h"
#include "runtime/options.h"

struct dp_placement {
    int rank_count, node_count;
    int *node_of_rank;
    int *host_of_node; /* this and the names have room for every host of the machine */
    const char **node_names;
    int core_count;            /* that the ranks occupy */
    int next_spare, spare_end; /* the hosts from one up to the other still stand by */
};

enum dp_fit { DP_FIT_NOW, DP_FIT_LATER, DP_FIT_NEVER };

/* Ranks fill the hosts' free slots in order, or spread evenly over --nodes. Neighbouring ranks share a node.
 * `busy_slots` is by host. DP_FIT_LATER means that other jobs must free slots first; DP_FIT_NEVER sets the
 * error. */
enum dp_fit dp_place_ranks(struct dp_placement *placement, const struct dp_machine *machine,
                           const struct dp_options *options, const int *busy_slots, struct dp_error *error);

/* Adds `change` to `busy_slots` for each rank. */
void dp_placement_book(const struct dp_placement *placement, int *busy_slots, int change);

/* The node that `host` stands for, or -1. */
int dp_placement_node_on(const struct dp_placement *placement, int host);

/* Moves a node to the next spare. False if none is left. */
bool dp_placement_use_spare(struct dp_placement *placement, const struct dp_machine *machine, int node);
