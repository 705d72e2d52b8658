/* Gathers to every member. */
#include "message/collectives/patterns.h"

/* In the order of coll.allgather's words. */
enum algorithm { AUTO, RECURSIVE_DOUBLING, BRUCK, RING };

void dp_plan_ring_allgather(struct dp_collective *plan, const struct dp_parts *parts, int source)
{
    const struct dp_comm *communicator = dp_plan_comm(plan);
    const int next = dp_neighbour(communicator, 1), previous = dp_neighbour(communicator, -1);
    for (int round = 0; round < communicator->size - 1; round++) {
        if (communicator->rank != source)
            dp_plan_receive(plan, previous, dp_parts_at(parts, dp_neighbour(communicator, -round - 1)));
        if (next != source)
            dp_plan_send(plan, next, dp_parts_at(parts, dp_neighbour(communicator, -round)));
        dp_plan_wait(plan);
    }
}

/* Sends or receives `count` parts from `first` on: as two messages, if they wrap round the end. */
static void transfer_parts(struct dp_collective *plan,
                           void (*transfer)(struct dp_collective *, int, struct dp_buffer), int peer,
                           const struct dp_parts *parts, int first, int count)
{
    const int wrapped = count - (parts->count - first);
    transfer(plan, peer,
             dp_parts_span(parts, (struct dp_span){first, wrapped > 0 ? parts->count : first + count}));
    if (wrapped > 0)
        transfer(plan, peer, dp_parts_span(parts, (struct dp_span){0, wrapped}));
}

/* Bruck's algorithm, with the parts left where they belong rather than rotated. A member holds its own part
 * and those after it, and twice as many after each round. */
static void bruck(struct dp_collective *plan, const struct dp_parts *parts, int source)
{
    const struct dp_comm *communicator = dp_plan_comm(plan);
    for (int held = 1; held < communicator->size; held *= 2) {
        const int count = held < communicator->size - held ? held : communicator->size - held;
        const int from = dp_neighbour(communicator, held), to = dp_neighbour(communicator, -held);
        if (communicator->rank != source)
            transfer_parts(plan, dp_plan_receive, from, parts, from, count);
        if (to != source)
            transfer_parts(plan, dp_plan_send, to, parts, communicator->rank, count);
        dp_plan_wait(plan);
    }
}

static void recursive_doubling(struct dp_collective *plan, const struct dp_parts *parts, int source)
{
    const struct dp_comm *communicator = dp_plan_comm(plan);
    for (int held = 1; held < communicator->size; held *= 2) {
        const int peer = communicator->rank ^ held;
        if (communicator->rank != source)
            transfer_parts(plan, dp_plan_receive, peer, parts, peer & -held, held);
        if (peer != source)
            transfer_parts(plan, dp_plan_send, peer, parts, communicator->rank & -held, held);
        dp_plan_wait(plan);
    }
}

void dp_plan_logarithmic_allgather(struct dp_collective *plan, const struct dp_parts *parts, int source)
{
    (dp_is_power_of_two(parts->count) ? recursive_doubling : bruck)(plan, parts, source);
}

static enum algorithm choose(const struct dp_params *params, size_t mean_part_size)
{
    if (params->coll_allgather != AUTO)
        return (enum algorithm)params->coll_allgather;
    return mean_part_size > (size_t)params->coll_part_limit ? RING : RECURSIVE_DOUBLING;
}

static void allgather(struct dp_collective *plan, enum algorithm algorithm, struct dp_buffer mine,
                      const struct dp_parts *parts)
{
    dp_plan_copy(plan, dp_parts_at(parts, dp_plan_comm(plan)->rank), mine);
    if (algorithm == RING)
        dp_plan_ring_allgather(plan, parts, DP_NOBODY);
    else if (algorithm == BRUCK)
        bruck(plan, parts, DP_NOBODY);
    else
        dp_plan_logarithmic_allgather(plan, parts, DP_NOBODY);
}

struct dp_collective *dp_allgather(struct dp_comm *communicator, struct dp_buffer mine, struct dp_buffer each)
{
    struct dp_collective *plan = dp_plan_new(communicator, DP_ALLGATHER);
    const struct dp_parts parts = dp_equal_parts(communicator, each);
    allgather(plan, choose(dp_plan_params(plan), dp_buffer_size(each)), mine, &parts);
    return dp_plan_start(plan);
}

static bool are_adjacent(const struct dp_buffer *listed, int count)
{
    for (int i = 1; i < count; i++) {
        const struct dp_buffer after = dp_buffer_slice(listed[i - 1], (ptrdiff_t)listed[i - 1].count, 0);
        if (listed[i].base != after.base || listed[i].type != after.type)
            return false;
    }
    return true;
}

/* Bundles need their parts side by side. Where they are not, they are gathered packed, and then put
 * in place. */
static void allgather_bundled(struct dp_collective *plan, enum algorithm algorithm, struct dp_buffer mine,
                              const struct dp_buffer *listed)
{
    const struct dp_comm *communicator = dp_plan_comm(plan);
    const bool needs_packing = !are_adjacent(listed, communicator->size);
    size_t *starts = dp_plan_memory(plan, (size_t)communicator->size + 1, sizeof *starts);
    starts[0] = 0;
    for (int i = 0; i < communicator->size; i++)
        starts[i + 1] = starts[i] + (needs_packing ? dp_buffer_size(listed[i]) : listed[i].count);
    const size_t total = starts[communicator->size];
    const struct dp_parts parts = {.whole = needs_packing ? dp_plan_packed(plan, 1, total)
                                                          : dp_buffer_slice(listed[0], 0, total),
                                   .count = communicator->size,
                                   .starts = starts};

    dp_plan_copy(plan, listed[communicator->rank], mine);
    allgather(plan, algorithm, listed[communicator->rank], &parts);
    for (int i = 0; needs_packing && i < communicator->size; i++)
        dp_plan_copy(plan, listed[i], dp_parts_at(&parts, i));
}

struct dp_collective *dp_allgather_parts(struct dp_comm *communicator, struct dp_buffer mine,
                                         const struct dp_buffer *parts)
{
    struct dp_collective *plan = dp_plan_new(communicator, DP_ALLGATHER);
    size_t total_size = 0;
    for (int i = 0; i < communicator->size; i++)
        total_size += dp_buffer_size(parts[i]);
    const enum algorithm algorithm = choose(dp_plan_params(plan), total_size / (size_t)communicator->size);
    if (algorithm == RING)
        allgather(plan, RING, mine, &(struct dp_parts){.listed = parts, .count = communicator->size});
    else
        allgather_bundled(plan, algorithm, mine, parts);
    return dp_plan_start(plan);
}
