/* Groups of a job's processes. */
#pragma once

#include "base/heap.h"

enum { DP_NOT_A_MEMBER = -1 };

/* An ordered set of process ids (see dp_process_id). Immutable, and counts its users. */
struct dp_group {
    int size;
    int first, stride;  /* member i is first + i * stride ... */
    const int *members; /* ... unless no such range describes them, and they are listed here */
    int users;
};

static inline int dp_group_member(const struct dp_group *group, int index)
{
    return group->members ? group->members[index] : group->first + index * group->stride;
}

/* Each has one user, the caller. A list is kept only if no range describes it. */
struct dp_group *dp_group_of_range(struct dp_heap *heap, int size, int first, int stride);
struct dp_group *dp_group_of_list(struct dp_heap *heap, int size, const int *members);

void dp_group_retain(struct dp_group *group);
void dp_group_release(struct dp_group *group);

/* Whether these ids, at least one, are evenly spaced, and if so how far apart. */
bool dp_is_range(int size, const int *ids, int *stride);

/* Where a process is in the group, or DP_NOT_A_MEMBER. It searches a list. */
int dp_group_index(const struct dp_group *group, int id);

/* A new array: the index in `to` of each member of `from`, or DP_NOT_A_MEMBER. */
int *dp_group_translate(struct dp_heap *heap, const struct dp_group *from, const struct dp_group *to);

bool dp_group_contains(struct dp_heap *heap, const struct dp_group *whole, const struct dp_group *part);

/* The same members in the same order. */
bool dp_group_equals(const struct dp_group *one, const struct dp_group *other);

/* New groups, in the order of `one`. In a union, what `other` adds comes last. */
struct dp_group *dp_group_union(struct dp_heap *heap, const struct dp_group *one,
                                const struct dp_group *other);
struct dp_group *dp_group_intersection(struct dp_heap *heap, const struct dp_group *one,
                                       const struct dp_group *other);
struct dp_group *dp_group_difference(struct dp_heap *heap, const struct dp_group *one,
                                     const struct dp_group *other);

/* A new group of the members at these distinct indexes, in that order. */
struct dp_group *dp_group_select(struct dp_heap *heap, const struct dp_group *group, int count,
                                 const int *indexes);
