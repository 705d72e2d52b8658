/* Communicators: a group with a private space of messages. */
#pragma once

#include "message/group.h"
#include "realm/realm.h"

/* Messages on one lane never match receives on another. */
enum dp_lane { DP_LANE_DIRECT, DP_LANE_COLLECTIVE, DP_LANE_COUNT };

struct dp_coll_schedule;

enum dp_collective_kind {
    DP_BARRIER,
    DP_BROADCAST,
    DP_GATHER,
    DP_SCATTER,
    DP_ALLGATHER,
    DP_ALLTOALL,
    DP_REDUCE,
    DP_ALLREDUCE,
    DP_REDUCE_SCATTER,
    DP_SCAN,
    DP_COLLECTIVE_KINDS
};

/* What becomes of a communicator's requests when a process is gone. Failures are DP_STATUS_PEER_LOST. */
enum dp_on_loss {
    DP_ON_LOSS_WAIT,   /* nothing: the job is about to end or restart */
    DP_ON_LOSS_FAIL,   /* those that name the process fail */
    DP_ON_LOSS_REVOKE, /* all fail once a rank of this world is lost, so no member waits for one that gave up
                        */
};

struct dp_comm {
    struct dp_process *process;
    struct dp_group *group;
    int rank, size;
    uint32_t context; /* of its first lane; the others follow. Unique within a process */
    uint32_t collectives[DP_COLLECTIVE_KINDS]; /* started so far, which gives each its tag */
    enum dp_on_loss on_loss;                   /* inherited by dp_comm_create */
    int users;
    char name[DP_COMM_NAME_SIZE]; /* for reports; may be empty */
};

/* What groups, channels, traces and reports call a process: its task id, which is unique in the job. */
static inline int dp_process_id(const struct dp_process *self)
{
    return self->job->facts.first_task + self->rank;
}

/* The rank of a process in this one's world, or DP_NOT_A_MEMBER. */
static inline int dp_world_rank(const struct dp_process *self, int id)
{
    const int rank = id - self->job->facts.first_task;
    return rank >= 0 && rank < self->job->facts.rank_count ? rank : DP_NOT_A_MEMBER;
}

/* The node of a member that is in this process's world. */
static inline int dp_comm_node(const struct dp_comm *comm, int rank)
{
    const struct dp_process *self = comm->process;
    return self->job->node_of_rank[dp_world_rank(self, dp_group_member(comm->group, rank))];
}

/* Every rank of its world, or this one alone. Each is made at most once per process, with no messages. */
struct dp_comm *dp_comm_world(struct dp_process *self);
struct dp_comm *dp_comm_alone(struct dp_process *self);

/* Every task of the job, present or to come, by its id. It has no collectives. */
struct dp_comm *dp_comm_of_tasks(struct dp_process *self);

/* Collective over `parent`. */
struct dp_comm *dp_comm_duplicate(struct dp_comm *parent);

/* As dp_comm_duplicate, without waiting: it is ready once `*agreement`, started here, is done. */
struct dp_comm *dp_comm_duplicate_start(struct dp_comm *parent, struct dp_coll_schedule **agreement);
bool dp_comm_is_ready(const struct dp_comm *comm);

/* Collective over `group` alone, whose members are all in `parent`. Null, at once, for any other rank. */
struct dp_comm *dp_comm_create(struct dp_comm *parent, struct dp_group *group);

/* Collective over `parent`: a communicator for each colour, ordered by key and then by rank. Null for a
 * negative colour. */
struct dp_comm *dp_comm_split(struct dp_comm *parent, int colour, int key);

static inline bool dp_comm_is_revoked(const struct dp_comm *comm)
{
    return comm->on_loss == DP_ON_LOSS_REVOKE && comm->process->has_lost_peer;
}

void dp_comm_retain(struct dp_comm *comm);
void dp_comm_release(struct dp_comm *comm);
