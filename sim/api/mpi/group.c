/* Groups. */
#include "api/mpi/core.h"

bool dp_mpi_group(struct dp_mpi_call *call, MPI_Group handle, struct dp_group **group)
{
    *group = handle == MPI_GROUP_EMPTY ? call->mpi->empty_group
                                       : dp_mpi_handle_object(call->mpi, DP_MPI_GROUP, (uintptr_t)handle);
    return *group || dp_mpi_fail(call, MPI_ERR_GROUP, "the group is %s",
                                 handle == MPI_GROUP_NULL ? "MPI_GROUP_NULL" : "invalid or was freed");
}

MPI_Group dp_mpi_group_handle(struct dp_mpi *mpi, struct dp_group *group)
{
    if (group->size > 0)
        return (MPI_Group)dp_mpi_handle_new(mpi, DP_MPI_GROUP, group);
    dp_group_release(group);
    return MPI_GROUP_EMPTY;
}

int dp_mpi_group_likeness(struct dp_heap *heap, const struct dp_group *one, const struct dp_group *other)
{
    if (dp_group_equals(one, other))
        return MPI_IDENT;
    return one->size == other->size && dp_group_contains(heap, one, other) ? MPI_SIMILAR : MPI_UNEQUAL;
}

static int rank_in(const struct dp_group *group, int process_id)
{
    const int index = dp_group_index(group, process_id);
    return index == DP_NOT_A_MEMBER ? MPI_UNDEFINED : index;
}

static bool check_rank(struct dp_mpi_call *call, const struct dp_group *group, int64_t rank)
{
    return (rank >= 0 && rank < group->size) ||
           dp_mpi_fail(call, MPI_ERR_RANK, "there is no rank %lld in a group of %d", (long long)rank,
                       group->size);
}

int PMPI_Group_size(MPI_Group group, int *size)
{
    struct dp_mpi_call call = DP_MPI_CALL(Group_size);
    struct dp_group *found;
    if (dp_mpi_group(&call, group, &found) && dp_mpi_pointer(&call, size, "size"))
        *size = found->size;
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Group_size);

int PMPI_Group_rank(MPI_Group group, int *rank)
{
    struct dp_mpi_call call = DP_MPI_CALL(Group_rank);
    struct dp_group *found;
    if (dp_mpi_group(&call, group, &found) && dp_mpi_pointer(&call, rank, "rank"))
        *rank = rank_in(found, dp_process_id(call.self));
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Group_rank);

int PMPI_Group_translate_ranks(MPI_Group group1, int n, const int ranks1[], MPI_Group group2, int ranks2[])
{
    struct dp_mpi_call call = DP_MPI_CALL(Group_translate_ranks);
    struct dp_group *from, *to;
    if (!dp_mpi_group(&call, group1, &from) || !dp_mpi_group(&call, group2, &to) ||
        !dp_mpi_list(&call, n, ranks1, "ranks1") || !dp_mpi_list(&call, n, ranks2, "ranks2"))
        return dp_mpi_return(&call);
    for (int i = 0; i < n && (ranks1[i] == MPI_PROC_NULL || check_rank(&call, from, ranks1[i])); i++)
        ranks2[i] =
            ranks1[i] == MPI_PROC_NULL ? MPI_PROC_NULL : rank_in(to, dp_group_member(from, ranks1[i]));
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Group_translate_ranks);

int PMPI_Group_compare(MPI_Group group1, MPI_Group group2, int *result)
{
    struct dp_mpi_call call = DP_MPI_CALL(Group_compare);
    struct dp_group *one, *other;
    if (dp_mpi_group(&call, group1, &one) && dp_mpi_group(&call, group2, &other) &&
        dp_mpi_pointer(&call, result, "result"))
        *result = dp_mpi_group_likeness(&call.self->heap, one, other);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Group_compare);

typedef struct dp_group *set_operation(struct dp_heap *heap, const struct dp_group *one,
                                       const struct dp_group *other);

static int combine(struct dp_mpi_call call, set_operation *operation, MPI_Group group1, MPI_Group group2,
                   MPI_Group *newgroup)
{
    struct dp_group *one, *other;
    if (dp_mpi_group(&call, group1, &one) && dp_mpi_group(&call, group2, &other) &&
        dp_mpi_pointer(&call, newgroup, "newgroup"))
        *newgroup = dp_mpi_group_handle(call.mpi, operation(&call.self->heap, one, other));
    return dp_mpi_return(&call);
}

int PMPI_Group_union(MPI_Group group1, MPI_Group group2, MPI_Group *newgroup)
{
    return combine(DP_MPI_CALL(Group_union), dp_group_union, group1, group2, newgroup);
}
DP_MPI_ALIAS(Group_union);

int PMPI_Group_intersection(MPI_Group group1, MPI_Group group2, MPI_Group *newgroup)
{
    return combine(DP_MPI_CALL(Group_intersection), dp_group_intersection, group1, group2, newgroup);
}
DP_MPI_ALIAS(Group_intersection);

int PMPI_Group_difference(MPI_Group group1, MPI_Group group2, MPI_Group *newgroup)
{
    return combine(DP_MPI_CALL(Group_difference), dp_group_difference, group1, group2, newgroup);
}
DP_MPI_ALIAS(Group_difference);

/* Distinct ranks of a group, in the order in which the program named them. */
struct choice {
    const struct dp_group *group;
    bool *is_chosen;
    int *ranks;
    int count;
};

/* Adds to the choice what item `index` of the program's list names. */
typedef bool chooser(struct dp_mpi_call *call, struct choice *choice, const void *list, int index);

static bool choose(struct dp_mpi_call *call, struct choice *choice, int64_t rank)
{
    if (!check_rank(call, choice->group, rank))
        return false;
    if (choice->is_chosen[rank])
        return dp_mpi_fail(call, MPI_ERR_RANK, "rank %d is named twice", (int)rank);
    choice->is_chosen[rank] = true;
    DP_APPEND(&call->self->heap, choice->ranks, choice->count, (int)rank);
    return true;
}

static bool choose_rank(struct dp_mpi_call *call, struct choice *choice, const void *list, int index)
{
    return choose(call, choice, ((const int *)list)[index]);
}

static bool choose_range(struct dp_mpi_call *call, struct choice *choice, const void *list, int index)
{
    const int *range = (const int *)list + 3 * (size_t)index;
    const int first = range[0], last = range[1], stride = range[2];
    if (stride == 0 || (stride > 0 ? first > last : first < last))
        return dp_mpi_fail(call, MPI_ERR_ARG, "a stride of %d does not lead from %d to %d", stride, first,
                           last);
    for (int64_t rank = first; stride > 0 ? rank <= last : rank >= last; rank += stride)
        if (!choose(call, choice, rank))
            return false;
    return true;
}

static struct dp_group *all_but(struct dp_heap *heap, const struct dp_group *group, struct dp_group *unwanted)
{
    struct dp_group *rest = dp_group_difference(heap, group, unwanted);
    dp_group_release(unwanted);
    return rest;
}

enum sense { INCLUDE, EXCLUDE };

static int subgroup(struct dp_mpi_call call, enum sense sense, chooser *choose_item, MPI_Group handle,
                    int count, const void *list, MPI_Group *newgroup)
{
    struct dp_group *group;
    if (!dp_mpi_group(&call, handle, &group) || !dp_mpi_list(&call, count, list, "the list of ranks") ||
        !dp_mpi_pointer(&call, newgroup, "newgroup"))
        return dp_mpi_return(&call);

    struct dp_heap *heap = &call.self->heap;
    struct choice choice = {.group = group, .is_chosen = DP_NEW_ARRAY(heap, bool, group->size)};
    int done = 0;
    while (done < count && choose_item(&call, &choice, list, done))
        done++;
    if (done == count) {
        struct dp_group *chosen = dp_group_select(heap, group, choice.count, choice.ranks);
        *newgroup = dp_mpi_group_handle(call.mpi, sense == INCLUDE ? chosen : all_but(heap, group, chosen));
    }
    dp_free(choice.is_chosen);
    dp_free(choice.ranks);
    return dp_mpi_return(&call);
}

int PMPI_Group_incl(MPI_Group group, int n, const int ranks[], MPI_Group *newgroup)
{
    return subgroup(DP_MPI_CALL(Group_incl), INCLUDE, choose_rank, group, n, ranks, newgroup);
}
DP_MPI_ALIAS(Group_incl);

int PMPI_Group_excl(MPI_Group group, int n, const int ranks[], MPI_Group *newgroup)
{
    return subgroup(DP_MPI_CALL(Group_excl), EXCLUDE, choose_rank, group, n, ranks, newgroup);
}
DP_MPI_ALIAS(Group_excl);

int PMPI_Group_range_incl(MPI_Group group, int n, int ranges[][3], MPI_Group *newgroup)
{
    return subgroup(DP_MPI_CALL(Group_range_incl), INCLUDE, choose_range, group, n, ranges, newgroup);
}
DP_MPI_ALIAS(Group_range_incl);

int PMPI_Group_range_excl(MPI_Group group, int n, int ranges[][3], MPI_Group *newgroup)
{
    return subgroup(DP_MPI_CALL(Group_range_excl), EXCLUDE, choose_range, group, n, ranges, newgroup);
}
DP_MPI_ALIAS(Group_range_excl);

int PMPI_Group_free(MPI_Group *group)
{
    struct dp_mpi_call call = DP_MPI_CALL(Group_free);
    struct dp_group *found;
    if (dp_mpi_pointer(&call, group, "group") && dp_mpi_group(&call, *group, &found)) {
        if (*group != MPI_GROUP_EMPTY) {
            dp_mpi_handle_free(call.mpi, (uintptr_t)*group);
            dp_group_release(found);
        }
        *group = MPI_GROUP_NULL;
    }
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Group_free);
