#include "message/group.h"

#include "base/map.h"

#include <string.h>

struct dp_group *dp_group_of_range(struct dp_heap *heap, int size, int first, int stride)
{
    struct dp_group *group = DP_NEW(heap, struct dp_group);
    *group = (struct dp_group){.size = size, .first = first, .stride = stride, .users = 1};
    return group;
}

bool dp_is_range(int size, const int *ids, int *stride)
{
    *stride = size > 1 ? ids[1] - ids[0] : 1;
    for (int i = 2; i < size; i++)
        if (ids[i] - ids[i - 1] != *stride)
            return false;
    return true;
}

struct dp_group *dp_group_of_list(struct dp_heap *heap, int size, const int *members)
{
    int stride;
    if (dp_is_range(size, members, &stride))
        return dp_group_of_range(heap, size, size ? members[0] : 0, stride);

    const size_t list_size = (size_t)size * sizeof *members;
    struct dp_group *group = dp_alloc(heap, sizeof *group + list_size);
    *group = (struct dp_group){.size = size, .members = memcpy(group + 1, members, list_size), .users = 1};
    return group;
}

void dp_group_retain(struct dp_group *group)
{
    group->users++;
}

void dp_group_release(struct dp_group *group)
{
    if (--group->users == 0)
        dp_free(group);
}

int dp_group_index(const struct dp_group *group, int id)
{
    if (!group->members) {
        const int index = (id - group->first) / group->stride;
        const bool is_member = index >= 0 && index < group->size && dp_group_member(group, index) == id;
        return is_member ? index : DP_NOT_A_MEMBER;
    }
    for (int index = 0; index < group->size; index++)
        if (group->members[index] == id)
            return index;
    return DP_NOT_A_MEMBER;
}

int *dp_group_translate(struct dp_heap *heap, const struct dp_group *from, const struct dp_group *to)
{
    int *indexes = DP_NEW_ARRAY(heap, int, from->size);
    if (!to->members) {
        for (int i = 0; i < from->size; i++)
            indexes[i] = dp_group_index(to, dp_group_member(from, i));
        return indexes;
    }

    /* A search of the list for each member would be quadratic. */
    struct dp_map answers = {.heap = heap};
    for (int i = 0; i < from->size; i++) {
        indexes[i] = DP_NOT_A_MEMBER;
        dp_map_put(&answers, (uint64_t)dp_group_member(from, i), &indexes[i]);
    }
    for (int index = 0; index < to->size; index++) {
        int *answer = dp_map_get(&answers, (uint64_t)to->members[index]);
        if (answer)
            *answer = index;
    }
    dp_map_clear(&answers);
    return indexes;
}

/* Lists the members of `group` that are in `filter`, or those that are not. Returns how many. */
static int sift(struct dp_heap *heap, const struct dp_group *group, const struct dp_group *filter,
                bool wants_common, int *members)
{
    int *indexes = dp_group_translate(heap, group, filter);
    int count = 0;
    for (int i = 0; i < group->size; i++)
        if ((indexes[i] != DP_NOT_A_MEMBER) == wants_common)
            members[count++] = dp_group_member(group, i);
    dp_free(indexes);
    return count;
}

static struct dp_group *consume_list(struct dp_heap *heap, int size, int *members)
{
    struct dp_group *group = dp_group_of_list(heap, size, members);
    dp_free(members);
    return group;
}

struct dp_group *dp_group_union(struct dp_heap *heap, const struct dp_group *one,
                                const struct dp_group *other)
{
    int *members = DP_NEW_ARRAY(heap, int, one->size + other->size);
    for (int i = 0; i < one->size; i++)
        members[i] = dp_group_member(one, i);
    return consume_list(heap, one->size + sift(heap, other, one, false, members + one->size), members);
}

struct dp_group *dp_group_intersection(struct dp_heap *heap, const struct dp_group *one,
                                       const struct dp_group *other)
{
    int *members = DP_NEW_ARRAY(heap, int, one->size);
    return consume_list(heap, sift(heap, one, other, true, members), members);
}

struct dp_group *dp_group_difference(struct dp_heap *heap, const struct dp_group *one,
                                     const struct dp_group *other)
{
    int *members = DP_NEW_ARRAY(heap, int, one->size);
    return consume_list(heap, sift(heap, one, other, false, members), members);
}

struct dp_group *dp_group_select(struct dp_heap *heap, const struct dp_group *group, int count,
                                 const int *indexes)
{
    int *members = DP_NEW_ARRAY(heap, int, count);
    for (int i = 0; i < count; i++)
        members[i] = dp_group_member(group, indexes[i]);
    return consume_list(heap, count, members);
}

bool dp_group_contains(struct dp_heap *heap, const struct dp_group *whole, const struct dp_group *part)
{
    struct dp_group *outsiders = dp_group_difference(heap, part, whole);
    const bool contains = outsiders->size == 0;
    dp_group_release(outsiders);
    return contains;
}

bool dp_group_equals(const struct dp_group *one, const struct dp_group *other)
{
    if (one->size != other->size)
        return false;
    for (int i = 0; i < one->size; i++)
        if (dp_group_member(one, i) != dp_group_member(other, i))
            return false;
    return true;
}
