#include "runtime/placement.h"

static int smaller(int a, int b)
{
    return a < b ? a : b;
}

/* Deals the ranks that have no core of their own, or all of them under --nodes, one to each node in turn. */
static void deal(int *ranks_on_node, int node_count, int ranks)
{
    for (int node = 0; node < node_count; node++)
        ranks_on_node[node] += ranks / node_count + (node < ranks % node_count);
}

static bool count_usable_hosts(const struct dp_machine *machine, const struct dp_options *options,
                               int *usable, struct dp_error *error)
{
    *usable = options->nodes ? options->nodes : machine->host_count - options->spares;
    if (*usable > machine->host_count)
        return DP_FAIL(error, "--nodes %d: the platform has only %d hosts", options->nodes,
                       machine->host_count);
    if (*usable < 1 || *usable + options->spares > machine->host_count)
        return DP_FAIL(error, "--spares %d: the platform has only %d hosts, and the job needs %d",
                       options->spares, machine->host_count, options->nodes ? options->nodes : 1);
    return true;
}

bool dp_place_ranks(struct dp_placement *placement, const struct dp_machine *machine,
                    const struct dp_options *options, struct dp_error *error)
{
    int usable;
    if (!count_usable_hosts(machine, options, &usable, error))
        return false;
    int64_t cores = 0;
    for (int host = 0; host < usable; host++)
        cores += machine->hosts[host].cores;
    if (!options->ranks && cores > DP_MOST_RANKS)
        return DP_FAIL(error, "the platform has more cores than a job may have ranks (%d): give -n",
                       DP_MOST_RANKS);

    const int rank_count = options->ranks ? options->ranks : (int)cores;
    int *ranks_on_node = DP_NEW_ARRAY(options->heap, int, usable), left = rank_count;
    for (int node = 0; node < usable && !(options->nodes && options->ranks); node++) {
        ranks_on_node[node] = smaller(left, machine->hosts[node].cores);
        left -= ranks_on_node[node];
    }
    deal(ranks_on_node, usable, left);

    *placement = (struct dp_placement){
        .node_of_rank = DP_NEW_ARRAY(options->heap, int, rank_count),
        .host_of_node = DP_NEW_ARRAY(options->heap, int, smaller(usable, rank_count)),
        .node_names = DP_NEW_ARRAY(options->heap, const char *, smaller(usable, rank_count)),
    };
    for (int node = 0; placement->rank_count < rank_count; node++) {
        dp_placement_move(placement, machine, node, node);
        placement->node_count++;
        placement->core_count += smaller(machine->hosts[node].cores, ranks_on_node[node]);
        for (int i = 0; i < ranks_on_node[node]; i++)
            placement->node_of_rank[placement->rank_count++] = node;
    }
    placement->next_spare = options->nodes ? options->nodes : placement->node_count;
    placement->spare_end = placement->next_spare + options->spares;
    dp_free(ranks_on_node);
    return true;
}

int dp_placement_node_on(const struct dp_placement *placement, int host)
{
    for (int node = 0; node < placement->node_count; node++)
        if (placement->host_of_node[node] == host)
            return node;
    return -1;
}

void dp_placement_move(struct dp_placement *placement, const struct dp_machine *machine, int node, int host)
{
    placement->host_of_node[node] = host;
    placement->node_names[node] = machine->hosts[host].name;
}
