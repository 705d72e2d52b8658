/* The ranks that checkpoint together, and how they come to one mind. Every exchange goes up a binomial tree
 * and down again, so it takes 2(n-1) messages whichever collective algorithms the user has chosen. */
#pragma once

#include "message/endpoint.h"

struct dp_checkpoint_group {
    struct dp_process *self;
    struct dp_comm *communicator; /* null for a process that checkpoints alone, and needs no endpoint */
    int rank, size;
    bool is_first_on_node;
};

/* Takes over `communicator`, which may be null. */
struct dp_checkpoint_group dp_checkpoint_group_of(struct dp_process *self, struct dp_comm *communicator);

int dp_checkpoint_group_node(const struct dp_checkpoint_group *group, int rank);

/* A member is lost, under --on-failure continue. Votes then fail in silence, and what was received
 * is void. */
static inline bool dp_checkpoint_group_is_broken(const struct dp_checkpoint_group *group)
{
    return group->communicator && dp_comm_is_revoked(group->communicator);
}

/* Tags from this one up are free for messages among a few members. */
enum { DP_CHECKPOINT_GROUP_FIRST_FREE_TAG = 1 };

struct dp_envelope dp_checkpoint_group_envelope(const struct dp_checkpoint_group *group, int peer, int tag);

/* The tree: the parent of any rank but 0, and the `index`th child if there is one. */
struct dp_envelope dp_checkpoint_group_parent(const struct dp_checkpoint_group *group);
bool dp_checkpoint_group_child(const struct dp_checkpoint_group *group, int index, struct dp_envelope *child);

/* Gives zeros if the group is broken first. */
void dp_checkpoint_receive(struct dp_envelope from, void *bytes, size_t size);

/* Collective: all get rank 0's bytes. */
void dp_checkpoint_group_broadcast(const struct dp_checkpoint_group *group, void *bytes, size_t size);

enum dp_verdict { DP_CONTENT, DP_REMARK, DP_OBJECTION };

/* What one rank brings to a vote, and what all take from it. */
struct dp_ballot {
    uint64_t subject;        /* a hash of what is voted on: a rank with another one objects */
    uint64_t sum;            /* over the ranks */
    unsigned flags;          /* those that any rank set */
    enum dp_verdict verdict; /* the gravest */
    int voices, first_voice; /* how many gave that verdict, and the lowest of them: filled in by the vote */
    struct dp_error reason;  /* for a remark or an objection; after the vote, at rank 0, the first voice's */
};

/* Collective. False if any rank objected, and then rank 0 has said "WHAT: the reason" before any other rank
 * returns. With a null `what`, nothing is said. */
bool dp_vote(const struct dp_checkpoint_group *group, struct dp_ballot *ballot, const char *what);

/* A vote on something without which the job must not go on: an objection ends it, with that one line. False
 * only if the checkpoint group is broken. */
bool dp_vote_or_stop(const struct dp_checkpoint_group *group, struct dp_ballot *ballot, const char *what);

/* At rank 0, after a vote: the reason, after the ranks that it holds for. */
struct dp_error dp_ballot_explain(const struct dp_checkpoint_group *group, const struct dp_ballot *ballot);
