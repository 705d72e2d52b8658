#include "checkpoint/protocol/group.h"

#include "checkpoint/protocol/stop.h"

#include <string.h>

enum { TREE_TAG = 0, TALLY_SIZE = offsetof(struct dp_ballot, reason) };

int dp_checkpoint_group_node(const struct dp_checkpoint_group *group, int rank)
{
    return group->communicator ? dp_comm_node(group->communicator, rank) : group->self->node;
}

struct dp_checkpoint_group dp_checkpoint_group_of(struct dp_process *self, struct dp_comm *communicator)
{
    struct dp_checkpoint_group group = {self, communicator, communicator ? communicator->rank : 0,
                                        communicator ? communicator->size : 1, true};
    for (int rank = group.rank - 1; rank >= 0 && group.is_first_on_node; rank--)
        group.is_first_on_node = dp_checkpoint_group_node(&group, rank) != self->node;
    return group;
}

struct dp_envelope dp_checkpoint_group_envelope(const struct dp_checkpoint_group *group, int peer, int tag)
{
    return (struct dp_envelope){
        .communicator = group->communicator, .lane = DP_LANE_DIRECT, .peer = peer, .tag = tag};
}

struct dp_envelope dp_checkpoint_group_parent(const struct dp_checkpoint_group *group)
{
    return dp_checkpoint_group_envelope(group, group->rank & (group->rank - 1), TREE_TAG);
}

bool dp_checkpoint_group_child(const struct dp_checkpoint_group *group, int index, struct dp_envelope *child)
{
    const int64_t distance = INT64_C(1) << index;
    if (group->rank % (2 * distance) != 0 || group->rank + distance >= group->size)
        return false;
    *child = dp_checkpoint_group_envelope(group, group->rank + (int)distance, TREE_TAG);
    return true;
}

void dp_checkpoint_receive(struct dp_envelope from, void *bytes, size_t size)
{
    if (dp_receive(from, dp_bytes(bytes, size)).code == DP_STATUS_PEER_LOST)
        memset(bytes, 0, size);
}

void dp_checkpoint_group_broadcast(const struct dp_checkpoint_group *group, void *bytes, size_t size)
{
    if (group->rank != 0)
        dp_checkpoint_receive(dp_checkpoint_group_parent(group), bytes, size);
    struct dp_envelope child;
    int children = 0;
    while (dp_checkpoint_group_child(group, children, &child))
        children++;
    /* The last child has the deepest subtree, so it hears first. */
    while (children-- > 0 && dp_checkpoint_group_child(group, children, &child))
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

static bool vote(const struct dp_checkpoint_group *group, struct dp_ballot *ballot, const char *what,
                 bool is_required)
{
    ballot->voices = 1;
    ballot->first_voice = group->rank;
    struct dp_envelope child;
    for (int i = 0; dp_checkpoint_group_child(group, i, &child); i++) {
        struct dp_ballot other;
        dp_checkpoint_receive(child, &other, sizeof other);
        merge(ballot, &other, child.peer);
    }
    if (group->rank != 0) {
        const size_t reason_size = ballot->verdict == DP_CONTENT ? 0 : strlen(ballot->reason.text) + 1;
        dp_send(dp_checkpoint_group_parent(group), dp_bytes(ballot, TALLY_SIZE + reason_size));
    } else if (ballot->verdict == DP_OBJECTION && what && !dp_checkpoint_group_is_broken(group)) {
        if (is_required)
            dp_stop_job(group->self, "%s: %s", what, dp_ballot_explain(group, ballot).text);
        dp_say("%s: %s", what, dp_ballot_explain(group, ballot).text);
    }
    dp_checkpoint_group_broadcast(group, ballot, TALLY_SIZE);
    if (group->rank == 0 ? dp_checkpoint_group_is_broken(group)
                         : ballot->voices == 0) /* no verdict was reached, or heard */
        ballot->verdict = DP_OBJECTION;
    return ballot->verdict != DP_OBJECTION;
}

bool dp_vote(const struct dp_checkpoint_group *group, struct dp_ballot *ballot, const char *what)
{
    return vote(group, ballot, what, false);
}

bool dp_vote_or_stop(const struct dp_checkpoint_group *group, struct dp_ballot *ballot, const char *what)
{
    return vote(group, ballot, what, true);
}

struct dp_error dp_ballot_explain(const struct dp_checkpoint_group *group, const struct dp_ballot *ballot)
{
    struct dp_error explanation = ballot->reason;
    if (ballot->voices == group->size)
        return explanation;
    if (ballot->voices == 1)
        dp_error_prefix(&explanation, "rank %d", ballot->first_voice);
    else
        dp_error_prefix(&explanation, "rank %d and %d more", ballot->first_voice, ballot->voices - 1);
    return explanation;
}
