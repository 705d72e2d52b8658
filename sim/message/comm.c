/* A context is never used twice, so a message that outlives its communicator cannot reach a later one.
 *
 * Members that wait for each other take the lowest context that none has used. Several agreements that do not
 * wait can be under way at once, and might all pick that one. So for those the first member draws from a
 * share of the upper half of the contexts that no other rank of its world has. */
#include "message/comm.h"

#include "message/collective.h"

#include <limits.h>
#include <stdlib.h>

enum {
    UNAGREED_CONTEXT = 0 * DP_LANE_COUNT,
    TASKS_CONTEXT = UNAGREED_CONTEXT, /* on which no other communicator sends */
    WORLD_CONTEXT = 1 * DP_LANE_COUNT,
    ALONE_CONTEXT = 2 * DP_LANE_COUNT,
    FIRST_FREE_CONTEXT = 3 * DP_LANE_COUNT,
};

#define UPPER_HALF (UINT32_C(1) << 31)

/* Making a communicator blocks, and messages keep their order, so one tag serves every step. */
enum { MAKING_TAG = DP_ANY_TAG - 1 };

struct dp_contexts {
    uint32_t lowest_unused;
    uint64_t next_own;
};

static struct dp_contexts *contexts_of(struct dp_process *self)
{
    if (!self->contexts) {
        self->contexts = DP_NEW(&self->heap, struct dp_contexts);
        self->contexts->lowest_unused = FIRST_FREE_CONTEXT;
        self->contexts->next_own = UPPER_HALF + (uint64_t)self->rank * DP_LANE_COUNT;
    }
    return self->contexts;
}

static uint32_t checked_context(struct dp_process *self, uint64_t context, uint64_t limit)
{
    if (context + DP_LANE_COUNT > limit)
        dp_abort(self, EXIT_FAILURE, "the job has made more communicators than can be told apart");
    return (uint32_t)context;
}

static uint32_t draw_own_context(struct dp_process *self)
{
    struct dp_contexts *contexts = contexts_of(self);
    const uint32_t context = checked_context(self, contexts->next_own, UINT32_MAX);
    contexts->next_own += (uint64_t)self->job->facts.rank_count * DP_LANE_COUNT;
    return context;
}

/* Takes over one use of `group`. */
static struct dp_comm *new_comm(struct dp_process *self, struct dp_group *group, int rank, uint32_t context)
{
    struct dp_comm *comm = DP_NEW(&self->heap, struct dp_comm);
    *comm = (struct dp_comm){
        .process = self, .group = group, .rank = rank, .size = group->size, .context = context, .users = 1};
    return comm;
}

struct dp_comm *dp_comm_world(struct dp_process *self)
{
    const struct dp_job_facts *facts = &self->job->facts;
    return new_comm(self, dp_group_of_range(&self->heap, facts->rank_count, facts->first_task, 1), self->rank,
                    WORLD_CONTEXT);
}

struct dp_comm *dp_comm_alone(struct dp_process *self)
{
    return new_comm(self, dp_group_of_range(&self->heap, 1, dp_process_id(self), 1), 0, ALONE_CONTEXT);
}

struct dp_comm *dp_comm_of_tasks(struct dp_process *self)
{
    return new_comm(self, dp_group_of_range(&self->heap, INT_MAX, 0, 1), dp_process_id(self), TASKS_CONTEXT);
}

static struct dp_envelope envelope_for(struct dp_comm *parent, int peer)
{
    return (struct dp_envelope){
        .communicator = parent, .lane = DP_LANE_COLLECTIVE, .peer = peer, .tag = MAKING_TAG};
}

static struct dp_envelope envelope_for_member(struct dp_comm *parent, const struct dp_group *group, int index)
{
    return envelope_for(parent, dp_group_index(parent->group, dp_group_member(group, index)));
}

/* The greatest of the members' values, passed up a binomial tree and down again. A collective would need the
 * very communicator that is being made. */
static uint32_t greatest(struct dp_comm *parent, const struct dp_group *group, int rank, uint32_t value)
{
    int step = 1;
    for (; step < group->size && !(rank & step); step *= 2) {
        uint32_t theirs = 0;
        if (rank + step < group->size)
            dp_receive(envelope_for_member(parent, group, rank + step), dp_bytes(&theirs, sizeof theirs));
        value = theirs > value ? theirs : value;
    }
    if (rank > 0) {
        const struct dp_envelope above = envelope_for_member(parent, group, rank - step);
        dp_send(above, dp_bytes(&value, sizeof value));
        dp_receive(above, dp_bytes(&value, sizeof value));
    }
    for (step /= 2; step > 0; step /= 2)
        if (rank + step < group->size)
            dp_send(envelope_for_member(parent, group, rank + step), dp_bytes(&value, sizeof value));
    return value;
}

struct dp_comm *dp_comm_create(struct dp_comm *parent, struct dp_group *group)
{
    struct dp_process *self = parent->process;
    const int rank = dp_group_index(group, dp_process_id(self));
    if (rank == DP_NOT_A_MEMBER)
        return NULL;

    struct dp_contexts *contexts = contexts_of(self);
    const uint32_t context =
        checked_context(self, greatest(parent, group, rank, contexts->lowest_unused), UPPER_HALF);
    contexts->lowest_unused = context + DP_LANE_COUNT;
    dp_group_retain(group);
    struct dp_comm *comm = new_comm(self, group, rank, context);
    comm->on_loss = parent->on_loss;
    return comm;
}

struct dp_comm *dp_comm_duplicate(struct dp_comm *parent)
{
    return dp_comm_create(parent, parent->group);
}

struct dp_comm *dp_comm_duplicate_start(struct dp_comm *parent, struct dp_coll_schedule **agreement)
{
    struct dp_process *self = parent->process;
    dp_group_retain(parent->group);
    struct dp_comm *comm = new_comm(self, parent->group, parent->rank,
                                    parent->rank == 0 ? draw_own_context(self) : UNAGREED_CONTEXT);
    *agreement = dp_broadcast(parent, dp_bytes(&comm->context, sizeof comm->context), 0);
    dp_coll_start(*agreement);
    return comm;
}

bool dp_comm_is_ready(const struct dp_comm *comm)
{
    return comm->context != UNAGREED_CONTEXT;
}

/* In a split only the parent's first member, the judge, sees every wish. It sorts them and scatters verdicts
 * of a fixed size, so no other rank does work in proportion to the parent. */
enum { JUDGE = 0 };

struct wish {
    int colour, key, rank;
};

/* A rank's new group: empty if it has no colour. */
struct verdict {
    int size, first;
    int stride; /* 0 if no range describes the group: it is then sent apart, from `first` in the
                 * judge's list */
};

struct ruling {
    struct verdict *verdicts; /* by rank in the parent */
    int *members;             /* of all the groups, one after another */
};

static int compare_wishes(const void *left, const void *right)
{
    const struct wish *one = left, *other = right;
    if (one->colour != other->colour)
        return one->colour < other->colour ? -1 : 1;
    if (one->key != other->key)
        return one->key < other->key ? -1 : 1;
    return one->rank - other->rank;
}

static struct ruling rule_on(struct dp_comm *parent, struct wish *wishes)
{
    struct dp_heap *heap = &parent->process->heap;
    const struct ruling ruling = {DP_NEW_ARRAY(heap, struct verdict, parent->size),
                                  DP_NEW_ARRAY(heap, int, parent->size)};
    qsort(wishes, (size_t)parent->size, sizeof *wishes, compare_wishes);
    for (int start = 0, end = 0; start < parent->size; start = end) {
        for (; end < parent->size && wishes[end].colour == wishes[start].colour; end++)
            ruling.members[end] = dp_group_member(parent->group, wishes[end].rank);
        if (wishes[start].colour < 0)
            continue;
        const int size = end - start;
        int stride;
        const bool is_range = dp_is_range(size, &ruling.members[start], &stride);
        for (int i = start; i < end; i++)
            ruling.verdicts[wishes[i].rank] = is_range ? (struct verdict){size, ruling.members[start], stride}
                                                       : (struct verdict){size, start, 0};
    }
    return ruling;
}

static struct dp_buffer list_of(const int *members, int size)
{
    return dp_bytes(members, (size_t)size * sizeof *members);
}

static void send_lists(struct dp_comm *parent, struct ruling ruling)
{
    for (int rank = JUDGE + 1; rank < parent->size; rank++) {
        const struct verdict verdict = ruling.verdicts[rank];
        if (verdict.size > 0 && verdict.stride == 0)
            dp_send(envelope_for(parent, rank), list_of(&ruling.members[verdict.first], verdict.size));
    }
}

/* `all_members` is the judge's list, and null on other ranks. */
static struct dp_group *group_of(struct dp_comm *parent, struct verdict verdict, const int *all_members)
{
    struct dp_heap *heap = &parent->process->heap;
    if (verdict.stride != 0)
        return dp_group_of_range(heap, verdict.size, verdict.first, verdict.stride);
    if (all_members)
        return dp_group_of_list(heap, verdict.size, &all_members[verdict.first]);

    int *members = DP_NEW_ARRAY(heap, int, verdict.size);
    dp_receive(envelope_for(parent, JUDGE), list_of(members, verdict.size));
    struct dp_group *group = dp_group_of_list(heap, verdict.size, members);
    dp_free(members);
    return group;
}

/* Null for a rank with no colour. */
static struct dp_group *find_group(struct dp_comm *parent, struct wish wish)
{
    struct wish *wishes =
        parent->rank == JUDGE ? DP_NEW_ARRAY(&parent->process->heap, struct wish, parent->size) : NULL;
    dp_coll_run_once(dp_gather(parent, dp_bytes(&wish, sizeof wish), dp_bytes(wishes, sizeof wish), JUDGE));
    const struct ruling ruling = wishes ? rule_on(parent, wishes) : (struct ruling){0};

    struct verdict verdict = {0};
    dp_coll_run_once(dp_scatter(parent, dp_bytes(&verdict, sizeof verdict),
                                dp_bytes(ruling.verdicts, sizeof verdict), JUDGE));
    if (wishes)
        send_lists(parent, ruling);
    struct dp_group *group = verdict.size > 0 ? group_of(parent, verdict, ruling.members) : NULL;
    dp_free(wishes);
    dp_free(ruling.verdicts);
    dp_free(ruling.members);
    return group;
}

struct dp_comm *dp_comm_split(struct dp_comm *parent, int colour, int key)
{
    struct dp_group *group = find_group(parent, (struct wish){colour, key, parent->rank});
    if (!group)
        return NULL;
    struct dp_comm *comm = dp_comm_create(parent, group);
    dp_group_release(group);
    return comm;
}

void dp_comm_retain(struct dp_comm *comm)
{
    comm->users++;
}

void dp_comm_release(struct dp_comm *comm)
{
    if (--comm->users > 0)
        return;
    dp_group_release(comm->group);
    dp_free(comm);
}
