/* The barrier and the broadcast. */
#include "message/collectives/patterns.h"

/* In the order of coll.bcast's words. */
enum algorithm { AUTO, BINOMIAL, SCATTER_ALLGATHER, SCATTER_RING };

/* By dissemination: after each round, a member has heard from twice as many. */
struct dp_collective *dp_barrier(struct dp_comm *communicator)
{
    struct dp_collective *plan = dp_plan_new(communicator, DP_BARRIER);
    const struct dp_buffer nothing = dp_bytes(NULL, 0);
    for (int distance = 1; distance < communicator->size; distance *= 2)
        dp_plan_exchange(plan, dp_neighbour(communicator, distance), nothing,
                         dp_neighbour(communicator, -distance), nothing);
    return dp_plan_start(plan);
}

void dp_plan_tree_broadcast(struct dp_collective *plan, struct dp_buffer buffer, int root)
{
    struct dp_tree tree;
    dp_tree_init(&tree, dp_plan_comm(plan), root);
    if (tree.parent != DP_NOBODY)
        dp_plan_receive(plan, tree.parent, buffer);

    /* One child at a time, so that the one with most to do does not share the link. */
    for (int i = 0; i < tree.child_count; i++) {
        dp_plan_wait(plan);
        dp_plan_send(plan, tree.children[i].first, buffer);
    }
}

/* Members may hold the message as different types, so it is cut by its packed bytes. */
static void broadcast_in_parts(struct dp_collective *plan, struct dp_buffer buffer, int root, bool by_ring)
{
    const struct dp_comm *communicator = dp_plan_comm(plan);
    const size_t size = dp_buffer_size(buffer);
    const bool needs_packing = !dp_buffer_is_run(buffer);
    const struct dp_parts parts = {.whole = needs_packing ? dp_plan_packed(plan, 1, size)
                                                          : dp_bytes(dp_buffer_start(buffer), size),
                                   .count = communicator->size};
    if (needs_packing && communicator->rank == root)
        dp_plan_copy(plan, parts.whole, buffer);

    struct dp_tree tree;
    dp_tree_init(&tree, communicator, root);
    dp_plan_tree_scatter(plan, &tree, &parts, 0);
    if (by_ring)
        dp_plan_ring_allgather(plan, &parts, root);
    else
        dp_plan_logarithmic_allgather(plan, &parts, root);

    if (needs_packing && communicator->rank != root)
        dp_plan_copy(plan, buffer, parts.whole);
}

static enum algorithm choose(const struct dp_params *params, int members, size_t size)
{
    if (members == 1 || size < (size_t)members)
        return BINOMIAL;
    if (params->coll_bcast != AUTO)
        return (enum algorithm)params->coll_bcast;
    if (members < DP_SMALL_COMM || size <= (size_t)params->coll_bcast_limit)
        return BINOMIAL;
    return size / (size_t)members > (size_t)params->coll_part_limit ? SCATTER_RING : SCATTER_ALLGATHER;
}

struct dp_collective *dp_broadcast(struct dp_comm *communicator, struct dp_buffer buffer, int root)
{
    struct dp_collective *plan = dp_plan_new(communicator, DP_BROADCAST);
    const enum algorithm algorithm = choose(dp_plan_params(plan), communicator->size, dp_buffer_size(buffer));
    if (algorithm == BINOMIAL)
        dp_plan_tree_broadcast(plan, buffer, root);
    else
        broadcast_in_parts(plan, buffer, root, algorithm == SCATTER_RING);
    return dp_plan_start(plan);
}
