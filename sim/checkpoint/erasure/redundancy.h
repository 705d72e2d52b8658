/* The partner, XOR and Reed-Solomon levels. Each call is collective over a redundancy set of two members or
 * more. */
#pragma once

#include "checkpoint/erasure/code.h"
#include "checkpoint/protocol/group.h"
#include "checkpoint/storage/directories.h"

struct dp_squad {
    const struct dp_checkpoint_group *checkpoint_group;
    const struct dp_checkpoint_dirs *dirs;
    const struct dp_redundancy_set *redundancy_set;
};

/* Writes the parity files that the group lacks. With `is_new`, it is known to lack them all. */
bool dp_encode(struct dp_squad squad, const struct dp_rank_part *part, const struct dp_location *data,
               bool is_new, struct dp_error *error);

/* Rebuilds what can be rebuilt of the parts that members lack. This member has verified its own at `data` if
 * `*has_data`; if it gains it, `part`, `data` and `has_data` are filled in. True if the group lacked any.
 * `failure` is set only if the store failed this member, so that more might have been rebuilt. */
bool dp_rebuild(struct dp_squad squad, struct dp_rank_part *part, struct dp_location *data, bool *has_data,
                struct dp_error *failure);

/* Collective over the whole checkpoint group. False if all of the attempt's parity was made by the groups of
 * today. Otherwise gives the group that this rank had then, which has no members if no parity file tells of
 * it. */
bool dp_find_former_redundancy_set(struct dp_squad squad, const struct dp_rank_part *part,
                                   struct dp_redundancy_set *former);
