/* The partner, XOR and Reed-Solomon levels. Each call is collective over a redundancy set of two or more. */
#pragma once

#include "checkpoint/erasure/code.h"
#include "checkpoint/protocol/group.h"
#include "checkpoint/storage/directories.h"

/* What a member encodes and rebuilds with. */
struct dp_coder {
    const struct dp_checkpoint_group *group;
    const struct dp_checkpoint_dirs *dirs;
    const struct dp_redundancy_set *set;
};

/* Writes the parity files that the set lacks. With `is_new`, it is known to lack them all. */
bool dp_encode(struct dp_coder coder, const struct dp_rank_part *part, const struct dp_location *data,
               bool is_new, struct dp_error *error);

/* Rebuilds what can be rebuilt of the parts that members lack. This member has verified its own at `data` if
 * `*has_data`; if it gains it, `part`, `data` and `has_data` are filled in. True if the set lacked any.
 * `failure` is set only if the store failed this member, so that more might have been rebuilt. */
bool dp_rebuild(struct dp_coder coder, struct dp_rank_part *part, struct dp_location *data, bool *has_data,
                struct dp_error *failure);

/* Collective over the whole checkpoint group. False if today's sets made all of the attempt's parity.
 * Otherwise gives the set that this rank had then, which has no members if no parity file tells of it. */
bool dp_find_former_redundancy_set(struct dp_coder coder, const struct dp_rank_part *part,
                                   struct dp_redundancy_set *former);
