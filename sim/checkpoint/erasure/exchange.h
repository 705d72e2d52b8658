/* Computing the positions of a set's stripes that are wanted from those that are held. Encoding and
 * rebuilding are both that. */
#pragma once

#include "checkpoint/erasure/parity.h"
#include "checkpoint/protocol/group.h"

struct dp_exchange {
    const struct dp_checkpoint_group *group;
    const struct dp_checkpoint_dirs *dirs;
    const struct dp_set_manifest *manifest;
    int member;

    /* A dp_share_mask mask for each member. Whatever is wanted can be computed from what is held. */
    unsigned char holdings[DP_MOST_MEMBERS], wants[DP_MOST_MEMBERS];

    /* This member's files: open to read if held and to write if wanted. Null if that failed. */
    struct dp_file *data, *parity;
    uint64_t block_crcs[DP_MOST_MEMBERS]; /* of the parity that was written */
};

enum { DP_EXCHANGE_FIRST_TAG = DP_CHECKPOINT_GROUP_FIRST_FREE_TAG + 1 };

/* Collective over the set, in bounded memory. A member whose files fail plays on, so that nobody waits for
 * it, and what the others computed is then wrong. */
bool dp_run_exchange(struct dp_exchange *exchange, struct dp_error *error);
