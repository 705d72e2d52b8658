/* What a blocked rank waits for, for the deadlock report. */
#include "message/endpoint/protocol.h"

static void add(struct dp_blockage *blockage, const struct dp_request *request)
{
    if (blockage->count < DP_BLOCKAGE_CAPACITY)
        blockage->requests[blockage->count] = request;
    blockage->count++;
}

/* An awaited request that is not the endpoint's own is a collective's. With none, any would end the wait. */
static bool is_concerned(const struct dp_endpoint *endpoint, const struct dp_request *request)
{
    return !endpoint->awaited || request->envelope.lane == DP_LANE_COLLECTIVE;
}

/* The rendezvous with the lowest ticket above `after`: the map's own order must not show. */
static const struct dp_request *next_rendezvous(const struct dp_endpoint *endpoint, uint64_t after)
{
    const struct dp_request *next = NULL;
    for (size_t i = 0; i < endpoint->rendezvous.capacity; i++) {
        const struct dp_request *request = endpoint->rendezvous.slots[i].value;
        if (request && is_concerned(endpoint, request) && request->ticket > after &&
            (!next || request->ticket < next->ticket))
            next = request;
    }
    return next;
}

static void add_pending(struct dp_blockage *blockage, const struct dp_endpoint *endpoint)
{
    const struct dp_match_queue *posted = &endpoint->posted;
    for (struct dp_match *match = dp_match_next(posted, NULL); match; match = dp_match_next(posted, match))
        if (is_concerned(endpoint, dp_request_at(&match->link)))
            add(blockage, dp_request_at(&match->link));

    size_t total = blockage->count;
    for (size_t i = 0; i < endpoint->rendezvous.capacity; i++) {
        const struct dp_request *request = endpoint->rendezvous.slots[i].value;
        total += request && is_concerned(endpoint, request);
    }
    for (uint64_t ticket = 0; blockage->count < dp_smaller(total, DP_BLOCKAGE_CAPACITY);) {
        const struct dp_request *request = next_rendezvous(endpoint, ticket);
        add(blockage, request);
        ticket = request->ticket;
    }
    blockage->count = total;
}

static void add_strays(struct dp_blockage *blockage, const struct dp_match_queue *queue)
{
    for (struct dp_match *match = dp_match_next(queue, NULL); match; match = dp_match_next(queue, match)) {
        if (match->key.context % DP_LANE_COUNT == DP_LANE_DIRECT && blockage->stray_count++ == 0) {
            blockage->stray_sender = DP_CONTAINER_OF(match, struct dp_message, match)->channel->rank;
            blockage->stray_tag = match->key.tag;
        }
    }
}

struct dp_blockage dp_endpoint_blockage(const struct dp_process *process)
{
    const struct dp_endpoint *endpoint = process->endpoint;
    struct dp_blockage blockage = {.is_at_fence = endpoint && endpoint->is_at_fence};
    if (!endpoint || blockage.is_at_fence)
        return blockage;
    if (endpoint->awaited && endpoint->awaited->stage != DP_STAGE_NONE)
        add(&blockage, endpoint->awaited);
    else
        add_pending(&blockage, endpoint);
    add_strays(&blockage, &endpoint->unexpected);
    return blockage;
}
