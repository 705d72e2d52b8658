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

static void move(struct dp_placement *placement, const struct dp_machine *machine, int node, int host)
{
    placement->host_of_node[node] = host;
    placement->node_names[node] = machine->hosts[host].name;
}

/* Returns how many ranks found no free slot. */
static int fill(int *ranks_on_host, const struct dp_machine *machine, int usable, const int *busy_slots,
                int ranks)
{
    for (int host = 0; host < usable; host++) {
        const int free = machine->hosts[host].cores - busy_slots[host];
        ranks_on_host[host] = free > 0 ? smaller(ranks, free) : 0;
        ranks -= ranks_on_host[host];
    }
    return ranks;
}

static bool collides(const int *ranks_on_host, const struct dp_machine *machine, int usable,
                     const int *busy_slots)
{
    for (int host = 0; host < usable; host++)
        if (ranks_on_host[host] && busy_slots[host] &&
            ranks_on_host[host] + busy_slots[host] > machine->hosts[host].cores)
            return true;
    return false;
}

static void lay_out(struct dp_placement *placement, const struct dp_machine *machine,
                    const struct dp_options *options, const int *ranks_on_host, int rank_count)
{
    *placement = (struct dp_placement){
        .node_of_rank = DP_NEW_ARRAY(options->heap, int, rank_count),
        .host_of_node = DP_NEW_ARRAY(options->heap, int, machine->host_count),
        .node_names = DP_NEW_ARRAY(options->heap, const char *, machine->host_count),
    };
    int host = 0;
    for (; placement->rank_count < rank_count; host++) {
        if (ranks_on_host[host] == 0)
            continue;
        const int node = placement->node_count++;
        move(placement, machine, node, host);
        placement->core_count += smaller(machine->hosts[host].cores, ranks_on_host[host]);
        for (int i = 0; i < ranks_on_host[host]; i++)
            placement->node_of_rank[placement->rank_count++] = node;
    }
    placement->next_spare = options->nodes ? options->nodes : host;
    placement->spare_end = placement->next_spare + options->spares;
}

enum dp_fit dp_place_ranks(struct dp_placement *placement, const struct dp_machine *machine,
                           const struct dp_options *options, const int *busy_slots, struct dp_error *error)
{
    int usable;
    if (!count_usable_hosts(machine, options, &usable, error))
        return DP_FIT_NEVER;
    int64_t cores = 0;
    for (int host = 0; host < usable; host++)
        cores += machine->hosts[host].cores;
    if (!options->ranks && cores > DP_MOST_RANKS) {
        dp_error_set(error, "the platform has more cores than a job may have ranks (%d): give -n",
                     DP_MOST_RANKS);
        return DP_FIT_NEVER;
    }

    const int rank_count = options->ranks ? options->ranks : (int)cores;
    int *ranks_on_host = DP_NEW_ARRAY(NULL, int, usable);
    const bool spreads = options->nodes && options->ranks;
    deal(ranks_on_host, usable,
         spreads ? rank_count : fill(ranks_on_host, machine, usable, busy_slots, rank_count));
    const bool waits = !options->oversubscribes && !machine->shared_cores &&
                       collides(ranks_on_host, machine, usable, busy_slots);
    if (!waits)
        lay_out(placement, machine, options, ranks_on_host, rank_count);
    dp_free(ranks_on_host);
    return waits ? DP_FIT_LATER : DP_FIT_NOW;
}

void dp_placement_book(const struct dp_placement *placement, int *busy_slots, int change)
{
    for (int rank = 0; rank < placement->rank_count; rank++)
        busy_slots[placement->host_of_node[placement->node_of_rank[rank]]] += change;
}

int dp_placement_node_on(const struct dp_placement *placement, int host)
{
    for (int node = 0; node < placement->node_count; node++)
        if (placement->host_of_node[node] == host)
            return node;
    return -1;
}

bool dp_placement_use_spare(struct dp_placement *placement, const struct dp_machine *machine, int node)
{
    if (placement->next_spare == placement->spare_end)
        return false;
    move(placement, machine, node, placement->next_spare++);
    return true;
}
