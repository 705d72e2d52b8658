/* Which node each rank runs on, and which host stands for each node. */
#pragma once

#include "realm/machine.h"
#include "runtime/options.h"

struct dp_placement {
    int rank_count, node_count;
    int *node_of_rank;
    int *host_of_node;
    const char **node_names;
    int core_count;            /* that the ranks occupy */
    int next_spare, spare_end; /* the hosts from one up to the other still stand by */
};

/* Ranks fill the hosts' cores in order, or spread evenly over --nodes. Neighbouring ranks share a node. */
bool dp_place_ranks(struct dp_placement *placement, const struct dp_machine *machine,
                    const struct dp_options *options, struct dp_error *error);

/* The node that `host` stands for, or -1. */
int dp_placement_node_on(const struct dp_placement *placement, int host);

void dp_placement_move(struct dp_placement *placement, const struct dp_machine *machine, int node, int host);
