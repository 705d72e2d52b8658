/* One erasure code stands for all three kinds of redundancy.
 *
 * Each member of a set cuts its part into `data` chunks. There are as many stripes as members, and a stripe
 * has a position for each of `data` chunks and then for each of `parity` blocks. Position p of stripe s is
 * held by member (s + p) mod members, so losing a member costs every stripe at most one position, and any
 * `data` positions of a stripe give the others.
 *
 *     partner   data = 1             parity = 1: a plain copy, on the next member
 *     xor       data = members - 1   parity = 1
 *     rs        data = members - m   parity = m */
#pragma once

#include "checkpoint/config.h"
#include "realm/job.h"

enum { DP_MOST_MEMBERS = 128 };

struct dp_code {
    int32_t level; /* an enum dp_level */
    int32_t members, data, parity;
};

/* For one that was read from a file. */
bool dp_code_is_valid(struct dp_code code);

static inline int dp_code_width(struct dp_code code)
{
    return code.data + code.parity;
}

static inline int dp_code_holder(struct dp_code code, int stripe, int position)
{
    return (stripe + position) % code.members;
}

/* The stripe in which `member` holds `position`. */
static inline int dp_code_stripe(struct dp_code code, int member, int position)
{
    return (member + code.members - position) % code.members;
}

/* What a member has, as a mask. */
enum dp_share_mask { DP_HOLDS_DATA = 1, DP_HOLDS_PARITY = 2 };

static inline enum dp_share_mask dp_code_holding(struct dp_code code, int position)
{
    return position < code.data ? DP_HOLDS_DATA : DP_HOLDS_PARITY;
}

/* The first `code.data` positions of a stripe that are held. False if fewer are. */
bool dp_code_find_sources(struct dp_code code, const unsigned char *holdings, int stripe, int *sources);

bool dp_code_can_rebuild(struct dp_code code, const unsigned char *holdings, int member);

/* ISA-L's tables for computing position `target` from `sources`. */
unsigned char *dp_code_tables(struct dp_code code, const int *sources, int target, struct dp_heap *heap);

/* Ranks that protect each other's parts, no two of them on one node. */
struct dp_redundancy_set {
    struct dp_code code; /* code.members is 1 for a rank that is left without a set */
    int ranks[DP_MOST_MEMBERS];
    int index; /* of the rank itself */

    /* Of the whole arrangement. */
    int nodes, unprotected_ranks, smallest_set;
};

/* The set of `rank`, given the node of each of `ranks` ranks. All ranks find sets that fit together. */
struct dp_redundancy_set dp_find_redundancy_set(const struct dp_config *config, const int *node_of_rank,
                                                int ranks, int rank, struct dp_heap *heap);
