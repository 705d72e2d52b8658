#include "checkpoint/protocol/crew.h"

#include "checkpoint/protocol/stop.h"

#include <string.h>

enum { TREE_TAG = 0, TALLY_SIZE = offsetof(struct dp_ballot, reason) };

int dp_crew_node(const struct dp_crew *crew, int rank)
{
    return crew->communicator
               ? crew->self->job->node_of_rank[dp_group_member(crew->communicator->group, rank)]
               : crew->self->node;
}

struct dp_crew dp_crew_of(struct dp_process *self, struct dp_comm *communicator)
{
    struct dp_crew crew = {self, communicator, communicator ? communicator->rank : 0,
                           communicator ? communicator->size : 1, true};
    for (int rank = crew.rank - 1; rank >= 0 && crew.is_first_on_node; rank--)
        crew.is_first_on_node = dp_crew_node(&crew, rank) != self->node;
    return crew;
}

struct dp_envelope dp_crew_envelope(const struct dp_crew *crew, int peer, int tag)
{
    return (struct dp_envelope){
        .communicator = crew->communicator, .lane = DP_LANE_DIRECT, .peer = peer, .tag = tag};
}

struct dp_envelope dp_crew_parent(const struct dp_crew *crew)
{
    return dp_crew_envelope(crew, crew->rank & (crew->rank - 1), TREE_TAG);
}

bool dp_crew_child(const struct dp_crew *crew, int index, struct dp_envelope *child)
{
    const int64_t distance = INT64_C(1) << index;
    if (crew->rank % (2 * distance) != 0 || crew->rank + distance >= crew->size)
        return false;
    *child = dp_crew_envelope(crew, crew->rank + (int)distance, TREE_TAG);
    return true;
}

void dp_crew_broadcast(const struct dp_crew *crew, void *bytes, size_t size)
{
    if (crew->rank != 0)
        dp_receive(dp_crew_parent(crew), dp_bytes(bytes, size));
    struct dp_envelope child;
    int children = 0;
    while (dp_crew_child(crew, children, &child))
        children++;
    /* The last child has the deepest subtree, so it hears first. */
    while (children-- > 0 && dp_crew_child(crew, children, &child))
        dp_send(child, dp_bytes(bytes, size));
}

/* `other` speaks for higher ranks than `ballot` does. */
static void merge(struct dp_ballot *ballot, struct dp_ballot *other, int other_rank)
{
    if (other->subject != ballot->subject && other->verdict != DP_OBJECTION) {
        *other = (struct dp_ballot){.verdict = DP_OBJECTION, .voices = 1, .first_voice = other_rank};
        dp_error_set(&other->reason, "it made another call, or gave another name, version or config");
    }
    ballot->sum += other->sum;
    ballot->flags |= other->flags;
    if (other->verdict == ballot->verdict) {
        ballot->voices += other->voices;
    } else if (other->verdict > ballot->verdict) {
        ballot->verdict = other->verdict;
        ballot->voices = other->voices;
        ballot->first_voice = other->first_voice;
        ballot->reason = other->reason;
    }
}

static bool vote(const struct dp_crew *crew, struct dp_ballot *ballot, const char *what, bool is_required)
{
    ballot->voices = 1;
    ballot->first_voice = crew->rank;
    struct dp_envelope child;
    for (int i = 0; dp_crew_child(crew, i, &child); i++) {
        struct dp_ballot other;
        dp_receive(child, dp_bytes(&other, sizeof other));
        merge(ballot, &other, child.peer);
    }
    if (crew->rank != 0) {
        const size_t reason_size = ballot->verdict == DP_CONTENT ? 0 : strlen(ballot->reason.text) + 1;
        dp_send(dp_crew_parent(crew), dp_bytes(ballot, TALLY_SIZE + reason_size));
    } else if (ballot->verdict == DP_OBJECTION && what && !dp_crew_is_broken(crew)) {
        if (is_required)
            dp_stop_job(crew->self, "%s: %s", what, dp_ballot_explain(crew, ballot).text);
        dp_say("%s: %s", what, dp_ballot_explain(crew, ballot).text);
    }
    dp_crew_broadcast(crew, ballot, TALLY_SIZE);
    if (crew->rank == 0 ? dp_crew_is_broken(crew)
                        : ballot->voices == 0) /* no verdict was reached, or heard */
        ballot->verdict = DP_OBJECTION;
    return ballot->verdict != DP_OBJECTION;
}

bool dp_crew_vote(const struct dp_crew *crew, struct dp_ballot *ballot, const char *what)
{
    return vote(crew, ballot, what, false);
}

bool dp_crew_require(const struct dp_crew *crew, struct dp_ballot *ballot, const char *what)
{
    return vote(crew, ballot, what, true);
}

struct dp_error dp_ballot_explain(const struct dp_crew *crew, const struct dp_ballot *ballot)
{
    struct dp_error explanation = ballot->reason;
    if (ballot->voices == crew->size)
        return explanation;
    if (ballot->voices == 1)
        dp_error_prefix(&explanation, "rank %d", ballot->first_voice);
    else
        dp_error_prefix(&explanation, "rank %d and %d more", ballot->first_voice, ballot->voices - 1);
    return explanation;
}
